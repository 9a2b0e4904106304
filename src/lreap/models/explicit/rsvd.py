"""Ranking SVD: one global factor model under LREAP's ranking term."""

from dataclasses import dataclass
from typing import Self

from lreap.arrays import Floats
from lreap.data.matrix import RatingMatrix
from lreap.models.defaults import by_density, filled
from lreap.models.explicit.pairwise import Mixture, PairwiseAlgorithm, PairwiseTrainer
from lreap.models.factors import FactorAlgorithm
from lreap.training.scorer import Scorer
from lreap.training.settings import setting
from lreap.training.threads import Threads
from lreap.training.trainer import Run, Trainer


@dataclass(frozen=True, kw_only=True)
class RSVD(PairwiseAlgorithm, FactorAlgorithm):
    """Free user and item factors, and item offsets, under the pairwise logistic loss."""

    name = "rsvd"

    rank: int = setting(int, None, "Factors a user or item.", bounds=(1, 512), search=(2, 32))

    @property
    def width(self) -> int:
        return self.rank + 1

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        return filled(self, rank=by_density(matrix, 16, 32), penalty=self.default_penalty(matrix))

    def memory(self, matrix: RatingMatrix) -> int:
        return self.factor_memory(matrix, self.rank)

    def solve_users(self, items: Floats, histories: RatingMatrix, threads: Threads) -> Floats:
        return self.descend_users(histories, Mixture.single(histories), items, threads)

    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        def finish(items: Floats) -> Scorer:
            return self.scorer(self.solve_users(items, matrix, run.threads), items)

        return PairwiseTrainer(self, matrix, run, self.rank, Mixture.single(matrix), finish)
