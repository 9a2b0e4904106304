"""The columns that `--columns` names."""

from collections.abc import Sequence

from lreap.data.origin import quoted
from lreap.errors import LreapError
from lreap.io.cells import LABELS
from lreap.io.columns.evidence import are_times_of_day, role_of_values
from lreap.io.columns.names import is_quantity, is_usual, plain, usual_columns
from lreap.io.columns.roles import EVENTS, IF_EVENTS, RATINGS, TIME_OF_DAY, Roles
from lreap.io.table import Table


def asked_columns(
    table: Table, roles: Roles, asked: Sequence[str], one_person: bool
) -> dict[str, int]:
    """Bare names take the roles in order. After the ids of events, they take the role that fits."""
    chosen: dict[str, int] = {}
    bare: list[int] = []
    asked = [each for each in asked if not unwanted_roles([each])]
    for role, name in map(role_and_name, asked):
        at = int(name[:9]) - 1 if name.isdecimal() else position_of(name, table.header or [])
        if at is None or not 0 <= at < table.width:
            raise LreapError(
                f"{table.shape}, and no column {quoted(name)}. Give --columns names, or positions "
                "from 1."
            )
        if at in (*chosen.values(), *bare) or role in chosen:
            raise LreapError(f"--columns names one column or role twice. Use {roles.remedy}.")
        if role:
            chosen[role] = at
        else:
            bare.append(at)
    needed = [role for role in roles.needed if role not in chosen]
    if "session" in chosen and "user" in needed and len(bare) < len(needed):
        needed.remove("user")
    if one_person and len(bare) < len(needed) and "user" in needed:
        needed.remove("user")
    free = needed if roles is EVENTS else [*needed, *RATINGS.all[len(roles.needed) :]]
    chosen = dict(zip(free, bare, strict=False)) | chosen
    for at in bare[len(free) :] if roles is EVENTS else ():
        chosen.setdefault(_role_that_fits(table, at), at)
    if len(chosen) < len(asked) or not chosen.keys() >= {*needed}:
        hint = f" {IF_EVENTS}" * (roles is RATINGS and "rating" not in chosen)
        raise LreapError(f"--columns does not give each role one column. Use {roles.remedy}.{hint}")
    if roles is RATINGS and (others := sorted(chosen.keys() - {*roles.with_extra})):
        raise LreapError(f"Only events have the role {others[0]}. Pass --implicit.")
    if "session" in chosen:
        chosen.setdefault("user", chosen["session"])
    return {role: chosen[role] for role in roles.with_extra if role in chosen}


def unwanted_roles(asked: Sequence[str]) -> set[str]:
    """The roles that are given no column, as in `time=`."""
    return {role for role, name in map(role_and_name, asked) if role and not name}


def _role_that_fits(table: Table, at: int) -> str:
    name, cells = table.label(at), table.sample(at)
    by_name = [*usual_columns([name], (*EVENTS.optional, "session", "visitor"))]
    by_name = [TIME_OF_DAY] * are_times_of_day(cells) + by_name
    by_name += ["count"] * is_quantity(name) + ["id"] * is_usual(name, "event_id")
    # A column that is merely called `value` often holds ratings.
    by_name += ["value"] * (is_usual(name, "value") and plain(name) != "value")
    by_name += ["label"] * (is_usual(name, "label") and {*map(str.lower, cells)} <= LABELS.keys())
    return by_name[0] if by_name else role_of_values(cells)


def role_and_name(asked: str) -> tuple[str | None, str]:
    """The parts of `time=sent_at`, or no role and a column's name."""
    role, equals, name = (part.strip() for part in asked.partition("="))
    return (role.lower(), name) if equals and role.lower() in EVENTS.with_extra else (None, asked)


def position_of(name: str, header: Sequence[str]) -> int | None:
    """The column with exactly this name, or else with this name in another spelling."""
    if name in header:
        return header.index(name)
    alike = [at for at, other in enumerate(header) if plain(other) == plain(name) != ""]
    return alike[0] if len(alike) == 1 else None
