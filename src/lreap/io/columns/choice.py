"""Gives each role a column."""

from collections.abc import Container, Iterator

from lreap.data.origin import quoted
from lreap.errors import LreapError
from lreap.io.columns.asked import asked_columns, unwanted_roles
from lreap.io.columns.evidence import (
    are_alike,
    are_usual_events,
    are_years,
    repeats,
    role_of_values,
)
from lreap.io.columns.extras import kinds_elsewhere, session_column, with_extras
from lreap.io.columns.names import (
    is_label,
    is_row_counter,
    is_usual,
    likeliest,
    loosely_named,
    named_as_times,
    other_ids,
    plain,
)
from lreap.io.columns.rivals import named_columns
from lreap.io.columns.roles import EVENTS, IF_EVENTS, RATINGS, Roles
from lreap.io.options import Options
from lreap.io.table import Table

# The rows in which an id that never repeats is no chance.
_ENOUGH = 5
_RESHAPE = "To reshape it, pass --query 'SELECT ... AS user, ... AS item FROM data'."
_IF_ONE_PERSON = "If it is one person's, give it to `recommend --ratings`, or add a user column."


def choose_columns(
    table: Table, roles: Roles, options: Options
) -> tuple[dict[str, int], list[str]]:
    """The position of each role's column, and warnings. One person's table has no user."""
    if options.columns is None:
        chosen, warnings = _found(table, roles, options)
        return with_extras(table, chosen, ()) if roles is EVENTS else chosen, warnings
    asked = asked_columns(table, roles, options.columns, options.one_person)
    if roles is not EVENTS:
        return asked, []
    named, warnings = named_columns(table, roles, asked)
    free = [at for at in range(table.width) if at not in named.values()]
    if table.header:
        named = _with_others(table, named, free)
    elif len(times := [at for at in free if _holds(table, at, "time")]) == 1:
        named.setdefault("time", times[0])
    # To name the columns without the stars is how ratings are read as plain events.
    unwanted = unwanted_roles(options.columns) | {"user", "rating"}
    others = {role: at for role, at in named.items() if role not in unwanted}
    warnings = [w for w in warnings if not any(f"for the {role}," in w for role in unwanted)]
    return with_extras(table, asked | others, unwanted), warnings


def _found(table: Table, roles: Roles, options: Options) -> tuple[dict[str, int], list[str]]:
    named, warnings = named_columns(table, roles)
    names = [plain(name) for name in table.header or []]
    if twice := [role for role, at in named.items() if names.count(names[at]) > 1]:
        raise LreapError(
            f"{table.shape}, and more than one could be the {twice[0]}. Choose with {roles.remedy}."
        )
    if "event" in named and (kinds := kinds_elsewhere(table, named)) is not None:
        named["event"] = kinds
    ids, personal = options.item_ids, None
    if options.one_person and "user" not in named:
        personal = _of_one_person(table, roles, named, ids)
    if roles is EVENTS and "user" not in named:
        named |= _session_as_user(table, named)
    try:
        chosen = _completed(table, roles, named, options)
    except LreapError:
        if personal is None:
            raise
        return personal, warnings
    if personal and _matched(table, personal["item"], ids) > _matched(table, chosen["item"], ids):
        numbered = table.header is None and _matched(table, chosen["item"], ids)
        if not numbered:  # users are often numbered as items are
            return personal, warnings
    if personal and _is_a_remark(table, chosen):
        other = quoted(table.label(chosen["user"]))
        doubt = f"took it for one person's. If {other} is the user, say so with {roles.remedy}"
        return personal, [*warnings, f"{table.source}: {doubt}."]
    if table.header and not table.warnings:
        warnings += _guesses(table, roles, chosen, named)
    return chosen, warnings


def _session_as_user(table: Table, named: dict[str, int]) -> dict[str, int]:
    """Unless the table starts with a column that may be the user, and then has the item."""
    session = session_column(table, named)
    is_first_free = 0 not in (session, *named.values()) and not is_row_counter(table.label(0))
    if session is None or (is_first_free and named.get("item", 1) == 1):
        return {}
    return {"user": session, "session": session}


def _completed(
    table: Table, roles: Roles, named: dict[str, int], options: Options
) -> dict[str, int]:
    """With a column for each needed role that no name gave, if its values allow it."""
    header, width = table.header, table.width
    usable = [
        at for at in range(width) if not (header and width > 3 and is_row_counter(header[at]))
    ]
    chosen = _by_place(named, usable, roles, has_header=bool(header))
    ids = [at for at in other_ids(header or []) if at not in named.values()]
    if "user" in named:
        ids = [at for at in ids if not _moves_with(table, at, named["user"])]
    if chosen is None and len(ids) == 1 and {*roles.needed} - {*named} == {"item"}:
        chosen = named | {"item": ids[0]}
    if chosen is None:
        raise LreapError(_why_not(table, roles, named))
    if header and "user" not in named and "item" in named and not _could_be_user(table, chosen):
        raise LreapError(
            f"{table.shape}, and no user column. {_IF_ONE_PERSON} Otherwise name it with "
            f"{roles.remedy}."
        )
    if roles is EVENTS:
        return _with_others(table, chosen, [at for at in usable if at not in chosen.values()])
    if roles is RATINGS and "rating" not in named and not options.scale:
        role = role_of_values(table.sample(chosen["rating"]))
        if role == "time" and not header and _holds(table, chosen.get("time"), "rating"):
            return chosen | {"rating": chosen["time"], "time": chosen["rating"]}
        if role != "rating":
            raise LreapError(
                f"{table.source} has no rating column: {table.label(chosen['rating'])} holds "
                f"{'times' if role == 'time' else 'words'}. {IF_EVENTS} Otherwise choose the "
                f"columns with {roles.remedy}."
            )
    return chosen


def _moves_with(table: Table, at: int, user: int) -> bool:
    """Whether a column is another name for the user."""
    users = table.sample(user)
    return repeats(users) >= _ENOUGH and are_alike(table.sample(at), users)


def _by_place(
    named: dict[str, int], usable: list[int], roles: Roles, has_header: bool
) -> dict[str, int] | None:
    """The needed roles go in the usual order, or to the columns that are left."""
    missing = [role for role in roles.needed if role not in named]
    if not missing:
        return named
    in_order = dict(zip(roles.all, usable, strict=False))
    fits = len(roles.needed) <= len(usable) and (
        len(usable) <= len(roles.all) or roles.ignores_rest
    )
    if roles is EVENTS:  # whose further columns have no usual order
        in_order |= {role: at for role, at in named.items() if at > 1 and role in roles.optional}
    placed = {role: at for role, at in named.items() if role in roles.all}
    if fits and placed.items() <= in_order.items():
        needed = {role: in_order[role] for role in roles.needed}
        # A fourth column with a name of its own is not a time.
        return needed | named if has_header or roles is EVENTS else in_order
    left = [at for at in usable if at not in named.values()]
    return named | {missing[0]: left[0]} if len(missing) == len(left) == 1 else None


def _why_not(table: Table, roles: Roles, named: dict[str, int]) -> str:
    missing = [role for role in roles.needed if role not in named]
    hints = [IF_EVENTS] * (roles is RATINGS and "rating" in missing and table.width > 1)
    if "user" in missing and (named.keys() & {"item", "rating"}):
        return " ".join(
            [
                f"{table.shape}, and no user column that lreap knows by name. {_IF_ONE_PERSON}",
                f"Otherwise name it with {roles.remedy}.",
                *hints,
                *["A pandas index is ignored: reset_index() makes it a column."] * _is_frame(table),
            ]
        )
    if table.width >= len(roles.needed):
        hints += ["If it is a users-by-items grid, pass --wide."] * (not roles.ignores_rest)
        hints.append(_RESHAPE)
        unclear = f"so it is not clear which holds the {' or the '.join(missing)}"
        return " ".join([f"{table.shape}, {unclear}. Say so with {roles.remedy}.", *hints])
    if table.form.startswith("text"):
        hints.append("If cells have run together, name the separator with --sep.")
    elif _is_frame(table):
        hints.append("A pandas index is ignored: reset_index() makes it a column.")
    return " ".join([f"{table.shape}, and needs {', '.join(roles.needed)}.", *hints])


def _is_frame(table: Table) -> bool:
    return table.form == "frame"


def _holds(table: Table, at: int | None, role: str) -> bool:
    return at is not None and role_of_values(table.sample(at)) == role


def _could_be_user(table: Table, chosen: dict[str, int]) -> bool:
    """Some user has several rows, or some item has. Else the column only describes the item."""
    name, cells = table.label(chosen["user"]), table.sample(chosen["user"], 10_000)
    if any(is_usual(name, role) for role in ("item", "rating", "time")) or are_years(name, cells):
        return False
    enough = is_usual(name, "id") or len(cells) >= _ENOUGH
    return not (enough and is_label(table.label(chosen["item"])) and _never_repeat(table, chosen))


def _never_repeat(table: Table, chosen: dict[str, int]) -> bool:
    return not any(repeats(table.sample(chosen[role], 10_000)) for role in ("user", "item"))


def _with_others(table: Table, chosen: dict[str, int], others: list[int]) -> dict[str, int]:
    """With the further columns of events, which their values give away."""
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
        if table.header is None or (
            not plain(table.header[at]).endswith(("id", "no", "number", "code", "phone"))
            and ((role == "time" and all(cells)) or (role == "event" and are_usual_events(cells)))
        ):
            found.setdefault(role, at)
    return found


def _matched(table: Table, at: int, ids: Container[str]) -> int:
    return sum(cell in ids for cell in {*table.sample(at)})


def _of_one_person(
    table: Table, roles: Roles, named: dict[str, int], ids: Container[str]
) -> dict[str, int] | None:
    """The columns of a table with no user, in which hardly an item comes twice."""
    chosen = {role: at for role, at in named.items() if role != "item"}
    left = [at for at in range(table.width) if at not in chosen.values()]
    if table.header is None:
        pool = left[:1]
    else:
        by_name = [*likeliest(table.header, "id"), *likeliest(table.header, "item")]
        pool = [named["item"], *by_name] if "item" in named else by_name
        if not any(_matched(table, at, ids) for at in pool):
            pool += [at for at in left if 2 * _matched(table, at, ids) >= len(table.sample(at))]
    if not pool:
        return None
    chosen["item"] = item = max(pool, key=lambda at: _matched(table, at, ids))
    left = [at for at in left if at != item]
    samples = [table.sample(at) for at in left]
    kinds = [role_of_values(cells) if all(cells) or not table.header else None for cells in samples]
    for role in ("rating", "time") if roles is RATINGS or not table.header else ("time",):
        if kinds.count(role) == 1:
            chosen.setdefault(role, left[kinds.index(role)])
    # Of events an item may well repeat, but then no column may be left that could be the user.
    spare = table.width > len(chosen)
    if spare and (table.header is None or 10 * repeats(cells := table.sample(item)) > len(cells)):
        return None
    return chosen if chosen.keys() >= {*roles.needed} - {"user"} else None


def _is_a_remark(table: Table, chosen: dict[str, int]) -> bool:
    """Whether the user's column is one left over after the item, and no id by its name."""
    if "session" in chosen:
        return False
    return chosen["user"] > chosen["item"] and not other_ids([table.label(chosen["user"])])


def _is_passed_over(table: Table, chosen: dict[str, int]) -> bool:
    """Whether a rating in its usual place has lost to no more than a name such as `spam_score`."""
    if (chosen["user"], chosen["item"]) != (0, 1) or 2 in chosen.values():
        return False
    third = [table.label(2)]
    is_unknown = not (
        likeliest(third, "rating") or loosely_named(third, "rating") or other_ids(third)
    )
    is_loose = not is_usual(table.label(chosen["rating"]), "rating")
    return is_loose and is_unknown and _holds(table, 2, "rating")


def _guesses(
    table: Table, roles: Roles, chosen: dict[str, int], named: dict[str, int]
) -> Iterator[str]:
    """Warnings of a column with no usual name, unless it is an id in the usual order."""
    if "user" not in named and len(table.sample(0)) >= _ENOUGH and _never_repeat(table, chosen):
        taken = f"took {quoted(table.label(chosen['user']))} for the user"
        yield f"{table.source}: {taken}, but neither it nor an item repeats. {_IF_ONE_PERSON}"
    if roles is RATINGS and _is_passed_over(table, chosen):
        taken = f"took {quoted(table.label(chosen['rating']))} for the rating"
        other = f"{quoted(table.label(2))} could be it too"
        yield f"{table.source}: {taken}, but {other}. Choose with {roles.remedy}."
    if roles is RATINGS and "time" not in chosen:
        unused = [at for at in named_as_times(table.header or []) if at not in chosen.values()]
        if times := [at for at in unused if _holds(table, at, "time")]:
            left_out = f"left out {quoted(table.label(times[0]))}"
            remedy = f"If it is the ratings' time, say so with {roles.remedy}"
            yield f"{table.source}: {left_out}. {remedy}."
    places = [chosen[role] for role in roles.needed]
    for role in roles.needed[2:] if places == sorted(places) else roles.needed:
        if role not in named:
            taken = f"took {quoted(table.label(chosen[role]))} for the {role}, by its place"
            hint = f" {IF_EVENTS}" * (role == "rating")
            yield f"{table.source}: {taken}. Choose the columns with {roles.remedy}.{hint}"
