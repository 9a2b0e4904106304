"""Interest with no regard to time, in which low ratings push similar items away."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.dislikes import interpolated, shortfalls
from lreap.models.implicit.base import popularity
from lreap.ranking.interest.model import Interest
from lreap.ranking.query import Scores

NEUTRAL = 3.0
# What these numbers of stars count as. From `NEUTRAL` up, a rating counts as it is.
STARS = np.array([1, 1.5, 2, NEUTRAL, 5])
DISLIKES = np.array([-1, -0.5, 1, NEUTRAL, 5])


def dislikes_in(matrix: RatingMatrix) -> Doubles | None:
    """`DISLIKES`, if low ratings are the exception. Most play counts are low, and no dislike."""
    stars = matrix.values if matrix.starred is None else matrix.values[matrix.starred]
    return DISLIKES if len(stars) and np.median(stars) > 2 else None


@dataclass(frozen=True, eq=False)
class Timeless:
    """An interest model, the matrix that it learnt from, and what `STARS` count as, if not that."""

    interest: Interest
    matrix: RatingMatrix
    dislikes: Doubles | None

    def with_interest(self, interest: Interest) -> "Timeless":
        changed = replace(self, interest=interest)
        vars(changed)["_popularity"] = self._popularity
        return changed

    def felt(self, histories: RatingMatrix) -> RatingMatrix:
        """Histories as the signals take them, in which a dislike is negative."""
        if self.dislikes is None:
            return histories
        felt = interpolated(histories.values, STARS, self.dislikes)
        if histories.starred is not None:
            felt = np.where(histories.starred, felt, histories.values)
        return histories.with_values(felt)

    def of(self, felt: RatingMatrix) -> Scores:
        """Dislikes say what to leave out, so someone who has little else gets what is popular."""
        interests = self.interest.of(felt)
        weights = shortfalls(felt.indptr, felt.values, NEUTRAL)
        if np.count_nonzero(weights):
            return _WithPopularity(interests, weights, self._popularity)
        return interests

    @cached_property
    def _popularity(self) -> Floats:
        stars = popularity(self.matrix)
        shares: Floats = stars / stars.max()
        return shares


class _WithPopularity(NamedTuple):
    """Interests, plus each row's `weights` times the items' `popularity`."""

    interests: Scores
    weights: Floats
    popularity: Floats

    def of_rows(self, rows: Indices) -> Floats:
        scores = self.interests.of_rows(rows)
        some = self.weights[rows].nonzero()[0]
        scores[some] += self.weights[rows[some], None] * self.popularity
        return scores

    def of_pairs(self, rows: Indices, items: Indices) -> Array:
        popularity = self.weights[rows] * self.popularity[items] * (items != UNKNOWN)
        scores: Array = self.interests.of_pairs(rows, items) + popularity
        return scores
