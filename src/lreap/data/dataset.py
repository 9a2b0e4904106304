"""What was observed: who rated, clicked or bought what, under the user's own ids and scale."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lreap.arrays import Array, Doubles, Indices, Mask, Offsets
from lreap.data.catalogue import Catalogue
from lreap.data.events import Events
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.data.origin import Origin
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary, as_text


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """One entry for each pair of a user and an item, sorted by both. Made by `read_ratings`.

    `rows` and `columns` are positions in `users` and `items`. `values` are the ratings, and NaN
    for a pair that has only events without stars. `times` are Unix seconds, of the pair's latest
    rating or else its latest event. `duplicates` counts the rows that repeat a pair, and `origin`
    records how the source was read.
    """

    users: Vocabulary
    items: Vocabulary
    rows: Indices
    columns: Indices
    values: Doubles
    times: Doubles | None = None
    declared_scale: Scale | None = None
    duplicates: int = 0
    origin: Origin | None = None
    # Only for what was read as implicit feedback.
    events: Events | None = None
    catalogue: Catalogue | None = None
    # Each entry's row in its source, which stands in for a time in a history that has none.
    order: Offsets | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"Ratings({len(self):,} by {len(self.users):,} users of {len(self.items):,} items)"

    @cached_property
    def starred(self) -> Mask:
        """Which entries have a rating."""
        return ~np.isnan(self.values)

    @cached_property
    def has_stars(self) -> bool:
        return bool(self.starred.any())

    @cached_property
    def scale(self) -> Scale:
        """The declared scale, or else the range of the ratings, or 1 to 5 if there are none."""
        if self.declared_scale or not self.has_stars:
            return self.declared_scale or Scale(1.0, 5.0)
        return Scale(float(np.nanmin(self.values)), float(np.nanmax(self.values)))

    def with_fixed_scale(self) -> "Dataset":
        """The data as a model keeps it: later ratings cannot stretch its scale."""
        scale = self.scale if self.has_stars else self.declared_scale
        return replace(self, declared_scale=scale, order=None)

    def to_frame(self) -> pd.DataFrame:
        """Columns `user`, `item` and `rating`, and `time`, `count` and `event` if it has those."""
        columns: dict[str, Any] = {
            "user": self.users.names[self.rows],
            "item": self.items.names[self.columns],
            "rating": self.values,
        }
        if self.times is not None:
            columns["time"] = self.times
        return pd.DataFrame(columns | (self.events.columns() if self.events else {}))


# The public name.
Ratings = Dataset


def to_matrix(data: Dataset) -> RatingMatrix:
    """The data as models see it, entry for entry in the same order."""
    indptr = indptr_of(np.bincount(data.rows, minlength=len(data.users)))
    stars = data.scale.to_stars(data.values)
    if data.events is None:
        return RatingMatrix(indptr, data.columns, stars, len(data.items), data.times)
    values = np.where(data.starred, stars, data.events.strengths())
    return RatingMatrix(indptr, data.columns, values, len(data.items), data.times, data.starred)


def select(data: Dataset, keep: Mask) -> Dataset:
    """The marked entries, without the ids that this leaves unused."""
    users, rows = _used(data.users, data.rows[keep])
    items, columns = _used(data.items, data.columns[keep])
    return Dataset(
        *(users, items, rows, columns, data.values[keep]),
        None if data.times is None else data.times[keep],
        data.declared_scale,
        events=data.events and data.events.take(keep),
        catalogue=data.catalogue,
    )


def merged(old: Dataset, new: Dataset) -> Dataset:
    """Both data sets, with old ids where they were. Entries with no time count as the newest."""
    users, items = old.users.extended(new.users), old.items.extended(new.items)
    times = events = None
    if old.times is not None:
        newest = np.full(len(new), old.times.max(initial=-np.inf))
        times = np.concatenate([old.times, newest if new.times is None else new.times])
    if old.events or new.events:
        events = Events.joined([part.events or Events.single(len(part)) for part in (old, new)])
    both = from_positions(
        users,
        items,
        np.concatenate([old.rows, users.positions(new.users)[new.rows]]),
        np.concatenate([old.columns, items.positions(new.items)[new.columns]]),
        np.concatenate([old.values, new.values]),
        times,
        old.declared_scale,
        events,
    )
    return replace(both, catalogue=old.catalogue, order=None)


def from_columns(
    users: Iterable[object],
    items: Iterable[object],
    values: ArrayLike,
    times: ArrayLike | None = None,
    scale: Scale | None = None,
    events: Events | None = None,
) -> Dataset:
    """A data set from clean columns. Of a repeated pair the latest rating counts, then the last."""
    user_ids, rows = _encode(users)
    item_ids, columns = _encode(items)
    seconds = None if times is None else np.asarray(times, np.float64)
    stars = np.asarray(values, np.float64)
    return from_positions(user_ids, item_ids, rows, columns, stars, seconds, scale, events)


def from_positions(
    users: Vocabulary,
    items: Vocabulary,
    rows: Indices,
    columns: Indices,
    values: Array,
    times: Doubles | None,
    scale: Scale | None,
    events: Events | None = None,
) -> Dataset:
    """Like `from_columns`, for ids that are already positions. A pair's `events` add up."""
    pairs, order = _sorted_with_order(rows.astype(np.int64) * len(items) + columns)
    last = np.ones(len(pairs), bool)
    last[:-1] = pairs[1:] != pairs[:-1]
    latest = order
    if not last.all():
        # Only the repeats need the sort by several keys, which is many times slower.
        repeated = np.flatnonzero(~last | np.roll(~last, 1))
        tied = order[repeated]
        keys = (tied,) if times is None else (tied, times[tied])
        order[repeated] = tied[np.lexsort((*keys, ~np.isnan(values[tied]), pairs[repeated]))]
        pairs, latest = pairs[last], order[last]
    sorted_rows = pairs // max(len(items), 1)
    pairs -= sorted_rows * len(items)
    return Dataset(
        *(users, items, sorted_rows.astype(np.int32), pairs.astype(np.int32)),
        values[latest].astype(np.float64, copy=False),
        None if times is None else times[latest],
        scale,
        duplicates=len(rows) - len(latest),
        events=events and events.take(order).summed(np.flatnonzero(np.roll(last, 1))),
        order=latest if times is None else None,
    )


def _sorted_with_order(keys: Offsets) -> tuple[Offsets, Offsets]:
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys)
        return keys[order], order
    # Sorting keys that carry their own positions is about four times as quick as argsort.
    packed = keys << bits
    packed |= np.arange(len(keys))
    packed.sort()
    return packed >> bits, packed & ((1 << bits) - 1)


def _encode(names: Iterable[object]) -> tuple[Vocabulary, Indices]:
    codes, distinct = pd.factorize(names if isinstance(names, np.ndarray) else pd.Series([*names]))
    ids = Vocabulary.sorted(as_text(name) for name in distinct)
    return ids, ids.positions(distinct)[codes]


def _used(ids: Vocabulary, positions: Indices) -> tuple[Vocabulary, Indices]:
    used = np.bincount(positions, minlength=len(ids)) > 0
    return Vocabulary(ids.names[used]), (np.cumsum(used, dtype=np.int32) - 1)[positions]
