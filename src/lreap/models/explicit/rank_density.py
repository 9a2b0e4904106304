"""Rank density (Sun, Lebanon and Kidwell 2011), in the PREA toolkit's form: a neighbour method."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.rank_density import AS_IT_IS, IN_COMMON, LEVELS, agreements, expected_levels
from lreap.kernels.simd import LANES
from lreap.models.defaults import by_density, filled
from lreap.models.implicit.sparse_ridge import load_sparse, sparse_arrays
from lreap.storage import StoredArrays, nested
from lreap.training.algorithm import Algorithm
from lreap.training.scorer import Scorer, no_histories
from lreap.training.settings import setting
from lreap.training.trainer import Run, Trainer

_LEVELS = np.arange(1.0, LEVELS + 1)


@dataclass(frozen=True, kw_only=True)
class RankDensity(Algorithm):
    """Users with like rankings vote on the level at which an item would join this user's."""

    name = "rank-density"

    neighbours: int = setting(
        int, None, "How many of the nearest users vote.", bounds=(1, 1_000_000), search=(50, 1_000)
    )
    bandwidth: float = setting(
        float,
        1.0,
        "A neighbour's weight is exp(-z²/bandwidth), with z from 0 (nearest) to 1 (furthest).",
        bounds=(1e-3, 1e3),
        search=(0.1, 5.0),
    )
    sharpness: float = setting(
        float,
        10.0,
        "How much of a vote goes to the level that brings the two rankings closest.",
        bounds=(1e-3, 100),
        search=(1.0, 50.0),
    )
    smoothing: float = setting(
        float,
        0.7,
        "Votes that every level starts with, so that one rating does not decide.",
        bounds=(1e-6, 1e6),
        search=(0.1, 5.0),
    )

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        # The furthest third of the users have opposite tastes, however few users there are.
        return filled(self, neighbours=min(by_density(matrix, 500, 200), 2 / 3 * matrix.n_rows))

    def memory(self, matrix: RatingMatrix) -> int:
        return 64 * len(matrix)

    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        return _NoTraining(self.scorer(matrix))

    def load_scorer(
        self, stored: StoredArrays, by_user: StoredArrays, shape: tuple[int, int]
    ) -> Scorer:
        raters = load_sparse(by_user.under("raters"), shape[1], shape[0])
        return _VoteScorer(self, raters, no_histories(shape[1]))

    def scorer(self, matrix: RatingMatrix) -> Scorer:
        return _VoteScorer(self, _places(matrix).transposed(), matrix)


def _count_below(ascending: Array, values: Array) -> Doubles:
    """How many of `ascending` lie below each value, with each tie counting a half."""
    return (ascending.searchsorted(values) + ascending.searchsorted(values, "right")) / 2


def _places(matrix: RatingMatrix) -> RatingMatrix:
    """The matrix with each rating replaced by its place in its row, q - ½."""
    rows = matrix.rows()
    # The bits of positive floats sort as the floats do.
    keys = rows.astype(np.int64) << 32 | matrix.values.view(np.int32)
    below = _count_below(np.sort(keys), keys) - matrix.indptr[rows]
    places = 0.5 - (below + 0.5) / (matrix.row_counts[rows] + 1)
    return replace(matrix, values=places.astype(np.float32))


def _history_vectors(ratings: Floats) -> tuple[Floats, Floats, Floats]:
    """A history as the kernels take it: its places, a new item's, and its habit, φ + 1."""
    ascending, count = np.sort(ratings), len(ratings)
    places = np.zeros((count, LANES), np.float32)
    new_places, habit = np.zeros((2, LANES), np.float32)
    below = _count_below(ascending, ratings)[:, None] + 0.5
    newly_below = (1 + np.sign(ratings[:, None] - _LEVELS)) / 2
    places[:, :LEVELS] = 0.5 - (below + newly_below) / (count + 2)
    places[:, AS_IT_IS] = 0.5 - below[:, 0] / (count + 1)
    # In an empty history every level is the same place, so there the levels rank among themselves.
    rivals = ascending if count else _LEVELS
    new_places[:LEVELS] = 0.5 - (_count_below(rivals, _LEVELS) + 1) / (len(rivals) + 2)
    habit[:LEVELS] = 1 + np.diff([0, *ascending.searchsorted(_LEVELS[:-1] + 0.5), count])
    return places, new_places, habit


@dataclass(frozen=True, eq=False)
class _VoteScorer(Scorer):
    """`raters` holds the training ratings' places, by item. `histories` are the users to score."""

    reads_histories = True

    algorithm: RankDensity
    raters: RatingMatrix
    histories: RatingMatrix

    def _score(self, user: int, items: Indices) -> Floats:
        algorithm, histories, raters = self.algorithm, self.histories, self.raters
        own = slice(0) if user == UNKNOWN else slice(*histories.indptr[user : user + 2])
        places, new_places, habit = _history_vectors(histories.values[own])
        by_item = raters.indptr, raters.indices, raters.values
        sums = agreements(histories.indices[own], places, *by_item, raters.n_columns)
        return expected_levels(
            *(items, self._weights(sums), sums, new_places, habit),
            *(algorithm.sharpness, algorithm.smoothing, *by_item),
        )

    def _weights(self, sums: Floats) -> Floats:
        """Each training user's weight, which is zero for all but the nearest."""
        # Those who rated nothing outside the history have nothing to add. That leaves out oneself.
        voting = sums[:, IN_COMMON] < self.raters.column_counts
        if not voting.any():
            return voting.astype(np.float32)
        agreement = sums[:, AS_IT_IS].copy()
        ranked = np.sort(agreement[voting])[-self.algorithm.neighbours :]
        # On sparse data most users tie, with no item in common. All who tie for last have a vote.
        voting &= agreement >= ranked[0]
        distance = (ranked[-1] - agreement) / max(ranked[-1] - ranked[0], np.float32(1e-6))
        weights: Floats = voting * np.exp(distance**2 / -self.algorithm.bandwidth)
        return weights

    def score_pairs(self, users: Indices, items: Indices) -> Floats:
        scores, order = np.empty(len(users), np.float32), np.argsort(users, kind="stable")
        distinct, firsts = np.unique(users[order], return_index=True)
        for user, pairs in zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False):
            scores[pairs] = self._score(user, items[pairs])
        return scores

    def score_users(self, users: Indices) -> Floats:
        items = np.arange(self.raters.n_rows, dtype=np.int32)
        scores = np.empty((len(users), len(items)), np.float32)
        for row, user in enumerate(users.tolist()):
            scores[row] = self._score(user, items)
        return scores

    def fold_in(self, histories: RatingMatrix) -> Scorer:
        return replace(self, histories=histories)

    def arrays(self) -> dict[str, Array]:
        return {}

    def user_arrays(self) -> dict[str, Array]:
        return nested("raters", sparse_arrays(self.raters))


class _NoTraining(Trainer):
    """There is nothing to learn: the ratings are the model."""

    steps = 1

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    def step(self, number: int) -> None:
        return None

    def state(self) -> dict[str, Array]:
        return {}

    def scorer(self) -> Scorer:
        return self._scorer
