"""All of a store's events that a model lacks, but for impressions, in a few bytes each.

They move the trend, and stand in for the store while it is down.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lreap.arrays import Array
from lreap.data.log import EventLog, in_order, taken
from lreap.data.matrix import RatingMatrix
from lreap.data.views import to_matrix
from lreap.data.vocabulary import Vocabulary
from lreap.server.live.applying import counted_in, events_log, fits, is_impression, with_kinds
from lreap.server.live.changes import EDITS, Change
from lreap.server.live.statements import CHUNK
from lreap.server.live.store import Store

_ROW = np.dtype(
    [
        ("user", np.int32),
        ("item", np.int32),
        ("rating", np.float64),
        ("time", np.float64),
        ("code", np.uint8),
        ("count", np.int32),
    ]
)


class Backlog:
    """The events after `first`, and up to `number`. One thread at a time may change it.

    Those up to `last` are read from the store, and later ones are handed to it.
    """

    def __init__(self, store: Store, data: EventLog, first: int, last: int) -> None:
        self.number = first
        self.kinds = data.kinds
        self.newest = 0.0
        self.users: list[str | None] = []
        self.items: dict[str, int] = {}
        self._store = store
        self._data = data
        self._first = first
        self._last = last
        self._user_rows: dict[int | None, int] = {}
        self._parts = [np.zeros(0, _ROW)]

    @property
    def is_loaded(self) -> bool:
        return self.number >= self._last

    def load_more(self) -> None:
        rows = self._store.taken_between(self.number, self._last)
        self._add([event for _, event in rows])
        self.number = rows[-1][0] if len(rows) == CHUNK else self._last

    def take_in(self, changes: Sequence[Change], number: int) -> None:
        """The changes up to `number`. Whoever one of them edits is read again."""
        edited = {user for change in changes if change.kind in EDITS for user in change.users}
        again = self._store.taken_by(edited, self._first, number) if edited else []
        if gone := [self._user_rows.pop(user) for user in edited if user in self._user_rows]:
            self._parts = [part[~np.isin(part["user"], gone)] for part in self._parts]
        for row in gone:
            self.users[row] = None
        self._add([*again, *(one for one in changes if edited.isdisjoint(one.users))])
        self.number = number

    def matrix(self, items: Vocabulary) -> RatingMatrix:
        """A row for each user. `items` must have all of these."""
        rows = np.concatenate(self._parts)
        self._parts = [rows]
        log = replace(
            taken(self._data, slice(0)),
            items=items,
            rows=rows["user"],
            columns=items.positions(self.items)[rows["item"]],
            ratings=rows["rating"] if self._data.has_stars else None,
            times=rows["time"],
            codes=rows["code"],
            counts=rows["count"].astype(np.int64),
            sessions=None,
            amounts=None,
            ids=None,
            kinds=self.kinds,
            declared_scale=self._data.scale,
        )
        return to_matrix(in_order(log), len(self.users))

    def events_of(self, user_key: int | None) -> list[Change]:
        if (row := self._user_rows.get(user_key)) is None:
            return []
        items = [*self.items]
        events = []
        for part in self._parts:
            for _, item, rating, time, code, count in part[part["user"] == row].tolist():
                stars = None if np.isnan(rating) else rating
                facts = self.users[row], items[item], stars, self.kinds.names[code] or None, time
                events.append(Change("event", *facts, count=count))
        return events

    def _add(self, events: Sequence[Change]) -> None:
        data = self._data
        events = [one for one in events if fits(one, data) and not is_impression(one, data.kinds)]
        if not events:
            return
        self.kinds = with_kinds(self.kinds, (one.event for one in events if data.implicit))
        log = events_log(events, replace(data, kinds=self.kinds, declared_scale=data.scale))
        log = taken(log, ~counted_in(log, data))
        keys = {event.user: event.user_key for event in events}
        for user, user_key in keys.items():
            if user_key not in self._user_rows:
                self.users.append(user)
                self._user_rows[user_key] = len(self.users) - 1
        users = [self._user_rows[keys[user]] for user in log.users]
        items = [self.items.setdefault(item, len(self.items)) for item in log.items]
        part: Array = np.zeros(len(log), _ROW)
        part["user"] = np.take(users, log.rows)
        part["item"] = np.take(items, log.columns)
        for name in ("rating", "time", "code", "count"):
            part[name] = log.column(f"{name}s")
        self._parts = [*self._parts, part]
        self.newest = float(part["time"].max(initial=self.newest))
