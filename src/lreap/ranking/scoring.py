"""A list's scores: interest times taste."""

from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Floats, Indices, Mask
from lreap.kernels.blend import LEAST_INTEREST, WORST_ODDS, best_blends, blend_scores
from lreap.ranking.calibration import Calibration
from lreap.ranking.query import EVER, Lists, QueryBatch, Scores
from lreap.ranking.ranker import Ranker
from lreap.ranking.taste import UserTastes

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
        self._offsets, self._slope = calibration.log_odds(tastes.raters)
        self._tastes: Scores = tastes
        if affinities:
            star = AFFINITY_WEIGHT / (calibration.slope * calibration.trust)
            self._tastes = WeightedSum(tastes, affinities, star)

    def of_pairs(self, rows: Indices, items: Indices) -> Array:
        parts = self.interests.of_pairs(rows, items), self._tastes.of_pairs(rows, items)
        return blend_scores(rows, *parts, self._offsets, self._slope, self.love)

    def of_rows(self, rows: Indices) -> Floats:
        offsets = self._offsets[rows, None].astype(np.float32)
        log_odds = np.minimum(offsets - self._slope * self._tastes.of_rows(rows), WORST_ODDS)
        interest = np.maximum(self.interests.of_rows(rows), LEAST_INTEREST)
        scores: Array = interest ** (1 - self.love) * (1 + np.exp(log_odds)) ** -self.love
        return scores

    def best_of(self, rows: Indices, candidates: Indices, n: int) -> tuple[Lists, Mask]:
        """The rows' lists, and those that an item of less interest than the last might enter."""
        pairs = rows.repeat(candidates.shape[1]), candidates.ravel()
        interests, tastes = self.interests.of_pairs(*pairs), self._tastes.of_pairs(*pairs)
        lists = Lists(np.empty((len(rows), n), np.int32), np.empty((len(rows), n)))
        liking = self._offsets.take(rows), self._slope, self.love
        return lists, best_blends(candidates, interests, tastes, *liking, *lists)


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
