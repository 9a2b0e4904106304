"""What a list is asked for with: who, their history, and the controls."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Indices, Mask
from lreap.data.matrix import RatingMatrix

# What a list predicts: the very next item, those of the coming days, or any not yet tried.
HORIZONS = NEXT, SOON, EVER = "next", "soon", "ever"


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
    horizon: str = EVER
    reasons: bool = False
    explore: float = 0.0


class Query(NamedTuple):
    people: QueryBatch
    controls: Controls


class Lists(NamedTuple):
    """Items and their scores, shaped (users, n). A short list ends in `UNKNOWN` items."""

    items: Indices
    scores: Doubles

    def at(self, places: Array) -> "Lists":
        rows = np.arange(len(places))[:, None]
        return Lists(self.items[rows, places], self.scores[rows, places])


class Scores(Protocol):
    """What the rows of one batch of people make of the items."""

    def of_rows(self, rows: Indices) -> Floats:
        """A new array shaped (rows, items), whose last bits may depend on the batch."""

    def of_pairs(self, rows: Indices, items: Indices) -> Array:
        """The scores of some pairs, with the same bits in any batch. An item may be `UNKNOWN`."""
