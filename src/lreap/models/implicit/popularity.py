"""The most rated first."""

from dataclasses import dataclass

import numpy as np

from lreap.arrays import Floats
from lreap.data.matrix import RatingMatrix
from lreap.models.factors import FactorAlgorithm, FactorTrainer
from lreap.training.threads import Threads
from lreap.training.trainer import Run, Trainer


@dataclass(frozen=True, kw_only=True)
class Popularity(FactorAlgorithm):
    """Scores an item by how many ratings it has, whatever they say."""

    name = "popularity"
    implicit = True

    @property
    def width(self) -> int:
        return 1

    def solve_users(self, items: Floats, histories: RatingMatrix, threads: Threads) -> Floats:
        return np.zeros((histories.n_rows + 1, 1), np.float32)

    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        return _Counter(self, matrix, run, steps=1)


class _Counter(FactorTrainer[Popularity]):
    def step(self, number: int) -> None:
        self.items[:-1, 0] = self.matrix.column_counts
