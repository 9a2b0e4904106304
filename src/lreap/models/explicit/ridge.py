"""Squared error under Gaussian priors, by alternating least squares."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lreap.arrays import Doubles, Floats
from lreap.data.matrix import RatingMatrix
from lreap.kernels.least_squares import solve_rows
from lreap.models.factors import FactorAlgorithm, FactorTrainer, with_empty_row
from lreap.training.threads import Threads, spans
from lreap.training.trainer import Run


class Prior(NamedTuple):
    """A Gaussian over a row of factors. Its precision is in units of one rating's precision."""

    mean: Doubles
    precision: Doubles

    @classmethod
    def ridge(cls, rank: int, penalty: float, offset_penalty: float) -> "Prior":
        """The prior that an L2 penalty stands for."""
        return cls(np.zeros(rank + 1), np.diag([penalty] * rank + [offset_penalty]))

    def around(self, offset: float) -> "Prior":
        """The same prior, with the offset shrunk towards another value."""
        return self._replace(mean=np.append(self.mean[:-1], offset))


def posterior_means(
    rows: RatingMatrix, others: Floats, prior: Prior, threads: Threads, draws: Floats | None = None
) -> Floats:
    """Each row's factors given the other side's. `draws` is as for `solve_rows`."""
    means = np.empty((rows.n_rows, others.shape[1]), np.float32)
    threads.map(
        solve_rows,
        spans(rows.indptr),
        *(rows.indptr, rows.indices, rows.values, others),
        *(prior.precision, prior.precision @ prior.mean),
        *(means, means[:0] if draws is None else draws),
    )
    return means


@dataclass(frozen=True, kw_only=True)
class RidgeAlgorithm(FactorAlgorithm):
    """A factor model with a fixed prior on each side."""

    @abstractmethod
    def priors(self) -> tuple[Prior, Prior]:
        """The users' prior and the items'."""

    def solve_users(self, items: Floats, histories: RatingMatrix, threads: Threads) -> Floats:
        return posterior_means(with_empty_row(histories), items, self.priors()[0], threads)


class RidgeTrainer(FactorTrainer[RidgeAlgorithm]):
    """A step solves every user, and then every item. Item offsets shrink towards `centre`."""

    def __init__(
        self, algorithm: RidgeAlgorithm, matrix: RatingMatrix, run: Run, steps: int, centre: float
    ) -> None:
        super().__init__(algorithm, matrix, run, steps)
        self._by_item = with_empty_row(matrix.transposed())
        self._item_prior = algorithm.priors()[1].around(centre)
        self.items[:, -1] = centre

    def step(self, number: int) -> None:
        self.users = self.algorithm.solve_users(self.items, self.matrix, self.threads)
        self.items = posterior_means(self._by_item, self.users, self._item_prior, self.threads)
