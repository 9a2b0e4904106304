"""Free factors under the ranking term, by full-batch Adam: what RSVD and LCR share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Floats
from lreap.data.matrix import RatingMatrix
from lreap.kernels.simd import aligned_zeros, padded
from lreap.models.anchors import normalisers
from lreap.models.defaults import by_density, rating_std
from lreap.models.factors import rated_part, starting_factors
from lreap.models.layout import Layout
from lreap.models.ranking_loss import RankingTerm
from lreap.training.algorithm import Algorithm
from lreap.training.optimisers import Optimiser, Parameter
from lreap.training.scorer import Scorer
from lreap.training.settings import setting
from lreap.training.threads import Threads
from lreap.training.trainer import Run, Trainer

# Adam's steps and rate for users alone, whose problem is convex.
_USER_STEPS, _USER_RATE = 30, 0.15


class Mixture(NamedTuple):
    """How local models are joined: by each user's and each item's closeness to each of them."""

    users: Floats
    items: Floats

    @classmethod
    def single(cls, matrix: RatingMatrix) -> "Mixture":
        """One model for everyone."""
        return cls(*(np.ones((count + 1, 1), np.float32) for count in matrix.shape))


@dataclass(frozen=True, kw_only=True)
class PairwiseAlgorithm(Algorithm):
    """The settings of the ranking term and of its descent."""

    penalty: float = setting(
        float, None, "L2 penalty on the factors.", bounds=(0, 1e6), search=(0.1, 2.0)
    )
    offset_penalty: float = setting(
        float, 0.4, "L2 penalty on the item offsets.", bounds=(0, 1e6), search=(0.05, 3.0)
    )
    user_weight: float = setting(
        float,
        1.0,
        "A user's ranking term is multiplied by (their ratings / 10) to this power.",
        bounds=(0, 2),
    )
    rate: float = setting(
        float, 0.1, "Adam's first step size, which falls to zero.", bounds=(1e-6, 1e3)
    )
    steps: int = setting(int, 50, "Full-batch steps.", bounds=(1, 100_000))

    def default_penalty(self, matrix: RatingMatrix) -> float:
        return by_density(matrix, 0.55, 0.7) * rating_std(matrix)

    def factor_memory(self, matrix: RatingMatrix, size: int) -> int:
        """About the bytes that training takes, with `size` weights a row."""
        return 64 * len(matrix) + 48 * padded(size) * sum(matrix.shape)

    def descend_users(
        self, histories: RatingMatrix, mixture: Mixture, items: Floats, threads: Threads
    ) -> Floats:
        """The factors of each history, and of an empty one, with the items held fixed."""
        users = np.zeros((histories.n_rows + 1, items.shape[1]), np.float32)
        rated, histories = rated_part(histories)
        mixture = Mixture(mixture.users, mixture.items[rated])
        objective = PairwiseObjective(self, histories, mixture, users, items[rated], threads)
        optimiser = Optimiser({"users": objective.parameters["users"]}, threads)
        for number in range(_USER_STEPS):
            objective.differentiate()
            optimiser.update(number, _USER_RATE * (1 - number / _USER_STEPS))
        return objective.factors()[0]


class PairwiseObjective:
    """The loss of f(u,i) = Σ_t w_t(u,i) <U_t[u], V_t[i]> + b_i, with `rank` factors a local model.

    A row of weights is laid out as [rank][local models], and padded with zeros that stay so.
    """

    def __init__(
        self,
        algorithm: PairwiseAlgorithm,
        matrix: RatingMatrix,
        mixture: Mixture,
        users: Floats,
        items: Floats,
        threads: Threads,
    ) -> None:
        count, self._size = mixture.users.shape[1], users.shape[1] - 1
        self.parameters = {
            "users": Parameter(widened(users[:, :-1]), algorithm.penalty / count),
            "items": Parameter(widened(items[:, :-1]), algorithm.penalty / count),
            "offsets": Parameter(items[:, -1], algorithm.offset_penalty),
        }
        self._scales = [widened(np.tile(side, self._size // count)) for side in mixture]
        self._scaled = [aligned_zeros(*scale.shape) for scale in self._scales]
        layout = Layout(matrix)
        ordered = layout.matrix
        self._term = RankingTerm(
            layout,
            threads,
            ordered.values,
            multipliers=normalisers(widened(mixture.users), widened(mixture.items), ordered),
            user_weights=((matrix.row_counts / 10) ** algorithm.user_weight).astype(np.float32),
        )

    def differentiate(self, measure: bool = False) -> float:
        """Set the ranking term's gradients, and return the term if asked to `measure` it."""
        users, items, offsets = self.parameters.values()
        for side, scale, scaled in zip((users, items), self._scales, self._scaled, strict=True):
            np.multiply(side.values, scale, out=scaled)
        loss = self._term.gradient(
            (self._scaled[0], self._scaled[1], offsets.values),
            (users.gradient, items.gradient, offsets.gradient),
            measure=measure,
        )
        users.gradient *= self._scales[0]
        items.gradient *= self._scales[1]
        return loss

    def factors(self) -> tuple[Floats, Floats]:
        """The users' and the items' factors, in the form in which they were given."""
        users, items, offsets = (each.values for each in self.parameters.values())
        return (
            np.pad(users[:, : self._size], [(0, 0), (0, 1)]),
            np.column_stack([items[:, : self._size], offsets]),
        )


def widened(table: Floats) -> Floats:
    """A copy with zero columns up to a multiple of `LANES`, as the kernels take it."""
    wide = aligned_zeros(len(table), padded(table.shape[1]))
    wide[:, : table.shape[1]] = table
    return wide


class PairwiseTrainer(Trainer):
    """Trains users and items together. `finish` makes a scorer from the items' factors."""

    def __init__(
        self,
        algorithm: PairwiseAlgorithm,
        matrix: RatingMatrix,
        run: Run,
        rank: int,
        mixture: Mixture,
        finish: Callable[[Floats], Scorer],
    ) -> None:
        self.steps, self._rate, self._finish = algorithm.steps, algorithm.rate, finish
        size = rank * mixture.users.shape[1]
        users = starting_factors(matrix.n_rows, size, run.random(0))
        items = starting_factors(matrix.n_columns, size, run.random(1))
        self._objective = PairwiseObjective(algorithm, matrix, mixture, users, items, run.threads)
        self._optimiser = Optimiser(self._objective.parameters, run.threads)

    def step(self, number: int) -> None:
        self._objective.differentiate()
        self._optimiser.update(number, self._rate * (1 - number / self.steps))

    def state(self) -> dict[str, Array]:
        return self._optimiser.state()

    def scorer(self) -> Scorer:
        return self._finish(self._objective.factors()[1])
