"""How many users have taken each item lately, and a forecast from that of how many will.

Time is measured in events: an event's age is the share of the log that came after it. So any unit
of time will do, a quiet week forgets nothing, and a clock that is years ahead moves nothing.

A user counts once for an item, and one user is no trend: an item's latest user is left out of its
decayed counts until another follows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Indices, Mask
from lreap.data.matrix import RatingMatrix, times_of
from lreap.errors import ModelFileError
from lreap.storage import StoredArrays
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.partitions import Partitions
from lreap.training.shards import add_up

# As shares of the log. The first count never decays.
HALF_LIVES = np.array([np.inf, 1 / 4, 1 / 16, 1 / 64, 1 / 256, 1 / 1024])
# In events. Over fewer, a couple of users would make a hit.
SHORTEST_HALF_LIFE = 200
# What `Trend.traits` says of an item, besides its decayed counts.
TRAITS = ("log count", "quality", "log age")
# An item's mean rating is pulled towards everyone's by this many pseudo-counts.
PRIOR_RATINGS = 5
# The age that a brand-new item is taken to have. With less, its first event would make it a hit.
LEAST_AGE = 0.03
# How many quantiles of the times are kept, to tell the age of any other.
MARKS = 1024


@dataclass(frozen=True, eq=False)
class Trend:
    """A log, summed up for each item.

    `decayed` is shaped (half-lives, items), and counts an event by the square of its stars over
    `unit`, so that one of them is 1 on average. `ages` are those of the items' first events, and
    `usual` is how many items an ordinary user has.
    """

    decayed: Doubles
    counts: Doubles
    quality: Doubles
    ages: Doubles
    marks: Doubles
    unit: float
    usual: float

    @classmethod
    def of(cls, matrix: PartitionedMatrix) -> "Trend":
        """A partition is a random share of the users, so its own events tell an event's age."""
        places = Partitions(range(len(matrix.parts)))
        owners = matrix.parts.total(_latest, places, add=_latest_of_all).partitions
        own = places, matrix.shares, owners, matrix.mean, len(matrix)
        sums = matrix.parts.total(_sums, *own, add=_add_sums)
        unit = float(sums.decayed[0].sum()) / len(matrix)
        counts = matrix.column_counts.astype(np.float64)
        quality = sums.surplus / (counts + PRIOR_RATINGS)
        marks = np.append(np.minimum(sums.marks[:-1], matrix.newest), matrix.newest)
        return cls(sums.decayed / unit, counts, quality, sums.ages, marks, unit, sums.usual)

    def timeless(self) -> "Trend":
        """As if nothing decayed."""
        return replace(self, decayed=self.decayed[[0] * len(HALF_LIVES)])

    def age_at(self, times: Array) -> Doubles:
        """The share of the log that is later than each time."""
        return 1 - self.marks.searchsorted(times, side="right") / MARKS

    def with_events(self, later: RatingMatrix) -> "Trend":
        """The trend after all that has come since it was made, with a row for each user.

        Whatever a user sends weighs no more in all than an ordinary user's history.
        """
        later = later.positive()
        trend = self.resized(max(later.n_columns, len(self.counts)))
        size, total = len(trend.counts), self.counts.sum()
        order = np.lexsort((later.values, later.indices, times_of(later)))
        items, times = later.indices[order], times_of(later)[order]
        weights = np.minimum(self.usual / later.row_counts[later.rows()[order]], 1)
        weights = _seconded(items, weights, size)
        # Not the last mark, which one row with a wrong date can put years ahead.
        ticks = weights * (times >= self.marks[-2])
        elapsed = ticks.sum() / total
        ages = self.age_at(times) + _later(times, ticks) / total
        worth = weights * np.square(later.values[order], dtype=np.float64) / self.unit
        decayed = trend.decayed * 0.5 ** (elapsed / _half_lives(total)[:, None])
        decayed += _decayed(items, worth, ages, total, size)
        firsts = np.where(trend.counts > 0, trend.ages + elapsed, 0)
        np.maximum.at(firsts, items, ages * (weights > 0))
        counts = trend.counts + np.bincount(items, weights, size)
        return replace(trend, decayed=decayed, counts=counts, ages=firsts)

    def resized(self, n_items: int) -> "Trend":
        """With further items, which have no events."""
        more = 0, n_items - len(self.counts)
        counts, quality, ages = np.pad([self.counts, self.quality, self.ages], [(0, 0), more])
        decayed = np.pad(self.decayed, [(0, 0), more])
        return replace(self, decayed=decayed, counts=counts, quality=quality, ages=ages)

    @cached_property
    def shares(self) -> Doubles:
        """Each item's share of the decayed counts, shaped (half-lives, items)."""
        shares: Doubles = self.decayed / np.maximum(self.decayed.sum(axis=1, keepdims=True), 1e-300)
        return shares

    @cached_property
    def traits(self) -> Doubles:
        """Shaped (`TRAITS`, items)."""
        return np.array([np.log1p(self.counts), self.quality, np.log(self.ages + LEAST_AGE)])

    def forecast(self, weights: Doubles) -> Doubles:
        """Each item's share of the coming events: a mix of its `shares`, times exp(its `traits`).

        `weights` has the log of a weight for each half-life, and then a weight for each trait.
        """
        by_life, by_trait = np.split(weights, [len(HALF_LIVES)])
        forecast = weighted_sum(bounded_exp(by_life), self.shares)
        forecast *= bounded_exp(weighted_sum(by_trait, self.traits))
        forecast /= max(forecast.sum(), 1e-300)
        return forecast

    def arrays(self) -> dict[str, Array]:
        by_item = {"counts": self.counts, "quality": self.quality, "ages": self.ages}
        units = np.array([self.unit, self.usual])
        # Where nothing decays, one row says it all.
        decayed = self.decayed[:1] if (self.decayed == self.decayed[0]).all() else self.decayed
        return {"decayed": decayed, "marks": self.marks, "units": units, **by_item}

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "Trend":
        decayed = stored.take("decayed", np.float64, None, n_items)
        decayed = np.array(np.broadcast_to(decayed, (len(HALF_LIVES), n_items)))
        counts, quality, ages = (
            stored.take(name, np.float64, n_items) for name in ("counts", "quality", "ages")
        )
        marks = stored.take("marks", np.float64, MARKS)
        units = stored.take("units", np.float64, 2).tolist()
        if min(decayed.min(), counts.min(), ages.min()) < 0 or min(*units, counts.sum()) <= 0:
            raise ModelFileError("its trend has a count or an age that is out of range")
        return cls(decayed, counts, quality, ages, marks, *units)


class _Latest(NamedTuple):
    """The time of each item's last event, and the partition that has it."""

    times: Doubles
    partitions: Array


def _latest(matrix: RatingMatrix, place: int) -> _Latest:
    times = np.full(matrix.n_columns, -np.inf)
    np.maximum.at(times, matrix.indices, times_of(matrix))
    return _Latest(times, np.full(len(times), place))


def _latest_of_all(parts: Sequence[_Latest]) -> _Latest:
    times, partitions = map(np.array, zip(*parts, strict=True))
    best = times.argmax(axis=0), np.arange(times.shape[1])
    return _Latest(times[best], partitions[best])


class _Sums(NamedTuple):
    """A partition's part of a `Trend`. The `marks` and `usual` are times its share of the log."""

    decayed: Doubles
    surplus: Doubles
    marks: Doubles
    usual: float
    ages: Doubles


def _sums(
    matrix: RatingMatrix, place: int, share: float, owners: Array, mean: float, total: int
) -> _Sums:
    size = matrix.n_columns
    order = np.argsort(times_of(matrix), kind="stable")
    items = matrix.indices[order]
    times = times_of(matrix)[order]
    stars = matrix.values[order]
    worth = np.square(stars, dtype=np.float64)
    followed = _followed(items, size) | (owners != place)[items]
    ages = _later(times, followed) / max(followed.sum(), 1)
    decayed = _decayed(items, worth * followed, ages, total, size)
    decayed[0] = np.bincount(items, worth, size)
    firsts = np.zeros(size)
    np.maximum.at(firsts, items, ages)
    surplus = np.bincount(items, stars - np.float64(mean), size).astype(np.float64)
    marks = times[np.ceil(np.arange(1, MARKS + 1) * len(times) / MARKS).astype(int) - 1]
    usual = float(np.median(matrix.row_counts[matrix.row_counts > 0]))
    return _Sums(decayed, surplus, share * marks, share * usual, firsts)


def _add_sums(parts: Sequence[_Sums]) -> _Sums:
    decayed, surplus, marks, usual, ages = zip(*parts, strict=True)
    return _Sums(add_up(decayed), add_up(surplus), add_up(marks), sum(usual), np.max(ages, axis=0))


def _followed(items: Indices, size: int) -> Mask:
    """Of events in the order of time, those that are not their item's last."""
    lasts = np.zeros(size, np.int64)
    np.maximum.at(lasts, items, np.arange(len(items)))
    return np.asarray(lasts[items] != np.arange(len(items)))


def _seconded(items: Indices, weights: Doubles, size: int) -> Doubles:
    """The weights of events in the order of time, less one user's worth of each item's last.

    Leaving out just the last event would let a light one bring in the heavy one before it.
    """
    heaviest = np.zeros(size)
    np.maximum.at(heaviest, items, weights)
    order = np.argsort(items, kind="stable")
    running = np.cumsum(weights[order])
    ends = np.cumsum(np.bincount(items, minlength=size)) - 1
    later = np.empty(len(items))
    later[order] = running[ends[items[order]]] - running
    return np.asarray(np.clip(later + (weights - heaviest[items]), 0, weights))


def _later(times: Doubles, weights: Array) -> Doubles:
    """The weight of the events after each of some ascending times. Those of one time count half."""
    opens = np.diff(times, prepend=-np.inf) > 0
    moments = np.cumsum(opens) - 1
    ties = np.bincount(moments, weights)
    later: Doubles = np.maximum(ties.sum() - np.cumsum(ties) + ties / 2, 0)[moments]
    return later


def _half_lives(total: float) -> Doubles:
    return np.asarray(np.maximum(HALF_LIVES, SHORTEST_HALF_LIFE / total))


def _decayed(items: Indices, worth: Doubles, ages: Doubles, total: float, size: int) -> Doubles:
    decays = (np.exp2(np.maximum(-ages / life, -60)) for life in _half_lives(total))
    return np.array([np.bincount(items, worth * decay, size) for decay in decays], np.float64)


def weighted_sum(weights: Array, rows: Array) -> Array:
    """`weights @ rows`, without BLAS, whose bits depend on its number of threads."""
    total: Array = np.einsum("k,k...->...", weights, rows)
    return total


def bounded_exp(powers: Array) -> Array:
    """Products of a few of these stay within single precision."""
    values: Array = np.exp(np.clip(powers, -20, 20))
    return values
