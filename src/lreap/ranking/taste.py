"""The chosen model's part in a list: how much someone would like an item, if they tried it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.ranking.calibration import Calibration, Raters
from lreap.ranking.query import QueryBatch
from lreap.training.algorithm import Algorithm
from lreap.training.scorer import Scorer


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The `matrix` that a model learns from, which has no empty row or column.

    `user_rows` and `item_columns` give each id's place in it, or `UNKNOWN`, and end with an entry
    for an unknown id. Clicks and unrated items thus change nothing in a model of stars.
    """

    matrix: RatingMatrix
    user_rows: Indices
    item_columns: Indices
    stars_only: bool

    @classmethod
    def of(cls, algorithm: Algorithm, everything: RatingMatrix) -> "TrainingSet":
        matrix = everything if algorithm.implicit else _starred(everything)
        rows, columns = _places(matrix.row_counts), _places(matrix.column_counts)
        if (width := int(columns.max()) + 1) < matrix.n_columns:
            matrix = replace(matrix, indices=columns[matrix.indices], n_columns=width)
        matrix = replace(matrix, indptr=indptr_of(matrix.row_counts[matrix.row_counts > 0]))
        return cls(matrix, rows, columns, not algorithm.implicit)

    @property
    def has_every_item(self) -> bool:
        return self.matrix.n_columns == len(self.item_columns) - 1

    @property
    def users(self) -> Array:
        """The user in each row."""
        return np.flatnonzero(self.user_rows != UNKNOWN)

    @property
    def items(self) -> Array:
        """The item in each column."""
        return np.flatnonzero(self.item_columns != UNKNOWN)

    def like(self, histories: RatingMatrix) -> RatingMatrix:
        """Histories as rows of `matrix` would hold them."""
        histories = _starred(histories) if self.stars_only else histories
        if self.has_every_item:
            return histories
        known = histories.select(self.item_columns[histories.indices] != UNKNOWN)
        columns = self.item_columns[known.indices]
        return replace(known, indices=columns, n_columns=self.matrix.n_columns)


@dataclass(frozen=True, eq=False)
class Taste:
    """A trained model. It has a `calibration` if all that it learnt from has stars."""

    training: TrainingSet
    scorer: Scorer
    calibration: Calibration | None

    def of(self, people: QueryBatch) -> "UserTastes":
        histories = self.training.like(people.histories)
        if people.users is None:
            return UserTastes(self.training, Raters.folded_in(self.scorer, histories))
        rows = self.training.user_rows[people.users]
        return UserTastes(self.training, Raters(self.scorer, rows, histories))


class UserTastes(NamedTuple):
    """Some users' scores. An item that training never saw is scored as an unknown one."""

    training: TrainingSet
    raters: Raters

    def of_pairs(self, rows: Indices, items: Indices) -> Floats:
        return self.raters.scores(rows, self.training.item_columns[items])

    def of_rows(self, rows: Indices) -> Floats:
        scores = self.raters.scorer.score_users(self.raters.positions[rows])
        if self.training.has_every_item:
            return scores
        unknown = self.raters.scores(rows, np.full_like(rows, UNKNOWN))
        return np.column_stack([scores, unknown]).take(self.training.item_columns[:-1], axis=1)


def _starred(matrix: RatingMatrix) -> RatingMatrix:
    if matrix.starred is None and matrix.times is None:
        return matrix
    plain = RatingMatrix(matrix.indptr, matrix.indices, matrix.values, matrix.n_columns)
    return plain if matrix.starred is None else plain.select(matrix.starred)


def _places(counts: Array) -> Indices:
    used = np.append(counts > 0, False)
    return np.where(used, np.cumsum(used) - 1, UNKNOWN).astype(np.int32)
