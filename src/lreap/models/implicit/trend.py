"""How much each item has been taken lately, and a forecast from that of how much it will be.

Time is measured in events: an event's age is the share of the log that came after it. So any unit
of time will do, a quiet week forgets nothing, and a clock that is years ahead moves nothing.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.windows import times_of
from lreap.errors import ModelFileError
from lreap.storage import StoredArrays

# As shares of the log. The first count never fades.
HALF_LIVES = np.array([np.inf, 1 / 4, 1 / 16, 1 / 64, 1 / 256, 1 / 1024])
# What `Trend.traits` says of an item, besides its faded counts.
TRAITS = ("log count", "quality", "log age")
# An item's mean rating is pulled towards everyone's by this many imagined ratings.
PRIOR_RATINGS = 5
# The age that a brand-new item is taken to have. With less, its first event would make it a hit.
LEAST_AGE = 0.03
# How many quantiles of the times are kept, to tell the age of any other.
MARKS = 1024


@dataclass(frozen=True, eq=False)
class Trend:
    """A log, summed up for each item.

    `faded` is shaped (half-lives, items), and counts an event by the square of its stars over
    `unit`, so that one of them is 1 on average. `ages` are those of the items' first events.
    """

    faded: Doubles
    counts: Doubles
    quality: Doubles
    ages: Doubles
    marks: Doubles
    unit: float

    @classmethod
    def of(cls, matrix: RatingMatrix) -> "Trend":
        items, size, times = matrix.indices, matrix.n_columns, times_of(matrix)
        moments, moment_of, ties = np.unique(times, return_inverse=True, return_counts=True)
        passed = np.cumsum(ties)
        moment_ages = 1 - (passed - ties / 2) / len(matrix)
        worth = np.square(matrix.values, dtype=np.float64)
        unit = float(worth.mean())
        faded = [
            np.bincount(items, worth * (0.5 ** (moment_ages / half_life))[moment_of], size) / unit
            for half_life in HALF_LIVES
        ]
        ages = np.zeros(size)
        np.maximum.at(ages, items, moment_ages[moment_of])
        counts = matrix.column_counts.astype(np.float64)
        surplus = np.bincount(items, matrix.values - matrix.values.mean(dtype=np.float64), size)
        marks = moments[np.searchsorted(passed, np.arange(1, MARKS + 1) * len(matrix) / MARKS)]
        return cls(np.array(faded), counts, surplus / (counts + PRIOR_RATINGS), ages, marks, unit)

    def age_at(self, times: Array) -> Doubles:
        """The share of the log that is later than each time."""
        return 1 - np.searchsorted(self.marks, times, side="right") / MARKS

    def with_events(self, items: Indices, times: Doubles, stars: Floats) -> "Trend":
        """The trend after some more events. Those past the log's end follow it in their order."""
        size, total = len(self.counts), self.counts.sum()
        later = np.sort(times[times >= self.marks[-1]])
        elapsed = len(later) / total
        ages = self.age_at(times) + (len(later) - np.searchsorted(later, times, "right")) / total
        worth = np.square(stars, dtype=np.float64) / self.unit
        faded = self.faded * 0.5 ** (elapsed / HALF_LIVES[:, None])
        faded += [np.bincount(items, worth * 0.5 ** (ages / life), size) for life in HALF_LIVES]
        firsts = np.where(self.counts > 0, self.ages + elapsed, 0)
        np.maximum.at(firsts, items, ages)
        counts = self.counts + np.bincount(items, minlength=size)
        return replace(self, faded=faded, counts=counts, ages=firsts)

    def resized(self, n_items: int) -> "Trend":
        """With further items, which have no events."""
        more = 0, n_items - len(self.counts)
        counts, quality, ages = np.pad([self.counts, self.quality, self.ages], [(0, 0), more])
        faded = np.pad(self.faded, [(0, 0), more])
        return replace(self, faded=faded, counts=counts, quality=quality, ages=ages)

    @cached_property
    def shares(self) -> Doubles:
        """Each item's share of the faded counts, shaped (half-lives, items)."""
        shares: Doubles = self.faded / np.maximum(self.faded.sum(axis=1, keepdims=True), 1e-300)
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
        return {"faded": self.faded, "marks": self.marks, "unit": np.array([self.unit]), **by_item}

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "Trend":
        faded = stored.take("faded", np.float64, len(HALF_LIVES), n_items)
        counts, quality, ages = (
            stored.take(name, np.float64, n_items) for name in ("counts", "quality", "ages")
        )
        marks, unit = stored.take("marks", np.float64, MARKS), stored.take("unit", np.float64, 1)
        if min(faded.min(), counts.min(), ages.min()) < 0 or min(unit[0], counts.sum()) <= 0:
            raise ModelFileError("its trend has a count or an age that is out of range")
        return cls(faded, counts, quality, ages, marks, unit.item())


def weighted_sum(weights: Array, rows: Array) -> Array:
    """`weights @ rows`, without BLAS, whose bits depend on its number of threads."""
    total: Array = np.einsum("k,k...->...", weights, rows)
    return total


def bounded_exp(powers: Array) -> Array:
    """Products of a few of these stay within single precision."""
    values: Array = np.exp(np.clip(powers, -20, 20))
    return values
