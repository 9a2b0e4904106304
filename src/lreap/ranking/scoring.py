"""A list's scores: interest times taste."""

from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Indices
from lreap.ranking.calibration import Calibration
from lreap.ranking.query import EVER, QueryBatch, Scores
from lreap.ranking.ranker import Ranker
from lreap.ranking.taste import UserTastes

# Below this, interest is noise about zero, and taste alone orders the items.
LEAST_INTEREST = 1e-6
# What a star of affinity counts as. Interest has some of taste in it already, and none of this.
AFFINITY_WEIGHT = 1.5


class WeightedSum(NamedTuple):
    first: Scores
    second: Scores
    weight: float

    def of_rows(self, rows: Indices) -> Floats:
        return self.first.of_rows(rows) + np.float32(self.weight) * self.second.of_rows(rows)

    def of_pairs(self, rows: Indices, items: Indices) -> Array:
        return self.first.of_pairs(rows, items) + self.weight * self.second.of_pairs(rows, items)


class Blend:
    """interest^(1 - love) · liking^love, where liking is at most 1."""

    def __init__(
        self,
        interests: Scores,
        tastes: UserTastes,
        calibration: Calibration,
        love: float,
        affinities: Scores | None = None,
    ) -> None:
        self.interests, self.love = interests, love
        self._calibration, self._offsets = calibration, calibration.offsets(tastes.raters)
        self._tastes: Scores = tastes
        if affinities:
            star = AFFINITY_WEIGHT / (calibration.slope * calibration.trust)
            self._tastes = WeightedSum(tastes, affinities, star)

    def of_pairs(self, rows: Indices, items: Indices) -> Array:
        return self.with_bounds(rows, items)[0]

    def of_rows(self, rows: Indices) -> Floats:
        offsets = self._offsets[rows, None].astype(np.float32)
        liking = self._calibration.liking(self._tastes.of_rows(rows), offsets)
        interest = np.maximum(self.interests.of_rows(rows), LEAST_INTEREST)
        scores: Array = interest ** (1 - self.love) * liking**self.love
        return scores

    def with_bounds(self, rows: Indices, items: Indices) -> tuple[Doubles, Doubles]:
        """The pairs' scores, and what those would be if the users were sure to like the items."""
        interest = self.interests.of_pairs(rows, items)
        bounds = np.maximum(interest, LEAST_INTEREST, dtype=np.float64) ** (1 - self.love)
        liking = self._calibration.liking(self._tastes.of_pairs(rows, items), self._offsets[rows])
        return bounds * liking**self.love, bounds


def list_scores(
    ranker: Ranker, people: QueryBatch, love: float, horizon: str = EVER, pruned: bool = False
) -> Scores:
    taste = ranker.taste
    if taste and (love == 1 or not ranker.interest):
        return taste.of(people)
    interests = ranker.interests(people.histories, horizon, pruned)
    if taste and taste.calibration:
        affinities = ranker.affinity.of(people.histories) if ranker.affinity else None
        return Blend(interests, taste.of(people), taste.calibration, love, affinities)
    return interests
