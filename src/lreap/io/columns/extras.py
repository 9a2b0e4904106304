"""The further columns of a log: the session, the money, the event's id, a label, the visitor."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache

from lreap.io.amounts import is_amount
from lreap.io.cells import LABELS, NO_VALUE, number
from lreap.io.columns.evidence import (
    FEWEST_REPEATS,
    SAMPLE_ROWS,
    are_alike,
    are_usual_events,
    is_filled,
    repeats,
    varies_within,
)
from lreap.io.columns.names import is_quantity, is_visit, likeliest, plain
from lreap.io.table import Table

_ORDER_NUMBER = re.compile(r"#\d+")


def with_extras(table: Table, chosen: dict[str, int], unwanted: Collection[str]) -> dict[str, int]:
    """With each further role that a name suggests and the values bear out."""
    if not table.header:
        return chosen
    found = dict(chosen)
    sample = _Sample(table, found)
    for role, find in _FINDERS.items():
        if role not in found and role not in unwanted:
            found |= zip([role], find(sample), strict=False)
    return found


def session_column(table: Table, chosen: dict[str, int]) -> int | None:
    return next(_sessions(_Sample(table, chosen)), None) if table.header else None


def kinds_elsewhere(table: Table, chosen: dict[str, int]) -> int | None:
    """A column such as `type` that holds the kinds, where the one called `event` never changes."""
    sample = _Sample(table, chosen)
    if not sample.is_constant(chosen["event"]):
        return None
    for at in sample.named("kind"):
        if not sample.is_constant(at) and are_usual_events(sample.cells(at)):
            return at
    return None


class _Sample:
    """A table's first rows, and the columns that have a role so far."""

    def __init__(self, table: Table, chosen: dict[str, int]) -> None:
        self.header = table.header or []
        self.chosen = chosen
        self.cells: Callable[[int], list[str]] = cache(lambda at: table.sample(at, SAMPLE_ROWS))

    def named(self, role: str) -> list[int]:
        """The free columns with this role's names, which may end a dotted one."""
        ends = [name.rpartition(".")[2] for name in self.header]
        found = dict.fromkeys([*likeliest(self.header, role), *likeliest(ends, role)])
        return [at for at in found if self.is_free(at)]

    def is_free(self, at: int) -> bool:
        if at in self.chosen.values():
            return False
        return not any(cell.startswith(("[", "{")) for cell in self.cells(at))

    def filled(self, at: int) -> list[str]:
        return [cell for cell in self.cells(at) if cell.lower() not in NO_VALUE]

    def is_constant(self, at: int) -> bool:
        return len(self.cells(at)) >= FEWEST_REPEATS and len({*self.cells(at)}) == 1

    def holds_numbers(self, at: int) -> bool:
        filled = self.filled(at)[:200]
        return 2 * sum(map(is_amount, filled)) >= len(filled)

    def of(self, *roles: str) -> list[str]:
        """Each row's cells for those of these roles that have a column, as one text."""
        columns = [self.cells(self.chosen[role]) for role in roles if role in self.chosen]
        return ["\0".join(row) for row in zip(*columns, strict=True)]


def _sessions(sample: _Sample) -> Iterator[int]:
    user = sample.chosen.get("user")
    if user is not None and likeliest([sample.header[user]], "session"):
        yield user
    for at in sample.named("session"):
        # An order's number may stand on the purchases alone, among many views.
        is_whole = is_visit(sample.header[at]) or is_filled(sample.cells(at))
        is_shared = sample.is_constant(at) and sample.filled(at) and len({*sample.of("user")}) > 1
        if is_whole and not is_shared:
            yield at
    for at, name in enumerate(sample.header):
        if plain(name) in ("name", "number") and sample.is_free(at):
            cells = sample.cells(at)
            if cells and all(map(_ORDER_NUMBER.fullmatch, cells)):
                yield at


def _visitors(sample: _Sample) -> Iterator[int]:
    return (at for at in sample.named("visitor") if not sample.is_constant(at))


def _counts(sample: _Sample) -> Iterator[int]:
    for at, name in enumerate(sample.header):
        if is_quantity(name) and sample.is_free(at) and sample.holds_numbers(at):
            yield at
    # A weight is the count only if it is whole, and is not the item's own.
    for at in sample.named("weight"):
        cells = sample.cells(at)
        is_whole = all(number(cell) >= 1 and number(cell) % 1 == 0 for cell in cells)
        if is_whole and varies_within(cells, sample.of("item")):
            yield at


def _values(sample: _Sample) -> Iterator[int]:
    return (at for at in sample.named("value") if sample.holds_numbers(at))


def _labels(sample: _Sample) -> Iterator[int]:
    # Beside kinds or stars, a 0 is likelier to say that a view led to nothing more.
    if not sample.chosen.keys() & {"event", "rating"}:
        for at in sample.named("label"):
            cells = {cell.lower().removesuffix(".0") for cell in sample.filled(at)}
            if cells and cells <= LABELS.keys():
                yield at


def _ids(sample: _Sample) -> Iterator[int]:
    def is_shared(at: int) -> bool:
        """As a number is that counts each device's events."""
        return varies_within(sample.of("user"), sample.cells(at))

    for at in sorted(sample.named("event_id"), key=is_shared):
        if not (sample.is_constant(at) and sample.filled(at)) and _could_name_events(sample, at):
            yield at


def _names_sessions(sample: _Sample, cells: list[str]) -> bool:
    """As an order's id does, be it on each of its lines or on the first alone."""
    sessions = sample.of("session")
    return repeats(sessions) >= FEWEST_REPEATS and are_alike(cells, sessions)


def _could_name_events(sample: _Sample, at: int) -> bool:
    """The id of an item, a user or a kind would make one event of a pair's many."""
    cells = sample.cells(at)
    is_bare = plain(sample.header[at]) == "id"
    if is_bare and "session" in sample.chosen and _names_sessions(sample, cells):
        return False
    if not repeats(cells):
        return True
    others = [sample.of(role) for role in ("item", "user", "event") if role in sample.chosen]
    if len(cells) >= FEWEST_REPEATS and any(are_alike(cells, other) for other in others):
        return False
    if not is_bare or not sample.chosen.keys() & {"time", "event"}:
        return True
    keys = [
        cell and cell + pair for cell, pair in zip(cells, sample.of("user", "item"), strict=True)
    ]
    return not varies_within(sample.of("time", "event"), keys)


_FINDERS: dict[str, Callable[[_Sample], Iterator[int]]] = {
    "session": _sessions,
    "visitor": _visitors,
    "count": _counts,
    "value": _values,
    "label": _labels,
    "id": _ids,
}
