"""A user's own most taken items first, and then everybody's."""

from dataclasses import dataclass

import numpy as np

from lreap.arrays import Array, Floats
from lreap.data.matrix import RatingMatrix
from lreap.data.sessions import visit_counts
from lreap.data.views import NEUTRAL
from lreap.models.implicit.base import ImplicitAlgorithm, ItemModel
from lreap.storage import StoredArrays
from lreap.training.trainer import Run


@dataclass(frozen=True, kw_only=True)
class PersonalPopularity(ImplicitAlgorithm):
    """A user's own items, by the number of visits that held them, and then the best sellers."""

    name = "personal-popularity"

    def learn(self, matrix: RatingMatrix, run: Run) -> ItemModel:
        return OwnCounts(standings(matrix))

    def restore(self, stored: StoredArrays, n_items: int) -> ItemModel:
        return OwnCounts(stored.take("standings", np.float32, n_items))


@dataclass(frozen=True, eq=False)
class OwnCounts(ItemModel):
    """The `standings` lie between 0 and 1, so they only break ties between counts."""

    standings: Floats

    def scores(self, histories: RatingMatrix) -> Floats:
        scores = np.tile(self.standings, (histories.n_rows, 1))
        own = liked(histories)
        scores[own.rows(), own.indices] += visit_counts(own)
        return scores

    def default_scores(self, matrix: RatingMatrix) -> Floats:
        return self.standings

    def arrays(self) -> dict[str, Array]:
        return {"standings": self.standings}


def standings(matrix: RatingMatrix) -> Floats:
    """Each item's rank by its number of users, so that no one user makes a best seller."""
    distinct, ranks = np.unique(matrix.column_counts, return_inverse=True)
    return ((ranks + 1) / (len(distinct) + 1)).astype(np.float32)


def liked(matrix: RatingMatrix) -> RatingMatrix:
    """Without dislikes and low ratings."""
    starred = True if matrix.starred is None else matrix.starred
    return matrix.select(np.where(starred, matrix.values >= NEUTRAL, matrix.values > 0))
