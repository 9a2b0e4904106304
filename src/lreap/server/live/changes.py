"""What clients change, and what that does to a data set. Servers and updates share this."""

import hashlib
import json
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Mask
from lreap.data.dataset import Dataset, from_positions, merged
from lreap.data.events import Events
from lreap.data.vocabulary import Vocabulary
from lreap.limits import MAX_EVENT_KINDS

log = logging.getLogger(__name__)

ERASING = ("retract", "remove", "forget")


class Change(NamedTuple):
    """An `event`; one to `retract`; a pair to `remove`; a user to `forget`; or an `item`.

    Of events with one `digest`, only the first is stored, and a retraction has its event's digest
    and time. Other erasures leave alone a model's entries that are later than their `time`. An item
    has `cells`, in JSON, and names the `edition` of the catalogue that they were put over.
    """

    kind: Literal["event", "retract", "remove", "forget", "item"]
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
    request: str | None = None
    arrival: float | None = None
    edition: str | None = None
    # The store sets these, to keyed hashes of the ids.
    user_key: int | None = None
    item_key: int | None = None

    def digested(self) -> "Change":
        """With a digest of its id, or else of what it says."""
        facts: list[object] = [self.user, self.item, self.rating, self.event, self.time]
        details = [self.session, self.count, self.value, self.request]
        if any(detail is not None for detail in details):
            facts += details
        text = json.dumps(facts if self.id is None else self.id)
        return self._replace(digest=hashlib.blake2b(text.encode(), digest_size=16).digest())


def erasure(data: Dataset, user: str, item: str | None = None) -> Change:
    """Of a user or a pair, as of now. It covers all that `data` has of them, whatever its time."""
    now = latest = time.time()
    if data.times is not None:
        (row,) = data.users.positions([user])
        entries = slice(*data.rows.searchsorted(np.array([row, row + 1], data.rows.dtype)))
        times = data.times[entries]
        if item is not None:
            times = times[data.columns[entries] == data.items.positions([item])[0]]
        latest = float(times.max(initial=now))
    return Change("forget" if item is None else "remove", user, item, time=latest, arrival=now)


def fitting(changes: Sequence[Change], data: Dataset) -> list[Change]:
    """Those that a model of this data can take. Some may have been sent to a different model."""
    low, high = data.scale

    def fits(event: Change) -> bool:
        return data.events is not None if event.rating is None else low <= event.rating <= high

    kept = [change for change in changes if change.kind != "event" or fits(change)]
    if skipped := len(changes) - len(kept):
        log.warning("Skipped %d stored event(s) with no rating on this model's scale.", skipped)
    return kept


def applied(data: Dataset, changes: Sequence[Change]) -> Dataset:
    """The data after changes that fit it. Every id keeps its position, used or not."""
    erased: set[tuple[str | None, str | None]] = set()
    retracted: dict[bytes | None, Change] = {}
    events = []
    for change in reversed(changes):
        if change.kind in ("remove", "forget"):
            erased.add((change.user, change.item))
        elif change.kind == "retract":
            retracted[change.digest] = change
        elif change.kind == "event" and not retracted.pop(change.digest, None):
            covering = (change.user, None), (change.user, change.item)
            if erased.isdisjoint(covering):
                events.append(change)
    if erased or retracted:
        gone = _erased(data, changes) | _retracted(data, [*retracted.values()])
        data = taken(data, ~gone) if gone.any() else data
    events = _not_in(data, events[::-1])
    if not events:
        return data
    new = events_dataset(events, data, timed=data.times is not None)
    # The first stars of a model of events are on the scale that they were checked against.
    return merged(replace(data, declared_scale=data.scale) if new.has_stars else data, new)


def _erased(data: Dataset, changes: Sequence[Change]) -> Mask:
    """The entries that an erasure covers. One with no time is taken to be older than any."""

    def cutoffs(erasures: list[Change], positions: Array, size: int) -> Array:
        latest = np.full(size + 1, -np.inf)  # the last place takes those that are `UNKNOWN`
        times = [np.inf if change.time is None else change.time for change in erasures]
        np.maximum.at(latest, positions, times)
        return latest[:-1]

    users = [change for change in changes if change.kind == "forget"]
    pairs = [change for change in changes if change.kind == "remove"]
    rows = data.users.positions(change.user for change in users)
    entries = _entries(data, [(change.user, change.item) for change in pairs])
    by_user = cutoffs(users, rows, len(data.users))[data.rows]
    until = np.maximum(by_user, cutoffs(pairs, entries, len(data)))
    gone: Mask = until > -np.inf if data.times is None else data.times <= until
    return gone


def _retracted(data: Dataset, retractions: list[Change]) -> Mask:
    """The entries that consist of a retracted event alone."""
    gone = np.zeros(len(data), bool)
    places = _entries(data, [(change.user, change.item) for change in retractions])
    for change, at in zip(retractions, places.tolist(), strict=True):
        if at != UNKNOWN and data.times is not None and data.times[at] == change.time:
            gone[at] = data.events is None or data.events.counts[at] == 1
    return gone


def taken(data: Dataset, entries: Any, **others: Any) -> Dataset:
    """Some entries, under the same vocabularies. `others` replace fields."""
    parts = {
        "rows": data.rows[entries],
        "columns": data.columns[entries],
        "values": data.values[entries],
        "times": None if data.times is None else data.times[entries],
        "events": data.events and data.events.take(entries),
    }
    return replace(data, **(parts | others))


def _entries(data: Dataset, pairs: Sequence[tuple[Any, Any]]) -> Array:
    """Where each pair of ids stands, or `UNKNOWN`."""
    rows = data.users.positions(user for user, _ in pairs).astype(np.int64)
    columns = data.items.positions(item for _, item in pairs)
    wanted = np.where(columns == UNKNOWN, -2, rows * len(data.items) + columns)
    keys = np.append(data.rows.astype(np.int64) * len(data.items) + data.columns, 2**63 - 1)
    places = keys.searchsorted(wanted)
    return np.where(keys[places] == wanted, places, UNKNOWN)


def _not_in(data: Dataset, events: list[Change]) -> list[Change]:
    """An event that is its pair's latest in the data came there by another way, and counts once."""
    counts, times = data.events, data.times
    if counts is None or times is None:
        return events

    def is_there(event: Change, at: int) -> bool:
        if at == UNKNOWN or times[at] != event.time or event.rating not in (None, data.values[at]):
            return False
        kinds = [name for bit, name in enumerate(counts.names) if counts.kinds[at] >> bit & 1]
        return not event.event or event.event in kinds

    places = _entries(data, [(event.user, event.item) for event in events]).tolist()
    return [event for event, at in zip(events, places, strict=True) if not is_there(event, at)]


def events_dataset(events: Sequence[Change], like: Dataset, timed: bool) -> Dataset:
    """Events alone, with counts and kinds if `like` has them."""
    _, users, items, ratings, labels, times, *_ = zip(*events, strict=True)
    user_ids, item_ids = Vocabulary(dict.fromkeys(users)), Vocabulary(dict.fromkeys(items))
    counts = None
    if like.events:
        # Workers that check a request at the same moment can together pass the limit on kinds.
        names = ["", *dict.fromkeys([*like.events.names, *filter(None, labels)])]
        codes = {name: code for code, name in enumerate(names[: MAX_EVENT_KINDS + 1])}
        counts = Events.of_kinds([*codes], np.array([codes.get(label, 0) for label in labels]))
        counts = replace(counts, weights=like.events.weights)
    return from_positions(
        *(user_ids, item_ids, user_ids.positions(users), item_ids.positions(items)),
        np.array(ratings, np.float64),
        np.array(times) if timed else None,
        like.scale,
        counts,
    )
