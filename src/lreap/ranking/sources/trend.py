"""What everybody takes, as a source: of all time, and with times what they will take next."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lreap.arrays import Array, Floats, Indices, Mask
from lreap.data.matrix import RatingMatrix
from lreap.kernels.candidates import first_unseen
from lreap.models.content.features import ItemFeatures
from lreap.models.implicit.trend import Trend
from lreap.models.implicit.trending import TIMELESS, Forecaster
from lreap.ranking.candidates import Candidates
from lreap.ranking.features import feature
from lreap.ranking.people import People
from lreap.ranking.source import Scores, Source, Training
from lreap.storage import StoredArrays


@dataclass(frozen=True, eq=False)
class PopularitySource(Source):
    """What was taken of all time."""

    name = "popularity"
    share = 0.1
    depth = 0.5
    personal = False
    trend: Trend
    forecaster: Forecaster

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        return cls(Trend.of(training.matrix.plain()).timeless(), Forecaster(TIMELESS, False))

    def scores(self, people: People, others: dict[str, Any]) -> "SharedScores":
        return SharedScores(self, people.histories)

    @cached_property
    def forecast(self) -> Floats:
        """Each item's share of the coming events, where the best has 1. The last is for none."""
        forecast = self.trend.forecast(self.forecaster.weights)
        return np.append(forecast / forecast.max(), 0).astype(np.float32)

    @cached_property
    def order(self) -> Indices:
        return np.argsort(-self.forecast[:-1], kind="stable").astype(np.int32)

    @cached_property
    def traits(self) -> Floats:
        """Shaped (traits, items and none)."""
        trend = self.trend
        counts = np.log(trend.decayed + 0.3)
        table = np.array([*trend.traits, *(counts[1:5] - counts[0])], np.float32)
        return np.pad(table, [(0, 0), (0, 1)])

    def with_items(self, n_items: int, features: ItemFeatures | None) -> Self:
        return replace(self, trend=self.trend.resized(n_items))

    def arrays(self) -> dict[str, Array]:
        weights, moves = self.forecaster
        return {"weights": weights, "moves": np.array([moves]), **self.trend.arrays()}

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int, features: ItemFeatures | None) -> Self:
        trend = Trend.load(stored, len(stored.take("counts", np.float64, None)))
        weights = stored.take("weights", np.float64, len(TIMELESS))
        return cls(trend, Forecaster(weights, stored.take("moves", np.bool_, 1).item()))


@dataclass(frozen=True, eq=False)
class TrendSource(PopularitySource):
    """What will be taken in the coming days."""

    name = "trend"
    share = 0.5
    depth = 0.75
    timed = True

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        forecaster = training.forecaster
        return forecaster and cls(Trend.of(training.matrix), forecaster)

    def with_events(self, later: RatingMatrix) -> Self:
        return replace(self, trend=self.trend.with_events(later))


class SharedScores(Scores):
    def __init__(self, source: PopularitySource, seen: RatingMatrix) -> None:
        self._source = source
        self._seen = seen

    def top(self, allowed: Mask, k: int) -> Indices:
        return first_unseen(self._source.order, allowed, self._seen.indptr, self._seen.indices, k)

    def of(self, items: Indices) -> Floats:
        return self._source.forecast.take(items)


@feature("popularity", width=2)
def popularity(people: People, candidates: Candidates) -> Array:
    """How many users took the item, and how far above the mean they rated it."""
    return np.asarray(candidates.sources["popularity"].traits[:2].take(candidates.items, axis=1))


@feature("trend")
def forecast(people: People, candidates: Candidates) -> Array:
    return np.asarray(np.log(candidates.score("trend") + 1e-5))


@feature("trend", width=5)
def rise(people: People, candidates: Candidates) -> Array:
    """The item's age, and the share of its users that are recent, at four half-lives."""
    return np.asarray(candidates.sources["trend"].traits[2:].take(candidates.items, axis=1))
