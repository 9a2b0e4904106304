"""Local collaborative ranking (Lee, Bengio, Kim, Lebanon and Singer 2014)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lreap.arrays import Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.least_squares import score_factor_pairs
from lreap.kernels.simd import padded
from lreap.kernels.sparse import pair_dots
from lreap.models.anchors import KERNELS, Anchors
from lreap.models.defaults import filled
from lreap.models.explicit.pairwise import (
    Mixture,
    PairwiseAlgorithm,
    PairwiseTrainer,
    default_penalty,
    descend_users,
    pairwise_memory,
)
from lreap.models.factors import stored_factors
from lreap.storage import StoredArrays, nested
from lreap.training.scorer import Scorer
from lreap.training.settings import setting
from lreap.training.threads import Threads
from lreap.training.trainer import Run, Trainer


@dataclass(frozen=True, kw_only=True)
class LCR(PairwiseAlgorithm):
    """RSVD in many local models, joined by LREAP's neighbourhood weights and trained together."""

    name = "lcr"

    anchors: int = setting(int, 16, "Local models (q).", bounds=(1, 1_024))
    rank: int = setting(int, 2, "Factors in each local model.", bounds=(1, 128), search=(1, 6))
    kernel: str = setting(str, "gaussian", "How weight falls with distance.", choices=KERNELS)
    width: float = setting(
        float, 1.0, "The kernel's bandwidth (h).", bounds=(0.01, 100), search=(0.4, 4.0)
    )

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        return filled(self, penalty=default_penalty(matrix))

    def memory(self, matrix: RatingMatrix) -> int:
        return pairwise_memory(matrix, self.anchors * (self.rank + 1))

    def mixture(self, user_closeness: Floats, anchors: Anchors) -> Mixture:
        return Mixture(user_closeness[:, : self.anchors], anchors.item_closeness[:, : self.anchors])

    def scorer(
        self, anchors: Anchors, items: Floats, histories: RatingMatrix, threads: Threads
    ) -> "LCRScorer":
        """A scorer whose users are solved from `histories`."""
        closeness = anchors.user_closeness(histories)
        users = descend_users(self, histories, self.mixture(closeness, anchors), items, threads)
        return LCRScorer(self, anchors, closeness, users, items)

    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        anchors = Anchors.draw(matrix, self.anchors, self.kernel, self.width, run.random(2))
        return PairwiseTrainer(
            *(self, matrix, run, self.rank),
            self.mixture(anchors.user_closeness(matrix), anchors),
            lambda items: self.scorer(anchors, items, matrix, run.threads),
        )

    def load_scorer(self, stored: StoredArrays, matrix: RatingMatrix) -> Scorer:
        anchors = Anchors.load(
            stored.under("anchors"), matrix.n_columns, self.anchors, self.kernel, self.width
        )
        closeness = stored.take("closeness", np.float32, matrix.n_rows + 1, padded(self.anchors))
        factors = stored_factors(stored, matrix, self.anchors * self.rank + 1)
        return LCRScorer(self, anchors, closeness, *factors)


@dataclass(frozen=True, eq=False)
class LCRScorer(Scorer):
    """The weights are separable, so a score is one dot product over another, plus an offset."""

    algorithm: LCR
    anchors: Anchors
    closeness: Floats
    users: Floats
    items: Floats

    def _weighted(self, factors: Floats, closeness: Floats) -> Floats:
        """Each local model's factors times its closeness, and no offset."""
        scale = np.tile(closeness[:, : self.algorithm.anchors], self.algorithm.rank)
        return factors * np.pad(scale, [(0, 0), (0, 1)])

    @cached_property
    def _user_table(self) -> Floats:
        return self._weighted(self.users, self.closeness)

    @cached_property
    def _item_table(self) -> Floats:
        return self._weighted(self.items, self.anchors.item_closeness)

    def score_pairs(self, users: Indices, items: Indices) -> Floats:
        scores = score_factor_pairs(self._user_table, self._item_table, users, items)
        scores /= pair_dots(self.closeness, users, self.anchors.item_closeness, items)
        scores += self.items[items, -1]
        return scores

    def score_users(self, users: Indices) -> Floats:
        scores: Floats = self._user_table[users] @ self._item_table[:-1].T
        scores /= self.closeness[users] @ self.anchors.item_closeness[:-1].T
        scores += self.items[:-1, -1]
        return scores

    def fold_in(self, histories: RatingMatrix) -> Scorer:
        return self.algorithm.scorer(self.anchors, self.items, histories, Threads())

    def arrays(self) -> dict[str, Array]:
        own = {"users": self.users, "items": self.items, "closeness": self.closeness}
        return own | nested("anchors", self.anchors.arrays())

    def item_vectors(self) -> Floats | None:
        return self._item_table[:-1, :-1]
