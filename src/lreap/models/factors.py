"""What the factor models share: their scorer, and trainers' common ground.

Factors are shaped (ids + 1, rank + 1). The last column is an offset, and the last row is that of
an id with no ratings, which is where `UNKNOWN` points.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from lreap.arrays import Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.least_squares import score_factor_pairs
from lreap.storage import StoredArrays
from lreap.training.algorithm import Algorithm
from lreap.training.scorer import Scorer
from lreap.training.threads import Threads
from lreap.training.trainer import Run, Trainer


def with_empty_row(matrix: RatingMatrix) -> RatingMatrix:
    """The matrix with one more row, so that solving every row also solves the unknown id."""
    return replace(matrix, indptr=np.append(matrix.indptr, len(matrix)))


def rated_part(matrix: RatingMatrix) -> tuple[Array, RatingMatrix]:
    """The columns that hold a rating, and those alone: one new user is then cheap in any model."""
    rated, indices = np.unique(matrix.indices, return_inverse=True)
    return rated, RatingMatrix(matrix.indptr, indices.astype(np.int32), matrix.values, len(rated))


def starting_factors(count: int, rank: int, random: np.random.Generator) -> Floats:
    """Small random weights and no offsets, for `count` ids and the unknown one."""
    factors = np.zeros((count + 1, rank + 1), np.float32)
    factors[:-1, :-1] = 0.1 * random.standard_normal((count, rank), np.float32)
    return factors


@dataclass(frozen=True, eq=False)
class FactorScorer(Scorer):
    """Scores a pair by the dot product of its two rows' weights, plus both offsets.

    `solve_users` gives the factors of new users, and `extras` are what it needs to have stored.
    """

    users: Floats
    items: Floats
    solve_users: Callable[[RatingMatrix], Floats]
    extras: Mapping[str, Array] = field(default_factory=dict)

    def score_pairs(self, users: Indices, items: Indices) -> Floats:
        return score_factor_pairs(self.users, self.items, users, items)

    def score_users(self, users: Indices) -> Floats:
        rows = self.users[users]
        scores: Floats = rows[:, :-1] @ self.items[:-1, :-1].T
        scores += rows[:, -1:]
        scores += self.items[:-1, -1]
        return scores

    def fold_in(self, histories: RatingMatrix) -> "FactorScorer":
        return replace(self, users=self.solve_users(histories))

    def arrays(self) -> dict[str, Array]:
        return {"items": self.items, **self.extras}

    def user_arrays(self) -> dict[str, Array]:
        return {"factors": self.users}

    def item_vectors(self) -> Floats | None:
        # Less the unknown item's weights, which are what all items have in common.
        weights = self.items[:-1, :-1] - self.items[-1, :-1]
        return weights if weights.any() else None


@dataclass(frozen=True, kw_only=True)
class FactorAlgorithm(Algorithm):
    """A model in which a user's factors follow from their ratings and the items' factors."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The columns of the factors: the rank, and one for the offset."""

    @abstractmethod
    def solve_users(self, items: Floats, histories: RatingMatrix, threads: Threads) -> Floats:
        """The best factors for each history, and for an empty one, with the items held fixed."""

    def scorer(self, users: Floats, items: Floats) -> FactorScorer:
        return FactorScorer(users, items, partial(self.solve_users, items, threads=Threads()))

    def memory(self, matrix: RatingMatrix) -> int:
        return 16 * len(matrix) + 16 * self.width * sum(matrix.shape)

    def load_scorer(
        self, stored: StoredArrays, by_user: StoredArrays, shape: tuple[int, int]
    ) -> Scorer:
        return self.scorer(*stored_factors(stored, by_user, shape, self.width))


def stored_factors(
    stored: StoredArrays, by_user: StoredArrays, shape: tuple[int, int], width: int
) -> tuple[Floats, Floats]:
    """The users' and the items' factors from a model file."""
    return (
        by_user.take("factors", np.float32, shape[0] + 1, width),
        stored.take("items", np.float32, shape[1] + 1, width),
    )


Settings = TypeVar("Settings", bound=FactorAlgorithm)


class FactorTrainer(Trainer, Generic[Settings]):
    """Ends by folding in the training users, so that their own ratings give their own scores."""

    def __init__(self, algorithm: Settings, matrix: RatingMatrix, run: Run, steps: int) -> None:
        self.algorithm, self.matrix = algorithm, matrix
        self.threads, self.steps = run.threads, steps
        self.users = starting_factors(matrix.n_rows, algorithm.width - 1, run.random(0))
        self.items = starting_factors(matrix.n_columns, algorithm.width - 1, run.random(1))

    def state(self) -> dict[str, Array]:
        return {"users": self.users, "items": self.items}

    def scorer(self) -> Scorer:
        users = self.algorithm.solve_users(self.items, self.matrix, self.threads)
        return self.algorithm.scorer(users, self.items)
