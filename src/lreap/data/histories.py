"""The one lookup from users to what they did. No model keeps a history."""

from functools import cached_property

import numpy as np

from lreap.arrays import UNKNOWN, Array, Indices, Offsets
from lreap.data.log import EventLog, taken
from lreap.data.matrix import RatingMatrix, indptr_of, runs


class Histories:
    """The events of a log, by user."""

    def __init__(self, log: EventLog) -> None:
        self.log = log

    @cached_property
    def indptr(self) -> Offsets:
        """Where each user's events start, and the last one's end."""
        return self.log.rows.searchsorted(np.arange(len(self.log.users) + 1, dtype=np.int32))

    def of(self, users: Indices) -> EventLog:
        """These users' events, whose `rows` are places in `users`. An `UNKNOWN` one has none."""
        if len(users) == 1 and users[0] != UNKNOWN:  # several times as quick, for a server
            start, end = self.indptr[users[0] : users[0] + 2].tolist()
            return taken(self.log, slice(start, end), rows=np.zeros(end - start, np.int32))
        events, rows = self.events_of(users)
        return taken(self.log, events, rows=rows)

    def ratings_of(self, user: int) -> RatingMatrix | None:
        """A user's row, if it needs no merging. It is many times as quick as by way of `of`."""
        log = self.log
        if log.implicit or user == UNKNOWN:
            return None
        events = slice(self.indptr.item(user), self.indptr.item(user + 1))
        items = log.columns[events]
        if np.count_nonzero(items[1:] == items[:-1]):
            return None
        stars = log.scale.to_stars(log.values[events])
        times = None if log.times is None else log.times[events]
        return RatingMatrix(np.array([0, len(items)]), items, stars, len(log.items), times)

    def events_of(self, users: Array) -> tuple[Offsets, Indices]:
        """The places of these users' events in the log, and of each one's user in `users`."""
        starts = self.indptr[users]
        counts = np.where(users == UNKNOWN, 0, self.indptr[users + 1] - starts)
        rows = np.arange(len(users), dtype=np.int32).repeat(counts)
        return runs(starts, indptr_of(counts)), rows
