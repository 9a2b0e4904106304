"""What a list is asked for with: who, what they did, and the controls."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Indices, Mask
from lreap.data.log import EventLog
from lreap.data.matrix import RatingMatrix, stacked
from lreap.data.views import shown_matrix, to_matrix

# What a list predicts: the very next item, those of the coming days, or any not yet tried.
HORIZONS = NEXT, SOON, EVER = "next", "soon", "ever"
# When a list holds items that the user has had. `ALWAYS` is what `include_seen` asks for.
REPEATS = AUTO, NEVER, ONLY = "auto", "never", "only"
ALWAYS = "always"


@dataclass(frozen=True, eq=False)
class Query:
    """People, with a row of `histories` each, and a row of how often each item was `shown`.

    `users` are their positions, if they are training users with their training histories. That
    only saves folding them in: a list follows from the history, whoever has it. `now` is when each
    asks, if that is not the end of the log or of their history.
    """

    histories: RatingMatrix
    users: Indices | None = None
    shown: RatingMatrix | None = None
    now: Doubles | None = None

    @classmethod
    def of(cls, events: EventLog, n_rows: int, users: Indices | None = None) -> "Query":
        """From events under the model's items, scale and kinds, whose `rows` are the people."""
        return cls(to_matrix(events, n_rows), users, shown_matrix(events, n_rows))

    @classmethod
    def joined(cls, queries: list["Query"]) -> "Query":
        """Queries whose histories all have times, or all lack them."""
        if len(queries) == 1:
            return queries[0]
        known = [query.users for query in queries if query.users is not None]
        shown = None
        if any(query.shown is not None for query in queries):
            shown = stacked([query.shown or _nothing(query.histories) for query in queries])
        users = np.concatenate(known) if len(known) == len(queries) else None
        return cls(stacked([query.histories for query in queries]), users, shown)

    def __len__(self) -> int:
        return self.histories.n_rows

    def between(self, first: int, last: int) -> "Query":
        last = min(last, len(self))
        return Query(
            self.histories.slice_rows(first, last),
            None if self.users is None else self.users[first:last],
            None if self.shown is None else self.shown.slice_rows(first, last),
            None if self.now is None else self.now[first:last],
        )

    def take(self, rows: Array) -> "Query":
        return Query(
            self.histories.take_rows(rows),
            None if self.users is None else self.users[rows],
            None if self.shown is None else self.shown.take_rows(rows),
            None if self.now is None else self.now[rows],
        )

    def without_each(self, entries: Array) -> "Query":
        """One person, once for each of the entries, with that entry left out of their history."""
        copies = self.take(np.zeros(len(entries), np.int64))
        keep = np.arange(len(self.histories)) != entries[:, None]
        return replace(copies, histories=copies.histories.select(keep.ravel()), users=None)

    @cached_property
    def latest(self) -> Doubles:
        """The time of each person's last event, or -inf."""
        histories = self.histories
        latest = np.full(len(self), -np.inf)
        if histories.times is not None and len(histories):
            known = histories.row_counts > 0
            latest[known] = np.maximum.reduceat(histories.times, histories.indptr[:-1][known])
        return latest


@dataclass(frozen=True, eq=False)
class Controls:
    """The choices that shape a list, checked. `allowed` marks the items that may be listed."""

    n: int
    love: float
    allowed: Mask
    repeats: str = AUTO
    diversity: float = 0.0
    horizon: str = EVER
    reasons: bool = False
    explore: float = 0.0


class Lists(NamedTuple):
    """Items and their scores, shaped (users, n). A short list ends in `UNKNOWN` items."""

    items: Indices
    scores: Doubles

    def at(self, places: Array) -> "Lists":
        rows = np.arange(len(places))[:, None]
        return Lists(self.items[rows, places], self.scores[rows, places])


def _nothing(like: RatingMatrix) -> RatingMatrix:
    return like.plain().select(np.zeros(len(like), np.bool_))
