"""The fitted horizons, and their scores for a batch of people."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices, Mask
from lreap.data.matrix import RatingMatrix
from lreap.data.windows import times_of
from lreap.kernels.sequence import Links, lift_scores
from lreap.kernels.top_k import top_k
from lreap.models.implicit.sequence import Transitions, recency
from lreap.models.implicit.trend import HALF_LIVES, TRAITS, Trend
from lreap.models.implicit.trending import Forecaster
from lreap.ranking.horizons.weights import N_WEIGHTS, SIGNALS, Weights, item_features
from lreap.ranking.query import NEXT, SOON, Scores
from lreap.ranking.timeless import Timeless
from lreap.storage import StoredArrays, nested

# Who gets which weights. Each horizon has one case for a visit that is going on or not long over,
# and one for a history that stopped earlier. Of what followed that, today's trend says nothing.
CASES = SOON_NOW, SOON_LATER, NEXT_NOW, NEXT_THEN, NO_HISTORY = range(5)
CASE_NAMES = "soon-now", "soon-later", "next-now", "next-then"
# For each horizon, its two cases, and the age of the last event beyond which the second holds.
_CASES_OF = {SOON: (SOON_NOW, SOON_LATER, 0.0), NEXT: (NEXT_NOW, NEXT_THEN, 0.2)}
# In places back: for the last entries, for the recent ones, and for interest in the next item.
DECAYS = np.array([1.2, 5, 10], np.float32)
# What the far past keeps of its weight, for interest in the next item.
LASTING = 0.25
# Transitions are not followed from an entry that is less recent than this.
LEAST_RECENCY = 0.01
# Against the forecast, interest only orders the default list's items that have no events.
DEFAULT_GAIN = 1e-3
# A visitor's interest is scaled up to a top of 1, unless it is as faint as this.
FAINT_INTEREST = 0.05


@dataclass(frozen=True, eq=False)
class Horizons:
    """`weights` by case. In a case that has none, the times did not help, and interest is all."""

    trend: Trend
    forecaster: Forecaster
    transitions: Transitions
    weights: Mapping[int, Weights]

    @cached_property
    def rated(self) -> Mask:
        return self.trend.counts > 0

    @cached_property
    def forecast(self) -> Doubles:
        return self.trend.forecast(self.forecaster.weights)

    @cached_property
    def features(self) -> Floats:
        return item_features(self.trend, self.forecast)

    @cached_property
    def lifts_and_bases(self) -> tuple[Floats, Floats]:
        """Each shaped (`CASES`, items)."""
        lifts = np.ones((len(CASES), len(self.forecast)), np.float32)
        bases = np.zeros_like(lifts)
        for case, weights in self.weights.items():
            lifts[case], bases[case] = weights.lift_and_base(self.features)
        lifts[NO_HISTORY], bases[NO_HISTORY] = DEFAULT_GAIN, self.forecast / self.forecast.max()
        return lifts, bases * self.rated

    def of(self, histories: RatingMatrix, horizon: str, timeless: Timeless) -> "UserHorizons":
        """The scores of people with these histories."""
        return self.in_cases(
            histories, self._cases(histories, horizon), self.muted(timeless, horizon)
        )

    def muted(self, timeless: Timeless, horizon: str) -> Timeless:
        """With features that the lift does not raise.

        A rare item's lift makes up for the few ratings behind its interest. Features need none.
        """
        if not (content := timeless.interest.content):
            return timeless
        lifts = self.lifts_and_bases[0][[*_CASES_OF[horizon][:2]]].max(axis=0, initial=1)
        content = replace(content, gains=content.gains / lifts)
        return timeless.with_interest(replace(timeless.interest, content=content))

    def in_cases(
        self, histories: RatingMatrix, cases: Indices, timeless: Timeless
    ) -> "UserHorizons":
        """Like `of`, with each row's case given."""
        histories, lengths = timeless.felt(histories), histories.row_counts
        last, recent, lasting = recency(histories, DECAYS)
        # What comes after an item hardly depends on its stars, but nothing follows from a dislike.
        followed = (histories.values > 0) & (recent > LEAST_RECENCY)
        freshness = np.array([last, recent]) * followed
        gains = np.zeros((len(SIGNALS), len(cases)), np.float32)
        gains[0] = 1
        for case in (present := self.weights.keys() & cases.tolist()):
            own = cases == case
            gains = np.where(own, self.weights[case].gains_at(lengths), gains)
            if case in (NEXT_NOW, NEXT_THEN):
                kept = np.where(own.repeat(lengths), LASTING + (1 - LASTING) * lasting, 1)
                histories = replace(histories, values=histories.values * kept)
        interests, units = timeless.of(histories), np.ones(len(cases), np.float32)
        if SOON_NOW in present:
            rows = np.flatnonzero(cases == SOON_NOW).astype(np.int32)
            units[rows] = 1 / (self._top_interest(interests, histories, rows) + FAINT_INTEREST)
            gains[0] *= units
        by_entry = (gains[1:] / gains[0]).repeat(lengths, axis=1)
        weights = np.ascontiguousarray(
            (by_entry[:2] * freshness[0] + by_entry[2:] * freshness[1]).T
        )
        pulls = histories.indptr, histories.indices, weights
        people = histories, cases, interests, units, freshness, pulls, gains[0]
        return UserHorizons(self, timeless, *people)

    def _top_interest(self, interests: Scores, histories: RatingMatrix, rows: Indices) -> Array:
        """A few rare items give faint interest, which the trend would drown unless it is scaled."""
        seen = histories if len(rows) == histories.n_rows else histories.take_rows(rows)
        best = top_k(interests.of_rows(rows), self.rated, seen.indptr, seen.indices, 4)
        # Pair by pair, for the same bits in any batch.
        exact = interests.of_pairs(rows.repeat(best.shape[1]), best.ravel())
        top: Array = exact.reshape(best.shape).max(axis=1, initial=0)
        return top

    def resized(self, n_items: int) -> "Horizons":
        """With further items, which have no events."""
        trend, transitions = self.trend.resized(n_items), self.transitions.resized(n_items)
        return replace(self, trend=trend, transitions=transitions)

    def _cases(self, histories: RatingMatrix, horizon: str) -> Indices:
        now, earlier, oldest = _CASES_OF[horizon]
        cases, known = np.full(histories.n_rows, NO_HISTORY, np.int32), histories.row_counts > 0
        if len(histories):
            latest = np.maximum.reduceat(times_of(histories), histories.indptr[:-1][known])
            cases[known] = np.where(self.trend.age_at(latest) > oldest, earlier, now)
        return cases

    def arrays(self) -> dict[str, Array]:
        weights = {CASE_NAMES[case]: each.packed() for case, each in self.weights.items()}
        return {
            "forecast": self.forecaster.weights,
            "moves": np.array([self.forecaster.moves], np.uint8),
            **nested("trend", self.trend.arrays()),
            **nested("transitions", self.transitions.arrays()),
            **nested("weights", weights),
        }

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "Horizons":
        weights = stored.under("weights")
        forecast = stored.take("forecast", np.float64, len(HALF_LIVES) + len(TRAITS))
        return cls(
            Trend.load(stored.under("trend"), n_items),
            Forecaster(forecast, bool(stored.take("moves", np.uint8, 1)[0])),
            Transitions.load(stored.under("transitions"), n_items),
            {
                case: Weights.unpacked(weights.take(name, np.float64, N_WEIGHTS))
                for case, name in enumerate(CASE_NAMES)
                if name in weights
            },
        )


class UserHorizons(NamedTuple):
    """Some people's scores: lift · gain · (interest + what `pulls` give the transitions) + base.

    `histories` are as `interests` saw them, and interest times `units` is the signal that the gain
    was learnt for. `freshness`, shaped (2, entries), is each entry's strength as one of the last
    and as a recent one.
    """

    model: Horizons
    timeless: Timeless
    histories: RatingMatrix
    cases: Indices
    interests: Scores
    units: Floats
    freshness: Floats
    pulls: Links
    gains: Floats

    def of_rows(self, rows: Indices) -> Floats:
        return self.mixed(self.interests.of_rows(rows), rows)

    def mixed(self, interest: Floats, rows: Indices) -> Floats:
        """The rows' interest in every item, turned in place into their scores."""
        self.model.transitions.add_scores(self.pulls, rows, interest)
        lift_scores(interest, self.gains[rows], self.cases[rows], *self.model.lifts_and_bases)
        return interest

    def of_pairs(self, rows: Indices, items: Indices) -> Floats:
        follows = self.model.transitions.pair_scores(self.pulls, rows, items)
        own = self.factors(rows, items) * (self.interests.of_pairs(rows, items) + follows)
        base = self.model.lifts_and_bases[1][self.cases[rows], items]
        scores: Floats = (own + base) * (items != UNKNOWN)
        return scores

    def factors(self, rows: Indices, items: Indices) -> Floats:
        """Each pair's lift times its gain."""
        factors: Floats = self.model.lifts_and_bases[0][self.cases[rows], items] * self.gains[rows]
        return factors
