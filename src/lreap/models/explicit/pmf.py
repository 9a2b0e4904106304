"""Probabilistic matrix factorisation (Salakhutdinov and Mnih 2007)."""

from dataclasses import dataclass
from typing import Self

from lreap.data.matrix import RatingMatrix
from lreap.models.defaults import by_density, filled, mean_rating, rating_std
from lreap.models.explicit.ridge import Prior, RidgeAlgorithm, RidgeTrainer
from lreap.training.settings import setting
from lreap.training.trainer import Run, Trainer


@dataclass(frozen=True, kw_only=True)
class PMF(RidgeAlgorithm):
    """The most probable factors and offsets under squared error and Gaussian priors."""

    name = "pmf"
    predicts_ratings = True

    rank: int = setting(int, None, "Factors a user or item.", bounds=(1, 512), search=(2, 24))
    penalty: float = setting(
        float, None, "L2 penalty on the factors.", bounds=(1e-3, 1e6), search=(1.0, 40.0)
    )
    offset_penalty: float = setting(
        float, 8.0, "L2 penalty on the offsets.", bounds=(1e-3, 1e6), search=(2.0, 40.0)
    )
    steps: int = setting(int, 15, "Rounds of alternating least squares.", bounds=(1, 10_000))

    @property
    def width(self) -> int:
        return self.rank + 1

    def priors(self) -> tuple[Prior, Prior]:
        prior = Prior.ridge(self.rank, self.penalty, self.offset_penalty)
        return prior, prior

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        return filled(
            self,
            rank=by_density(matrix, 12, 24),
            penalty=by_density(matrix, 9.5, 13) * rating_std(matrix),
        )

    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        return RidgeTrainer(self, matrix, run, self.steps, mean_rating(matrix))
