"""Non-negative matrix factorisation (Lee and Seung 2001), on observed entries only."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lreap.arrays import Floats
from lreap.data.matrix import RatingMatrix
from lreap.kernels.least_squares import multiply_rows
from lreap.models.defaults import by_density, filled, mean_rating, rating_std
from lreap.models.factors import FactorAlgorithm, FactorTrainer
from lreap.training.settings import setting
from lreap.training.threads import Threads, spans
from lreap.training.trainer import Run, Trainer

# Updates of a row for each pass over its ratings: in training, and when solving it from nothing.
_STEP_REPEATS, _SOLVE_REPEATS = 8, 500


@dataclass(frozen=True, kw_only=True)
class NMF(FactorAlgorithm):
    """Non-negative factors, by multiplicative updates.

    The penalty pulls every weight towards the one value that predicts the mean rating, so that an
    item with few ratings scores as an average one.
    """

    name = "nmf"
    predicts_ratings = True

    rank: int = setting(int, None, "Factors a user or item.", bounds=(1, 512), search=(2, 16))
    penalty: float = setting(
        float,
        None,
        "L2 penalty on the factors' distance from the average.",
        bounds=(1e-3, 1e6),
        search=(1.0, 60.0),
    )
    steps: int = setting(int, None, "Rounds of updates to both sides.", bounds=(1, 10_000))

    @property
    def width(self) -> int:
        return self.rank + 1

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        return filled(
            self,
            rank=by_density(matrix, 6, 16),
            penalty=by_density(matrix, 14, 12) * rating_std(matrix),
            steps=by_density(matrix, 25, 40),
        )

    def update(
        self, factors: Floats, rows: RatingMatrix, others: Floats, repeats: int, threads: Threads
    ) -> None:
        """Update `factors` in place. Their last row is the unknown id's: the prior's mean."""
        threads.map(
            multiply_rows,
            spans(rows.indptr),
            *(rows.indptr, rows.indices, rows.values, others),
            *(self.penalty * np.eye(self.width), self.penalty * factors[-1].astype(np.float64)),
            *(repeats, factors),
        )

    def solve_users(self, items: Floats, histories: RatingMatrix, threads: Threads) -> Floats:
        users = np.tile(items[-1], (histories.n_rows + 1, 1))
        self.update(users, histories, items, _SOLVE_REPEATS, threads)
        return users

    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        return _Trainer(self, matrix, run)


class _Trainer(FactorTrainer[NMF]):
    def __init__(self, algorithm: NMF, matrix: RatingMatrix, run: Run) -> None:
        super().__init__(algorithm, matrix, run, algorithm.steps)
        self._by_item = matrix.transposed()
        average = np.sqrt(mean_rating(matrix) / algorithm.rank)
        for factors in (self.users, self.items):
            factors[:, :-1] = average * np.exp(factors[:, :-1])

    def step(self, number: int) -> None:
        self.algorithm.update(self.users, self.matrix, self.items, _STEP_REPEATS, self.threads)
        self.algorithm.update(self.items, self._by_item, self.users, _STEP_REPEATS, self.threads)
