"""What a store's changes do to a log. Servers, updates and fits share this."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Indices, Mask, Offsets
from lreap.data.kinds import Kinds, Meaning
from lreap.data.log import OPTIONAL, EventLog, in_order, merged, taken
from lreap.data.overlap import already_in
from lreap.data.vocabulary import Vocabulary
from lreap.limits import MAX_EVENT_KINDS
from lreap.server.live.changes import EDITS, Change, places_of
from lreap.server.live.hashes import Key

# In seconds. Two times with fractions that are further apart are not one event's.
_PRECISION = 1e-3


def is_impression(event: Change, kinds: Kinds) -> bool:
    return event.rating is None and kinds.meaning(event.event or "") == Meaning.SHOWN


def fits(event: Change, data: EventLog) -> bool:
    """Whether a model of this data can learn it. It may have been sent to a different model."""
    if event.rating is None:
        return data.implicit
    return data.scale.low <= event.rating <= data.scale.high


def applied(
    data: EventLog, changes: Sequence[Change], key: Key, written: float = math.inf
) -> EventLog:
    """The log after the edits, and with the events that it lacks. Every id keeps its position.

    The events are those that the store still has, so no edit is for them. `written` is a time by
    which all of the log had happened.
    """
    if edits := [change for change in changes if change.kind in EDITS]:
        data = _edited(data, edits, key)
    if not (events := [change for change in changes if change.kind == "event"]):
        return data
    new = events_log(events, data)
    if (known := counted_in(new, data)).all():
        return data
    new = taken(new, ~known) if known.any() else new
    if new.has_stars:
        # The first stars of a model of events are on the scale that they were checked against.
        data = replace(data, declared_scale=data.scale)
    return merged(_not_ahead(data, new, min(written + 1, time.time())), new)


def events_log(events: Sequence[Change], like: EventLog) -> EventLog:
    """Events alone and in their own order, with the kinds and the scale of `like`."""
    cells = dict(zip(Change._fields, zip(*events, strict=True), strict=True))
    users, rows = _encoded(cells["user"])
    items, columns = _encoded(cells["item"])
    labels = cells["event"]
    if not like.implicit:
        labels = tuple(event.event if event.rating is None else None for event in events)
    kinds = with_kinds(like.kinds, labels)
    codes = {name: code for code, name in enumerate(kinds.names)}
    session_names, sessions = _encoded(cells["session"])
    log = EventLog(
        users,
        items,
        rows,
        columns,
        ratings=_column("ratings", cells["rating"]),
        times=_column("times", cells["time"]),
        codes=_column("codes", [codes.get(label) for label in labels]),
        sessions=sessions if len(session_names) else None,
        counts=_column("counts", cells["count"]),
        amounts=_column("amounts", cells["value"]),
        ids=_column("ids", cells["id"]),
        implicit=like.implicit,
        kinds=kinds,
        session_names=session_names,
        declared_scale=like.scale,
    )
    if len(kinds.named) < MAX_EVENT_KINDS:
        return log
    # Workers that check a request at the same moment can together pass the limit on kinds.
    return taken(log, np.array([not label or label in codes for label in labels]) | log.starred)


def with_kinds(kinds: Kinds, labels: Iterable[str | None]) -> Kinds:
    """With as many of the new labels as the limit allows."""
    new = [label for label in dict.fromkeys(labels) if label and label not in kinds.names]
    return kinds.extended(new[: MAX_EVENT_KINDS - len(kinds.named)])


def counted_in(new: EventLog, data: EventLog) -> Mask:
    """Which events the log has already.

    Only those of its events that may be the same are compared. That is quicker, and tells apart
    the two clicks of one second between which a store was folded in.
    """
    alike = np.zeros(len(data), np.bool_)
    if data.times is not None and new.times is not None:
        near = np.flatnonzero(data.times > new.times.min(initial=np.inf) - 1)
        alike[near] = _at_one_of(data.times[near], new.times)
    if data.ids is not None and new.ids is not None:
        wanted = {*new.ids.tolist()} - {""}
        users = data.users.positions(new.users)
        theirs = np.flatnonzero(np.isin(data.rows, users))
        alike[theirs] |= np.array([name in wanted for name in data.ids[theirs].tolist()], np.bool_)
    if not alike.any():
        return np.zeros(len(new), np.bool_)
    return already_in(new, taken(data, alike))


def _at_one_of(times: Doubles, others: Doubles) -> Mask:
    """Which times are among the others, where either may have been cut to whole seconds."""
    if not len(times):
        return np.zeros(0, np.bool_)
    ordered = np.append(np.sort(others), np.inf)
    is_close = ordered[ordered.searchsorted(times - _PRECISION)] <= times + _PRECISION
    return is_close | np.isin(times, np.floor(others)) | np.isin(np.floor(times), others)


def _not_ahead(data: EventLog, new: EventLog, now: float) -> EventLog:
    """The log, with its events that are dated after `now` put before the new ones of their pair."""
    if data.times is None or new.times is None or not (is_ahead := data.times > now).any():
        return data
    ahead = np.flatnonzero(is_ahead)
    users = data.users.positions(new.users)[new.rows].tolist()
    items = data.items.positions(new.items)[new.columns].tolist()
    latest_first = sorted(zip(new.times.tolist(), users, items, strict=True), reverse=True)
    firsts = {(user, item): moment for moment, user, item in latest_first}
    pairs = zip(data.rows[ahead].tolist(), data.columns[ahead].tolist(), strict=True)
    limits = np.array([firsts.get(pair, np.inf) for pair in pairs])
    times = data.times.copy()
    times[ahead] = np.minimum(times[ahead], limits - _PRECISION)
    return replace(data, times=times)


def _edited(data: EventLog, edits: Sequence[Change], key: Key) -> EventLog:
    # The places of each user's events, as they were and as the edits leave them.
    before: dict[Any, slice] = {}
    owned: dict[Any, Offsets] = {}

    def events_of(user: str | None) -> Offsets:
        if user not in owned:
            before[user] = places_of(data, user)
            owned[user] = np.arange(before[user].start, before[user].stop)
        return owned[user]

    is_changed = False
    for edit in edits:
        user = edit.item if edit.kind == "merge" else edit.user
        events = events_of(user)
        covered = _covered(data, events, edit, key)
        is_changed |= bool(covered.any())
        owned[user] = events[~covered]
        if edit.kind == "merge":
            owned[edit.user] = np.append(events_of(edit.user), events[covered])
    if not is_changed:
        return data
    users = data.users.extended(user for user, events in owned.items() if len(events))
    rows = data.rows.copy()
    for places in before.values():
        rows[places] = UNKNOWN
    for row, events in zip(users.positions(owned), owned.values(), strict=True):
        rows[events] = row
    data = taken(replace(data, users=users, rows=rows), rows != UNKNOWN)
    is_sorted = all(edit.kind != "merge" for edit in edits)
    return data if is_sorted else replace(in_order(data), order=None)


def _covered(data: EventLog, events: Offsets, edit: Change, key: Key) -> Mask:
    """Which of a user's events an edit is for. One with no time is older than any edit."""
    covered = np.ones(len(events), np.bool_)
    if edit.kind in ("remove", "retract"):
        covered = data.columns[events] == data.items.positions([edit.item])[0]
    if edit.kind == "retract":
        covered[covered] = _retracted(taken(data, events[covered]), edit, key)
    elif data.times is not None and edit.time is not None:
        covered &= data.times[events] <= edit.time
    return covered


def _retracted(pair: EventLog, edit: Change, key: Key) -> Mask:
    """The event with that id, or else one that has no id and is of that time and kind."""
    ids = pair.column("ids")
    digests = [key.of_digest(Change("retract", id=name).digested().digest) for name in ids.tolist()]
    found = np.array([digest == edit.digest for digest in digests], np.bool_)
    if found.any() or pair.times is None or edit.time is None:
        return found
    found = (ids == "") & _at_one_of(pair.times, np.array([edit.time]))
    if pair.implicit:
        found &= np.array(pair.kinds.names)[pair.column("codes")] == (edit.event or "")
    elif edit.event and is_impression(edit, pair.kinds):
        found[:] = False
    return np.asarray(found & (found.cumsum() == 1))


def _encoded(names: Sequence[Any]) -> tuple[Vocabulary, Indices]:
    """The distinct names, and each one's position, which is `UNKNOWN` for None."""
    distinct = [name for name in dict.fromkeys(names) if name is not None]
    positions = {name: at for at, name in enumerate(distinct)}
    return Vocabulary(distinct), np.array(
        [positions.get(name, UNKNOWN) for name in names], np.int32
    )


def _column(name: str, cells: Sequence[Any]) -> Array | None:
    if cells.count(None) == len(cells):
        return None
    gap = OPTIONAL[name].item()
    return np.array([gap if cell is None else cell for cell in cells], OPTIONAL[name].dtype)
