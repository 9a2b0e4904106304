"""Local collaborative ranking (Lee, Bengio, Kim, Lebanon and Singer 2014)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lreap.arrays import Array, Floats
from lreap.data.matrix import RatingMatrix
from lreap.kernels.simd import padded
from lreap.models.anchors import KERNELS, Anchors, MixtureScorer
from lreap.models.defaults import filled
from lreap.models.explicit.pairwise import Mixture, PairwiseAlgorithm, PairwiseTrainer, widened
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
        return filled(self, penalty=self.default_penalty(matrix))

    def memory(self, matrix: RatingMatrix) -> int:
        return self.factor_memory(matrix, self.anchors * (self.rank + 1))

    def mixture(self, user_closeness: Floats, anchors: Anchors) -> Mixture:
        return Mixture(user_closeness[:, : self.anchors], anchors.item_closeness[:, : self.anchors])

    def scorer(
        self, anchors: Anchors, items: Floats, histories: RatingMatrix, threads: Threads
    ) -> "LCRScorer":
        """A scorer whose users are solved from `histories`."""
        closeness = anchors.user_closeness(histories)
        users = self.descend_users(histories, self.mixture(closeness, anchors), items, threads)
        return LCRScorer.build(self, anchors, closeness, users, items)

    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        anchors = Anchors.draw(matrix, self.anchors, self.kernel, self.width, run.random(2))
        return PairwiseTrainer(
            *(self, matrix, run, self.rank),
            self.mixture(anchors.user_closeness(matrix), anchors),
            lambda items: self.scorer(anchors, items, matrix, run.threads),
        )

    def load_scorer(
        self, stored: StoredArrays, by_user: StoredArrays, shape: tuple[int, int]
    ) -> Scorer:
        anchors = Anchors.load(
            stored.under("anchors"), shape[1], self.anchors, self.kernel, self.width
        )
        closeness = by_user.take("closeness", np.float32, shape[0] + 1, padded(self.anchors))
        factors = stored_factors(stored, by_user, shape, self.anchors * self.rank + 1)
        return LCRScorer.build(self, anchors, closeness, *factors)


@dataclass(frozen=True, eq=False)
class LCRScorer(MixtureScorer):
    algorithm: LCR
    users: Floats
    items: Floats

    @classmethod
    def build(
        cls, algorithm: LCR, anchors: Anchors, closeness: Floats, users: Floats, items: Floats
    ) -> "LCRScorer":
        user_table, item_table = (
            widened(factors[:, :-1] * np.tile(weights, algorithm.rank))
            for factors, weights in zip(
                (users, items), algorithm.mixture(closeness, anchors), strict=True
            )
        )
        return cls(
            anchors, user_table, closeness, item_table, items[:, -1], algorithm, users, items
        )

    def fold_in(self, histories: RatingMatrix) -> Scorer:
        return self.algorithm.scorer(self.anchors, self.items, histories, Threads())

    def arrays(self) -> dict[str, Array]:
        return {"items": self.items} | nested("anchors", self.anchors.arrays())

    def user_arrays(self) -> dict[str, Array]:
        return {"factors": self.users, "closeness": self.user_closeness}

    def item_vectors(self) -> Floats | None:
        return self.item_table[:-1, : self.items.shape[1] - 1]
