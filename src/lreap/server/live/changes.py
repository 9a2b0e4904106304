"""What clients change, and what that does to a data set. Servers and updates share this."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array
from lreap.data.dataset import Dataset, from_positions, merged
from lreap.data.events import Events
from lreap.data.vocabulary import Vocabulary
from lreap.limits import MAX_EVENT_KINDS

log = logging.getLogger(__name__)

ERASING = ("remove", "forget")


class Change(NamedTuple):
    """An `event`; a pair to `remove`; a user to `forget`; or an `item` with `cells`, in JSON.

    Of events with one `digest`, only the first is stored.
    """

    kind: Literal["event", "remove", "forget", "item"]
    user: str | None = None
    item: str | None = None
    rating: float | None = None
    event: str | None = None
    time: float | None = None
    cells: str | None = None
    digest: bytes | None = None

    def digested(self) -> "Change":
        facts = json.dumps([self.user, self.item, self.rating, self.event, self.time])
        return self._replace(digest=hashlib.blake2b(facts.encode(), digest_size=16).digest())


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
    forgotten, removed, events = set(), set(), []
    for change in reversed(changes):
        pair = change.user, change.item
        if change.kind == "forget":
            forgotten.add(change.user)
        elif change.kind == "remove":
            removed.add(pair)
        elif change.kind == "event" and change.user not in forgotten and pair not in removed:
            events.append(change)
    if forgotten or removed:
        gone = np.isin(data.rows, data.users.positions(forgotten))
        found = _entries(data, [*removed])
        gone[found[found != UNKNOWN]] = True
        data = taken(data, ~gone) if gone.any() else data
    events = _not_in(data, events[::-1])
    if not events:
        return data
    new = events_dataset(events, data, timed=data.times is not None)
    # The first stars of a model of events are on the scale that they were checked against.
    return merged(replace(data, declared_scale=data.scale) if new.has_stars else data, new)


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
