"""What a list is asked for with: who, their history, and the controls."""

from dataclasses import dataclass
from typing import NamedTuple

from lreap.arrays import Indices, Mask
from lreap.data.matrix import RatingMatrix


@dataclass(frozen=True, eq=False)
class QueryBatch:
    """People, with a row of `histories` each.

    `users` are their positions, if they are training users with their training histories. That
    only saves folding them in: a list follows from the history, whoever has it.
    """

    histories: RatingMatrix
    users: Indices | None = None

    def __len__(self) -> int:
        return self.histories.n_rows

    def between(self, first: int, last: int) -> "QueryBatch":
        users = None if self.users is None else self.users[first:last]
        return QueryBatch(self.histories.slice_rows(first, min(last, len(self))), users)


@dataclass(frozen=True, eq=False)
class Controls:
    """The choices that shape a list, checked. `allowed` marks the items that may be listed."""

    n: int
    love: float
    allowed: Mask
    include_seen: bool = False
    diversity: float = 0.0


class Query(NamedTuple):
    people: QueryBatch
    controls: Controls
