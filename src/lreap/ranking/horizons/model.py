"""The fitted horizons, and their scores for a batch of people."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.windows import times_of
from lreap.kernels.sequence import mix_signals
from lreap.models.implicit.sequence import Transitions, recency
from lreap.models.implicit.trend import HALF_LIVES, TRAITS, Trend
from lreap.ranking.horizons.weights import N_WEIGHTS, SIGNALS, Weights, item_features
from lreap.ranking.query import NEXT, SOON, Scores
from lreap.ranking.timeless import Timeless
from lreap.storage import StoredArrays, nested

# Who gets which weights. `resumed` is the next item of a history that stopped long ago, of which
# today's trend says nothing, and `default` is for someone with no history.
RESUMED, DEFAULT = "resumed", "default"
CASES = SOON, NEXT, RESUMED, DEFAULT
# "Long ago" is before this last share of the log.
LONG_AGO = 0.2
# In places back: for the last entries, for the recent ones, and for interest in the next item.
DECAYS = np.array([1.2, 5, 10], np.float32)
# What the far past keeps of its weight, for interest in the next item.
LASTING = 0.25
# Transitions are not followed from an entry that is less recent than this.
LEAST_RECENCY = 0.01
# Against the forecast, interest only orders the default list's items that have no events.
DEFAULT_GAIN = 1e-3


@dataclass(frozen=True, eq=False)
class Horizons:
    """`weights` by case. In a case that has none, the times did not help, and interest is all."""

    trend: Trend
    forecast_weights: Doubles
    transitions: Transitions
    weights: Mapping[str, Weights]

    @cached_property
    def forecast(self) -> Doubles:
        return self.trend.forecast(self.forecast_weights)

    @cached_property
    def features(self) -> Floats:
        return item_features(self.trend, self.forecast)

    @cached_property
    def lifts_and_bases(self) -> tuple[Floats, Floats]:
        """Each shaped (`CASES`, items)."""
        lifts = np.ones((len(CASES), len(self.forecast)), np.float32)
        bases = np.zeros_like(lifts)
        for case, weights in self.weights.items():
            at = CASES.index(case)
            lifts[at], bases[at] = weights.lift_and_base(self.features)
        lifts[-1], bases[-1] = DEFAULT_GAIN, self.forecast / self.forecast.max()
        return lifts, bases * (self.trend.counts > 0)

    def of(self, histories: RatingMatrix, horizon: str, timeless: Timeless) -> "UserHorizons":
        """The scores of people with these histories."""
        histories = timeless.felt(histories)
        cases, lengths = self._cases(histories, horizon), histories.row_counts
        gains = np.zeros((len(SIGNALS), len(cases)), np.float32)
        gains[0] = 1
        for case in (NEXT, RESUMED) if horizon == NEXT else (SOON,):
            if case in self.weights:
                own = cases == CASES.index(case)
                gains = np.where(own, self.weights[case].gains_at(lengths), gains)
        last, recent, lasting = recency(histories, DECAYS)
        freshness = np.array([last, recent]) * (histories.values / 5 * (recent > LEAST_RECENCY))
        by_entry = gains.repeat(lengths, axis=1)
        pulls = np.ascontiguousarray((by_entry[1:3] * freshness[0] + by_entry[3:] * freshness[1]).T)
        if horizon == NEXT and NEXT in self.weights:
            values = histories.values * (LASTING + (1 - LASTING) * lasting)
            histories = replace(histories, values=values)
        sequence = self.transitions.follow(histories, pulls)
        return UserHorizons(
            self, histories, timeless.of(histories), gains[0], freshness, pulls, sequence, cases
        )

    def resized(self, n_items: int) -> "Horizons":
        """With further items, which have no events."""
        trend, transitions = self.trend.resized(n_items), self.transitions.resized(n_items)
        return replace(self, trend=trend, transitions=transitions)

    def _cases(self, histories: RatingMatrix, horizon: str) -> Indices:
        cases = np.full(histories.n_rows, CASES.index(DEFAULT), np.int32)
        known = histories.row_counts > 0
        cases[known] = CASES.index(horizon)
        if horizon == NEXT and len(histories):
            latest = np.maximum.reduceat(times_of(histories), histories.indptr[:-1][known])
            cases[known.nonzero()[0][self.trend.age_at(latest) > LONG_AGO]] = CASES.index(RESUMED)
        return cases

    def arrays(self) -> dict[str, Array]:
        return {
            "forecast": self.forecast_weights,
            **nested("trend", self.trend.arrays()),
            **nested("transitions", self.transitions.arrays()),
            **nested("weights", {case: each.packed() for case, each in self.weights.items()}),
        }

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "Horizons":
        weights = stored.under("weights")
        return cls(
            Trend.load(stored.under("trend"), n_items),
            stored.take("forecast", np.float64, len(HALF_LIVES) + len(TRAITS)),
            Transitions.load(stored.under("transitions"), n_items),
            {
                case: Weights.unpacked(weights.take(case, np.float64, N_WEIGHTS))
                for case in (SOON, NEXT, RESUMED)
                if case in weights
            },
        )


class UserHorizons(NamedTuple):
    """Some people's side of the horizons.

    `histories` are as `interests` saw them. `freshness`, shaped (2, entries), is each entry's
    strength as one of the last and as a recent one, and `pulls` is what that gives the transitions.
    """

    model: Horizons
    histories: RatingMatrix
    interests: Scores
    gains: Floats
    freshness: Floats
    pulls: Floats
    sequence: Floats
    cases: Indices

    def of_rows(self, rows: Indices) -> Floats:
        return self.mixed(self.interests.of_rows(rows), rows)

    def mixed(self, interest: Floats, rows: Indices) -> Floats:
        """The rows' interest in every item, turned in place into their scores."""
        by_item = self.model.lifts_and_bases
        mix_signals(interest, rows, self.gains, self.sequence, self.cases, *by_item)
        return interest

    def of_pairs(self, rows: Indices, items: Indices) -> Floats:
        own = self.gains[rows] * self.interests.of_pairs(rows, items) + self.sequence[rows, items]
        base = self.model.lifts_and_bases[1][self.cases[rows], items]
        scores: Floats = (self.lifts(rows, items) * own + base) * (items != UNKNOWN)
        return scores

    def lifts(self, rows: Indices, items: Indices) -> Floats:
        lifts: Floats = self.model.lifts_and_bases[0][self.cases[rows], items]
        return lifts
