"""Which column of a table holds what."""

from collections.abc import Sequence
from dataclasses import dataclass

from lreap.data.origin import quoted
from lreap.errors import LreapError
from lreap.io.names import is_row_counter, plain, usual_columns
from lreap.io.table import Table


@dataclass(frozen=True)
class Roles:
    """The columns that a kind of file has, in their usual order."""

    needed: tuple[str, ...]
    # How a user says which column is which.
    remedy: str
    optional: tuple[str, ...] = ()
    # Whether the first columns can be trusted to be the needed ones, however many follow.
    ignores_rest: bool = False

    @property
    def all(self) -> tuple[str, ...]:
        return self.needed + self.optional


_HOW = "by name or by position from 1"
RATINGS = Roles(("user", "item", "rating"), f"--columns USER,ITEM,RATING[,TIME], {_HOW}", ("time",))
PAIRS = Roles(("user", "item"), f"--columns USER,ITEM, {_HOW}", ignores_rest=True)
TITLES = Roles(("id", "title"), "a header that calls them id and title", ignores_rest=True)


def choose_columns(table: Table, roles: Roles, asked: Sequence[str] | None) -> dict[str, int]:
    """The position of each role's column: as asked, or by its name, or else by the usual order."""
    source, header, width = table.source, table.header, table.width
    has = f"{width} column{'s' * (width != 1)}" + (
        f" ({', '.join(quoted(name) for name in header[:20])})" if header else " and no header"
    )
    if asked is not None:
        return _as_asked(f"{source} has {has}", header or [], width, roles, asked)
    if width < len(roles.needed):
        remedy = "Give it a column for each."
        if table.form.startswith("text"):
            remedy = "Put a comma or a tab between them" + (
                "." if roles is TITLES else ", or name the separator with --sep."
            )
        elif table.form == "frame":
            remedy += " A pandas index is ignored: reset_index() turns it into columns."
        raise LreapError(f"{source} has {has}, and needs {', '.join(roles.needed)}. {remedy}")
    named = usual_columns(header or [], roles.all)
    if header and (twice := [r for r, at in named.items() if _count(header, header[at]) > 1]):
        raise LreapError(
            f"{source} has {has}, and more than one could be the {twice[0]}. Choose "
            f"with {roles.remedy}."
        )
    missing = [role for role in roles.needed if role not in named]
    if not missing:
        return named
    usable = [
        at for at in range(width) if not (header and width > 3 and is_row_counter(header[at]))
    ]
    in_order = dict(zip(roles.all, usable, strict=False))
    fits = len(roles.needed) <= len(usable) and (
        len(usable) <= len(roles.all) or roles.ignores_rest
    )
    if fits and named.items() <= in_order.items():
        # A fourth column with a name of its own is not a time.
        return {role: in_order[role] for role in roles.needed} | named if header else in_order
    left = [at for at in usable if at not in named.values()]
    if len(missing) == len(left) == 1:
        return named | {missing[0]: left[0]}
    grid = "" if roles.ignores_rest else " If it is a users-by-items grid, pass --wide."
    raise LreapError(
        f"{source} has {has}, so it is not clear which holds the {' or the '.join(missing)}. "
        f"Say so with {roles.remedy}.{grid}"
    )


def position_of(name: str, header: Sequence[str]) -> int | None:
    """The column with exactly this name, or else with this name in another spelling."""
    if name in header:
        return header.index(name)
    alike = [at for at, other in enumerate(header) if plain(other) == plain(name) != ""]
    return alike[0] if len(alike) == 1 else None


def _count(header: Sequence[str], name: str) -> int:
    return [plain(other) for other in header].count(plain(name))


def _as_asked(
    has: str, header: Sequence[str], width: int, roles: Roles, asked: Sequence[str]
) -> dict[str, int]:
    if not len(roles.needed) <= len(asked) <= len(RATINGS.all):
        raise LreapError(f"--columns names {len(asked)} of them. Use {roles.remedy}.")
    chosen = {}
    for role, name in zip(roles.all, asked, strict=False):
        at = int(name[:9]) - 1 if name.isdecimal() else position_of(name, header)
        if at is None or not 0 <= at < width:
            raise LreapError(
                f"{has}, and no column {quoted(name)}. Give --columns names, or positions from 1."
            )
        chosen[role] = at
    if len(set(chosen.values())) < len(chosen):
        raise LreapError(f"--columns names one column twice. Use {roles.remedy}.")
    return chosen
