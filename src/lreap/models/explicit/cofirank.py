"""CofiRank (Weimer, Karatzoglou, Le and Smola 2007; offsets from 2008)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lreap.arrays import Array, Floats
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.kernels.cofirank import ascend_dual
from lreap.models.defaults import by_density, filled, mean_rating, rating_std
from lreap.models.explicit.ridge import Prior, RidgeAlgorithm, RidgeTrainer
from lreap.models.factors import FactorTrainer
from lreap.training.settings import setting
from lreap.training.threads import Threads, spans
from lreap.training.trainer import Run, Trainer

# A user solved from nothing gets this many times the passes of a warm-started phase.
_COLD_START = 4


@dataclass(frozen=True, kw_only=True)
class CofiRank(RidgeAlgorithm):
    """Maximum-margin matrix factorisation, alternating between the users and the items."""

    name = "cofirank"

    loss: str = setting(
        str,
        "ordinal",
        "A hinge on pairs, a convex bound on NDCG@10, or squared error.",
        choices=("ordinal", "ndcg", "regression"),
    )
    rank: int = setting(int, None, "Factors a user or item.", bounds=(1, 512), search=(2, 16))
    penalty: float = setting(
        float, None, "L2 penalty on the factors (λ).", bounds=(1e-3, 1e6), search=(0.3, 20.0)
    )
    offsets: bool = setting(bool, True, "Add an offset to each item's score.")
    offset_penalty: float = setting(
        float, None, "L2 penalty on the offsets.", bounds=(1e-3, 1e6), search=(0.3, 40.0)
    )
    list_size: int = setting(
        int,
        25,
        "The ordinal and NDCG losses deal a longer history into lists of at most this many.",
        bounds=(2, 200),
    )
    steps: int = setting(int, None, "Rounds of a user phase and an item phase.", bounds=(1, 10_000))
    passes: int = setting(
        int, None, "The ordinal and NDCG solver's passes in each phase.", bounds=(1, 100_000)
    )

    @property
    def width(self) -> int:
        return self.rank + 1

    @property
    def offset_variance(self) -> float:
        return 1 / self.offset_penalty if self.offsets else 0.0

    def priors(self) -> tuple[Prior, Prior]:
        prior = Prior.ridge(self.rank, self.penalty, self.offset_penalty if self.offsets else 1e30)
        return prior, prior

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        # A ranking loss is a mean over a list, so each rating weighs more when lists are short.
        shortness = float(np.clip(20 * matrix.n_rows / len(matrix), 1, 4))
        penalty, offset_penalty = {
            "ordinal": (by_density(matrix, 1, 1.5) * rating_std(matrix) * shortness**1.5, 1.3),
            "ndcg": (by_density(matrix, 7, 10), 30),
            "regression": (by_density(matrix, 9.5, 13) * rating_std(matrix), 8),
        }[self.loss]
        # A pass of the NDCG loss costs ten of the ordinal's, and its larger penalty needs fewer.
        steps, passes = (5, 2) if self.loss == "ndcg" else (10, 4)
        return filled(
            self,
            rank=by_density(matrix, 8, 16),
            penalty=penalty,
            offset_penalty=offset_penalty,
            steps=steps,
            passes=passes,
        )

    def memory(self, matrix: RatingMatrix) -> int:
        return super().memory(matrix) + 48 * len(matrix)

    def solve_users(self, items: Floats, histories: RatingMatrix, threads: Threads) -> Floats:
        if self.loss == "regression":
            return super().solve_users(items, histories, threads)
        users = np.zeros((histories.n_rows + 1, self.width), np.float32)
        DualSolver(self, histories, threads).move_users(users, items, _COLD_START * self.passes)
        return users

    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        if self.loss == "regression":
            centre = mean_rating(matrix) if self.offsets else 0.0
            return RidgeTrainer(self, matrix, run, self.steps, centre)
        return _RankingTrainer(self, matrix, run)


def split_lists(matrix: RatingMatrix, size: int) -> tuple[Array, RatingMatrix]:
    """How many lists each user has, and the lists, as rows in order of rating, best first.

    A history is dealt like cards, so that each of its lists spans its whole range.
    """
    rows, counts = matrix.rows(), -(-matrix.row_counts // size)
    # The NDCG bound enforces the order of ties too, so it must differ from user to user. It is
    # drawn from the history alone, which is all that folding in knows.
    history = np.bincount(rows, matrix.indices + 1.0)[rows]
    order = np.lexsort((np.sin(history * (matrix.indices + 1.0)), -matrix.values, rows))
    list_of = indptr_of(counts)[rows] + (np.arange(len(rows)) - matrix.indptr[rows]) % counts[rows]
    order = order[np.argsort(list_of, kind="stable")]
    indptr = indptr_of(np.bincount(list_of))
    return counts, RatingMatrix(
        indptr, matrix.indices[order], matrix.values[order], matrix.n_columns
    )


class DualSolver:
    """Solves either phase by block Frank-Wolfe on its dual (Lacoste-Julien et al. 2013).

    It keeps the dual variables, so that the next round starts from them. Use one for each side.
    """

    def __init__(self, algorithm: CofiRank, matrix: RatingMatrix, threads: Threads) -> None:
        self._algorithm, self._threads = algorithm, threads
        counts, self._lists = split_lists(matrix, algorithm.list_size)
        self._owners = np.repeat(np.arange(matrix.n_rows, dtype=np.int32), counts)
        self._by_user = RatingMatrix(
            matrix.indptr, self._lists.indices, self._lists.values, matrix.n_columns
        )
        first_list = indptr_of(counts).tolist()
        self._user_spans = [(first_list[a], first_list[b]) for a, b in spans(matrix.indptr)]
        self.gradients = np.zeros(len(matrix), np.float32)
        self.intercepts = np.zeros(self._lists.n_rows)

    def move_users(self, users: Floats, items: Floats, passes: int) -> None:
        """Take `users` towards their optimum for these items."""
        if self.gradients.any():
            users[:-1, :-1] = self._by_user.csr(self.gradients) @ items[:-1, :-1]
            users /= -self._algorithm.penalty
        self._ascend(self._user_spans, False, users, items, passes)

    def move_items(self, users: Floats, items: Floats, passes: int) -> None:
        """Take `items` towards their optimum for these users. One thread, since lists overlap."""
        by_item = self._by_user.csr(self.gradients).T
        items[:-1, :-1] = by_item @ users[:-1, :-1] / -self._algorithm.penalty
        items[:-1, -1] = by_item.sum(axis=1) * -self._algorithm.offset_variance
        self._ascend([(0, self._lists.n_rows)], True, users, items, passes)

    def _ascend(
        self,
        parts: list[tuple[int, int]],
        move_items: bool,
        users: Floats,
        items: Floats,
        passes: int,
    ) -> None:
        algorithm, lists = self._algorithm, self._lists
        for _ in range(passes):
            self._threads.map(
                ascend_dual,
                parts,
                *(self._owners, lists.indptr, lists.indices, lists.values),
                *(algorithm.loss == "ndcg", move_items),
                *(1 / algorithm.penalty, algorithm.offset_variance),
                *(users, items, self.gradients, self.intercepts),
            )


class _RankingTrainer(FactorTrainer[CofiRank]):
    def __init__(self, algorithm: CofiRank, matrix: RatingMatrix, run: Run) -> None:
        super().__init__(algorithm, matrix, run, algorithm.steps)
        self._solvers = [DualSolver(algorithm, matrix, run.threads) for _ in range(2)]
        self.users[:] = 0

    def step(self, number: int) -> None:
        self._solvers[0].move_users(self.users, self.items, self.algorithm.passes)
        self._solvers[1].move_items(self.users, self.items, self.algorithm.passes)

    def state(self) -> dict[str, Array]:
        state = super().state()
        for side, solver in enumerate(self._solvers):
            state |= {f"slopes{side}": solver.gradients, f"intercepts{side}": solver.intercepts}
        return state
