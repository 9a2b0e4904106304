"""What was observed: every rating, click and purchase, under the user's own ids and scale."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lreap.arrays import Array, Doubles, Indices, Mask, Offsets
from lreap.data.catalogue import Catalogue
from lreap.data.kinds import Kinds
from lreap.data.matrix import indptr_of
from lreap.data.origin import Origin
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary, as_text

TEXT = np.dtypes.StringDType()
# The columns that a log may lack, and what each of their cells then is.
OPTIONAL: dict[str, Array] = {
    "ratings": np.array(np.nan),
    "times": np.array(np.nan),
    "codes": np.array(0, np.uint8),
    "sessions": np.array(-1, np.int32),
    "counts": np.array(1, np.int64),
    "amounts": np.array(np.nan),
    "ids": np.array("", TEXT),
}


@dataclass(frozen=True, eq=False, repr=False)
class EventLog:
    """Every event or rating, sorted by user, item and time. Made by `read_ratings`.

    `rows` and `columns` are positions in `users` and `items`. `values` are the ratings, and NaN
    for an event without stars. `times` are Unix seconds. `duplicates` counts the events that repeat
    a pair of a user and an item, and `origin` records how the source was read.
    """

    users: Vocabulary
    items: Vocabulary
    rows: Indices
    columns: Indices
    ratings: Doubles | None = None
    times: Doubles | None = None
    # Each event's place in `kinds.names`.
    codes: Array | None = None
    # Positions in `session_names`, or -1 for an event outside any session.
    sessions: Indices | None = None
    # How many events, or units, each stands for.
    counts: Offsets | None = None
    # The money paid.
    amounts: Doubles | None = None
    # The events' own ids, or empty text.
    ids: Array | None = None
    # Whether events may lack stars.
    implicit: bool = False
    kinds: Kinds = field(default_factory=Kinds)
    session_names: Vocabulary = field(default_factory=lambda: Vocabulary([]))
    declared_scale: Scale | None = None
    origin: Origin | None = None
    catalogue: Catalogue | None = None
    # Users' attributes on their way to a fit, which then keeps them apart from the log.
    attributes: Catalogue | None = None
    # Each event's row in its source, which stands in for a time in a history that has none.
    order: Offsets | None = None
    # Whether it stands for events that are kept elsewhere, and has their columns with no cells.
    is_outline: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"Ratings({len(self):,} by {len(self.users):,} users of {len(self.items):,} items)"

    def column(self, name: str) -> Array:
        """An optional column. One that the log lacks is read-only, and takes no memory."""
        own: Array | None = getattr(self, name)
        return np.broadcast_to(OPTIONAL[name], len(self)) if own is None else own

    @property
    def values(self) -> Doubles:
        return self.column("ratings")

    @cached_property
    def starred(self) -> Mask:
        """Which events have a rating."""
        if self.ratings is None:
            return np.broadcast_to(False, len(self))
        return ~np.isnan(self.ratings)

    @cached_property
    def has_stars(self) -> bool:
        return self.ratings is not None and (self.is_outline or bool(self.starred.any()))

    @cached_property
    def scale(self) -> Scale:
        """The declared scale, or else the range of the ratings, or 1 to 5 if there are none."""
        if self.declared_scale or not self.has_stars:
            return self.declared_scale or Scale(1.0, 5.0)
        return Scale(float(np.nanmin(self.values)), float(np.nanmax(self.values)))

    @cached_property
    def duplicates(self) -> int:
        return len(self) - int(np.count_nonzero(opens_pair(self)))

    def with_fixed_scale(self) -> "EventLog":
        """The log as a model keeps it: later ratings cannot stretch its scale."""
        scale = self.scale if self.has_stars else self.declared_scale
        return replace(self, declared_scale=scale, order=None)

    def to_events(self) -> pd.DataFrame:
        """A row for each event: `user`, `item`, and whichever others it has of `rating`, `time`,
        `event`, `session`, `count`, `value` and `id`.
        """
        kinds = np.array(self.kinds.names, object)
        sessions = np.append(self.session_names.names, "")
        columns = {
            "user": self.users.names[self.rows],
            "item": self.items.names[self.columns],
            "rating": self.ratings,
            "time": self.times,
            "event": None if self.codes is None else kinds[self.codes],
            "session": None if self.sessions is None else sessions[self.sessions],
            "count": self.counts,
            "value": self.amounts,
            "id": None if self.ids is None else self.ids.astype(object),
        }
        return pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})

    def to_frame(self) -> pd.DataFrame:
        """A row for each pair of a user and an item: `user`, `item` and `rating`, and `time`,
        `count` and `event` if it has those. The time is of the latest rating, or else event.
        """
        firsts = np.flatnonzero(opens_pair(self))
        latest = latest_of_pairs(self.starred, firsts)
        columns: dict[str, Any] = {
            "user": self.users.names[self.rows[firsts]],
            "item": self.items.names[self.columns[firsts]],
            "rating": self.values[latest],
        }
        if self.times is not None:
            columns["time"] = self.times[latest]
        if self.implicit:
            columns["count"] = np.add.reduceat(self.column("counts"), firsts)
        if self.kinds.named:
            columns["event"] = _joined_kinds(self, firsts)
        return pd.DataFrame(columns)


# The public name.
Ratings = EventLog


def opens_pair(log: EventLog) -> Mask:
    """Which events are the first of their user and item."""
    opens = np.ones(len(log), np.bool_)
    opens[1:] = log.columns[1:] != log.columns[:-1]
    opens[1:] |= log.rows[1:] != log.rows[:-1]
    return opens


def latest_of_pairs(starred: Mask, firsts: Offsets) -> Offsets:
    """Each pair's last event that has stars, or else its last, given where the pairs start."""
    size = len(starred)
    if len(firsts) == size:
        return firsts
    return np.asarray(np.maximum.reduceat(np.arange(size) + size * starred, firsts) % size)


def _joined_kinds(log: EventLog, firsts: Offsets) -> Array:
    masks = np.bitwise_or.reduceat(1 << log.column("codes").astype(np.int64), firsts)
    distinct, places = np.unique(masks, return_inverse=True)
    named = list(enumerate(log.kinds.names))[1:]
    labels = ["|".join(name for code, name in named if mask >> code & 1) for mask in distinct]
    return np.array(labels, object)[places]


def taken(log: EventLog, events: Array | slice, **others: Any) -> EventLog:
    """Some events, under the same vocabularies. `others` replace fields."""
    names = ("rows", "columns", "order", *OPTIONAL)
    cells = {name: getattr(log, name) for name in names if name not in others}
    picked = {name: column[events] for name, column in cells.items() if column is not None}
    return replace(log, **picked, **others)


def outline_of(log: EventLog, users: Vocabulary) -> EventLog:
    """All that a log says but its events: its items, kinds and scale, and which columns it has."""
    ratings = log.ratings if log.has_stars else None
    changes = {"session_names": Vocabulary([]), "origin": None, "order": None, "is_outline": True}
    return taken(replace(log, ratings=ratings), np.zeros(0, np.int64), users=users, **changes)


def select(log: EventLog, keep: Mask) -> EventLog:
    """The marked events, without the ids that this leaves unused."""
    log = taken(log, keep, origin=None, order=None)
    users, rows = _used(log.users, log.rows)
    items, columns = _used(log.items, log.columns)
    log = replace(log, users=users, items=items, rows=rows, columns=columns)
    if log.sessions is None:
        return log
    session_names, sessions = _used(log.session_names, log.sessions)
    return replace(log, session_names=session_names, sessions=sessions)


def appended(old: EventLog, new: EventLog) -> EventLog:
    """`new` after `old`, not yet sorted, with old ids where they were.

    Events with no time count as the newest.
    """
    users = old.users.extended(new.users)
    items = old.items.extended(new.items)
    session_names = old.session_names.extended(new.session_names)
    kinds = old.kinds.extended(new.kinds.named)
    if new.sessions is not None:
        places = np.append(session_names.positions(new.session_names), np.int32(-1))
        new = replace(new, sessions=places[new.sessions])
    if new.codes is not None:
        new = replace(new, codes=kinds.codes(new.kinds.names)[new.codes])
    if old.times is None:
        new = replace(new, times=None)
    elif new.times is None:
        new = replace(new, times=np.full(len(new), old.times.max(initial=0)))
    cells: dict[str, Any] = {
        name: np.concatenate([old.column(name), new.column(name)])
        for name in OPTIONAL
        if getattr(old, name) is not None or getattr(new, name) is not None
    }
    return replace(
        old,
        users=users,
        items=items,
        rows=np.concatenate([old.rows, users.positions(new.users)[new.rows]]),
        columns=np.concatenate([old.columns, items.positions(new.items)[new.columns]]),
        implicit=old.implicit or new.implicit,
        kinds=kinds,
        session_names=session_names,
        origin=None,
        order=None,
        **cells,
    )


def merged(old: EventLog, new: EventLog) -> EventLog:
    """Both logs as one."""
    return replace(in_order(appended(old, new)), order=None)


def from_columns(
    users: Iterable[object],
    items: Iterable[object],
    values: ArrayLike,
    times: ArrayLike | None = None,
    scale: Scale | None = None,
) -> EventLog:
    """A log from clean columns."""
    user_ids, rows = _encode(users)
    item_ids, columns = _encode(items)
    ratings = np.asarray(values, np.float64)
    seconds = None if times is None else np.asarray(times, np.float64)
    log = EventLog(user_ids, item_ids, rows, columns, ratings, seconds, declared_scale=scale)
    return in_order(replace(log, implicit=bool(np.isnan(ratings).any())))


def split_by_kind(log: EventLog, labels: Sequence[Sequence[str]], places: Array) -> EventLog:
    """The log, with an event of each of the kinds `labels[place]` for each row, in its order.

    Each further kind takes one of the row's count, as far as that goes, and the first the rest.
    """
    labels = [sorted({label.casefold() for label in own} - {""}) or [""] for own in labels]
    kinds = log.kinds.extended(label for own in labels for label in own)
    codes = kinds.codes(label for own in labels for label in own)
    starts = indptr_of(np.array([len(own) for own in labels]))
    if len(codes) == len(labels):
        return replace(log, kinds=kinds, codes=codes[places])
    sizes = np.diff(starts)[places]
    rows = np.arange(len(log)).repeat(sizes)
    nth = np.arange(len(rows)) - indptr_of(sizes)[rows]
    totals = log.column("counts")[rows]
    counts = np.where(nth, nth < totals, np.maximum(totals - sizes[rows] + 1, 1))
    log = taken(log, rows, kinds=kinds, codes=codes[starts[places][rows] + nth], counts=counts)
    # The stars and the money stay with one of them.
    once: dict[str, Any] = {
        name: np.where(nth, np.nan, log.column(name))
        for name in ("ratings", "amounts")
        if getattr(log, name) is not None
    }
    return replace(log, **once)


def in_order(log: EventLog) -> EventLog:
    """The log, sorted. Events of one pair and one time keep their order."""
    width = max(len(log.items), 1)
    pairs, order = _sorted_with_order(log.rows.astype(np.int64) * width + log.columns)
    if log.times is not None:
        _sort_repeats_by_time(pairs, order, log.times)
    rows = pairs // width
    pairs -= rows * width
    places = {"rows": rows.astype(np.int32), "columns": pairs.astype(np.int32)}
    del rows, pairs  # the copies that follow are the peak of a read
    return taken(log, order, order=order if log.times is None else None, **places)


def _sorted_with_order(keys: Offsets) -> tuple[Offsets, Offsets]:
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # Sorting keys that carry their own positions is about four times as quick as argsort.
    packed = keys << bits
    packed |= np.arange(len(keys))
    packed.sort()
    return packed >> bits, packed & ((1 << bits) - 1)


def _sort_repeats_by_time(pairs: Offsets, order: Offsets, times: Doubles) -> None:
    """Only the repeats need the sort by two keys, which is many times slower."""
    same = pairs[1:] == pairs[:-1]
    repeats = np.flatnonzero(np.append(same, False) | np.append(False, same))
    if not same.any():
        return
    events = order[repeats]
    moments = times[events]
    if (same[repeats[:-1]] & (moments[1:] < moments[:-1])).any():
        order[repeats] = events[np.lexsort((moments, pairs[repeats]))]


def _encode(names: Iterable[object]) -> tuple[Vocabulary, Indices]:
    codes, distinct = pd.factorize(names if isinstance(names, np.ndarray) else pd.Series([*names]))
    ids = Vocabulary.sorted(as_text(name) for name in distinct)
    return ids, ids.positions(distinct)[codes]


def _used(ids: Vocabulary, positions: Indices) -> tuple[Vocabulary, Indices]:
    """The ids in use, and the positions among those. A position of -1 stays."""
    used = np.zeros(len(ids) + 1, np.bool_)
    used[positions] = True
    places = np.cumsum(used, dtype=np.int32) - 1
    places[-1] = -1
    return Vocabulary(ids.names[used[:-1]]), places[positions]
