"""A list's scores: interest times taste."""

import numpy as np

from lreap.arrays import Array, Floats, Indices
from lreap.ranking.calibration import Calibration
from lreap.ranking.query import EVER, QueryBatch, Scores
from lreap.ranking.ranker import Ranker
from lreap.ranking.taste import UserTastes

# Below this, interest is noise about zero, and taste alone orders the items.
LEAST_INTEREST = 1e-6


class Blend:
    """interest^(1 - love) · liking^love, where liking is at most 1."""

    def __init__(
        self, interests: Scores, tastes: UserTastes, calibration: Calibration, love: float
    ) -> None:
        self.interests, self.tastes, self.love = interests, tastes, love
        self._calibration, self._offsets = calibration, calibration.offsets(tastes.raters)

    def of_pairs(self, rows: Indices, items: Indices) -> Array:
        liking = self._calibration.liking(self.tastes.of_pairs(rows, items), self._offsets[rows])
        return self.upper_bound(rows, items) * liking**self.love

    def of_rows(self, rows: Indices) -> Floats:
        offsets = self._offsets[rows, None].astype(np.float32)
        liking = self._calibration.liking(self.tastes.of_rows(rows), offsets)
        interest = np.maximum(self.interests.of_rows(rows), LEAST_INTEREST)
        scores: Array = interest ** (1 - self.love) * liking**self.love
        return scores

    def upper_bound(self, rows: Indices, items: Indices) -> Array:
        """The scores that the pairs would have if the users were sure to like the items."""
        interest = self.interests.of_pairs(rows, items)
        bound: Array = np.maximum(interest, LEAST_INTEREST, dtype=np.float64) ** (1 - self.love)
        return bound


def list_scores(ranker: Ranker, people: QueryBatch, love: float, horizon: str = EVER) -> Scores:
    taste = ranker.taste
    if taste and (love == 1 or not ranker.interest):
        return taste.of(people)
    interests = ranker.interests(people.histories, horizon)
    if taste and taste.calibration:
        return Blend(interests, taste.of(people), taste.calibration, love)
    return interests
