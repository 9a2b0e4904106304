"""Gives each role a column."""

from collections.abc import Sequence

from lreap.data.origin import quoted
from lreap.errors import LreapError
from lreap.io.columns.evidence import are_usual_events, role_of_values
from lreap.io.columns.names import is_row_counter, plain, usual_columns
from lreap.io.columns.roles import EVENTS, IF_EVENTS, RATINGS, Roles
from lreap.io.options import Options
from lreap.io.table import Table


def choose_columns(table: Table, roles: Roles, options: Options) -> dict[str, int]:
    """The position of each role's column: as asked, or by its name, or else by the usual order."""
    source, header, width = table.source, table.header, table.width
    has = f"{width} column{'s' * (width != 1)}" + (
        f" ({', '.join(quoted(name) for name in header[:20])})" if header else " and no header"
    )
    if (asked := options.columns) is not None:
        return _as_asked(table, f"{source} has {has}", roles, asked)
    if width < len(roles.needed):
        remedy = "Give it a column for each."
        if table.form.startswith("text"):
            remedy = "Put a comma or a tab between them, or name the separator with --sep."
        elif table.form == "frame":
            remedy += " A pandas index is ignored: reset_index() turns it into columns."
        if roles is RATINGS and width == 2:
            remedy = f"{IF_EVENTS} Otherwise: {remedy[0].lower()}{remedy[1:]}"
        raise LreapError(f"{source} has {has}, and needs {', '.join(roles.needed)}. {remedy}")
    named = usual_columns(header or [], roles.all)
    if header and (twice := [r for r, at in named.items() if _count(header, header[at]) > 1]):
        raise LreapError(
            f"{source} has {has}, and more than one could be the {twice[0]}. Choose "
            f"with {roles.remedy}."
        )
    usable = [
        at for at in range(width) if not (header and width > 3 and is_row_counter(header[at]))
    ]
    chosen = _by_place(named, usable, roles, has_header=bool(header))
    if chosen is None:
        missing = [role for role in roles.needed if role not in named]
        hints = f" {IF_EVENTS}" * (roles is RATINGS and "rating" in missing)
        hints += " If it is a users-by-items grid, pass --wide." * (not roles.ignores_rest)
        raise LreapError(
            f"{source} has {has}, so it is not clear which holds the {' or the '.join(missing)}. "
            f"Say so with {roles.remedy}.{hints}"
        )
    if roles is EVENTS:
        return _with_others(table, chosen, [at for at in usable if at not in chosen.values()])
    if roles is RATINGS and "rating" not in named and not options.scale:
        role = role_of_values(table.sample(chosen["rating"]))
        if role in ("time", "event"):
            raise LreapError(
                f"{source} has no rating column: {table.label(chosen['rating'])} holds "
                f"{'times' if role == 'time' else 'words'}. {IF_EVENTS} Otherwise choose the "
                f"columns with {roles.remedy}."
            )
    return chosen


def _by_place(
    named: dict[str, int], usable: list[int], roles: Roles, has_header: bool
) -> dict[str, int] | None:
    """With the needed roles that no name gave: in the usual order, or in the one column left."""
    missing = [role for role in roles.needed if role not in named]
    if not missing:
        return named
    in_order = dict(zip(roles.all, usable, strict=False))
    fits = len(roles.needed) <= len(usable) and (
        len(usable) <= len(roles.all) or roles.ignores_rest
    )
    if fits and named.items() <= in_order.items():
        needed = {role: in_order[role] for role in roles.needed}
        # A fourth column with a name of its own is not a time.
        return needed | named if has_header or roles is EVENTS else in_order
    left = [at for at in usable if at not in named.values()]
    return named | dict(zip(missing, left, strict=True)) if len(missing) == len(left) else None


def _with_others(table: Table, chosen: dict[str, int], others: list[int]) -> dict[str, int]:
    """The columns of events, with those that their values give away."""
    found = dict(chosen)
    for at in others:
        cells = table.sample(at)
        role = role_of_values(cells)
        if table.header is None and role in found:
            raise LreapError(
                f"{table.source} has no header, and both {table.label(found[role])} and "
                f"{table.label(at)} could be the {role}. Choose with {EVENTS.remedy}."
            )
        # A column with a name of its own may hold anything, so its values must leave no doubt.
        sure = table.header is None or (
            not plain(table.header[at]).endswith("id")
            and (role == "time" or are_usual_events(cells))
        )
        if sure:
            found.setdefault(role, at)
    return found


def role_and_name(asked: str) -> tuple[str | None, str]:
    """The parts of `time=sent_at`, or no role and a column's name."""
    role, equals, name = (part.strip() for part in asked.partition("="))
    return (role.lower(), name) if equals and role.lower() in EVENTS.all else (None, asked)


def position_of(name: str, header: Sequence[str]) -> int | None:
    """The column with exactly this name, or else with this name in another spelling."""
    if name in header:
        return header.index(name)
    alike = [at for at, other in enumerate(header) if plain(other) == plain(name) != ""]
    return alike[0] if len(alike) == 1 else None


def _count(header: Sequence[str], name: str) -> int:
    return [plain(other) for other in header].count(plain(name))


def _as_asked(table: Table, has: str, roles: Roles, asked: Sequence[str]) -> dict[str, int]:
    chosen: dict[str, int] = {}
    bare: list[int] = []
    for role, name in map(role_and_name, asked):
        at = int(name[:9]) - 1 if name.isdecimal() else position_of(name, table.header or [])
        if at is None or not 0 <= at < table.width:
            raise LreapError(
                f"{has}, and no column {quoted(name)}. Give --columns names, or positions from 1."
            )
        if at in (*chosen.values(), *bare) or role in chosen:
            raise LreapError(f"--columns names one column or role twice. Use {roles.remedy}.")
        if role:
            chosen[role] = at
        else:
            bare.append(at)
    order = RATINGS.all if roles is not EVENTS else roles.needed
    free = [role for role in order if role not in chosen]
    chosen |= zip(free, bare, strict=False)
    for at in bare[len(free) :] if roles is EVENTS else ():
        by_name = usual_columns([table.label(at)], roles.optional)
        chosen.setdefault(next(iter(by_name), None) or role_of_values(table.sample(at)), at)
    if len(chosen) < len(asked) or not chosen.keys() >= set(roles.needed):
        hint = f" {IF_EVENTS}" * (roles is RATINGS and "rating" not in chosen)
        raise LreapError(f"--columns does not give each a role. Use {roles.remedy}.{hint}")
    if roles is RATINGS and not chosen.keys() <= set(roles.all):
        raise LreapError("Only events have an event or a count column. Pass --implicit.")
    return {role: chosen[role] for role in roles.all if role in chosen}
