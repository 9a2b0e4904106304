"""What clients change. Servers and updates share this."""

import hashlib
import json
import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from lreap.data.log import EventLog

ERASING = ("retract", "remove", "forget")
# The store does these to its own events at once, and keeps them to do to a model's.
EDITS = (*ERASING, "merge")

# A credit's `model` is this many digits of its file's hash, and then the name of its fit, if known.
VERSION_DIGITS = 12


class Credit(NamedTuple):
    """The list that an event answers. `unit_key` is the hash of whoever was given it."""

    variant: str
    share: float
    model: str
    model_time: float
    list_id: int
    list_time: float
    place: int | None
    fallback: int
    unit_key: int | None


class Change(NamedTuple):
    """An `event`; one to `retract`; a pair to `remove`; a user to `forget`; or an `item`.

    A `merge` gives `user` the events of the user whom `item` names. Of events with one `digest`,
    only the first is stored, and a retraction has its event's digest, kind and time. Other edits
    leave alone a model's events that are later than their `time`. An item has `cells`, in JSON,
    and names the `edition` of the catalogue that they were put over.
    """

    kind: Literal["event", "retract", "remove", "forget", "merge", "item"]
    user: str | None = None
    item: str | None = None
    rating: float | None = None
    event: str | None = None
    time: float | None = None
    cells: str | None = None
    digest: bytes | None = None
    id: str | None = None
    session: str | None = None
    count: int | None = None  # type: ignore[assignment]
    value: float | None = None
    arrival: float | None = None
    edition: str | None = None
    # The store sets these, to keyed hashes of the ids.
    user_key: int | None = None
    item_key: int | None = None
    # Only written. Reports read it in SQL.
    credit: Credit | None = None

    def digested(self) -> "Change":
        """With a digest of its id, or else of what it says."""
        facts: object = self.id
        if facts is None:
            details = [self.session, self.count, self.value, self.credit and self.credit.list_id]
            said = [self.user, self.item, self.rating, self.event, self.time]
            facts = said if details == [None] * len(details) else said + details
        digest = hashlib.blake2b(json.dumps(facts).encode(), digest_size=16).digest()
        return self._replace(digest=digest)

    @property
    def users(self) -> tuple[int | None, ...]:
        """The keys of the users whose histories it changes."""
        return (self.user_key, self.item_key) if self.kind == "merge" else (self.user_key,)


def places_of(data: EventLog, user: str | None) -> slice:
    """Where a user's events stand."""
    (row,) = data.users.positions([user])
    return slice(*data.rows.searchsorted(np.array([row, row + 1], data.rows.dtype)).tolist())


def erasure(logs: Iterable[EventLog], user: str, item: str | None = None) -> Change:
    """Of a user or a pair, as of now. It covers all that the logs have, whatever its time."""
    now = latest = time.time()
    for data in logs:
        if data.times is not None:
            places = places_of(data, user)
            times = data.times[places]
            if item is not None:
                times = times[data.columns[places] == data.items.positions([item])[0]]
            latest = float(times.max(initial=latest))
    return Change("forget" if item is None else "remove", user, item, time=latest, arrival=now)


def merger(logs: Iterable[EventLog], source: str, into: str) -> Change:
    return erasure(logs, source)._replace(kind="merge", user=into, item=source)


def retraction(logs: Iterable[EventLog], event_id: str) -> Change:
    """It names the event's pair if a log has it, since the store may never have had it."""
    change = Change("retract", id=event_id, arrival=time.time()).digested()
    for data in logs:
        for at in () if data.ids is None else np.flatnonzero(data.ids == event_id)[:1]:
            user = data.users.names[data.rows[at]]
            return change._replace(user=user, item=data.items.names[data.columns[at]])
    return change
