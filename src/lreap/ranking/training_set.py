"""Which users, items and entries a model learns from, and where each has its place."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from lreap.arrays import UNKNOWN, Array, Indices, Mask, Offsets
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.data.tails import modelled_items
from lreap.errors import ModelFileError
from lreap.storage import StoredArrays
from lreap.training.abilities import Updates
from lreap.training.algorithm import Algorithm
from lreap.training.partitioned import PartitionedMatrix


@dataclass(frozen=True, eq=False)
class Places:
    """What a model keeps of the matrix that it learnt from, which had no empty row or column.

    `user_rows` and `item_columns` give each id's place in it, or `UNKNOWN`, and end with an entry
    for an unknown id. Clicks and unrated items thus change nothing in a model of stars.
    """

    user_rows: Indices
    item_columns: Indices
    column_counts: Offsets
    stars_only: bool
    graded: bool
    scores_are_stars: bool

    @cached_property
    def has_every_item(self) -> bool:
        """Whether each item is in the column of its own position."""
        return bool((self.item_columns[:-1] == np.arange(len(self.item_columns) - 1)).all())

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.user_rows.max()) + 1, len(self.column_counts)

    @property
    def has_users(self) -> bool:
        """If not, the model's users are folded in from their histories."""
        return len(self.user_rows) > 1

    @property
    def users(self) -> Array:
        """The user in each row."""
        return np.flatnonzero(self.user_rows != UNKNOWN)

    @property
    def items(self) -> Array:
        """The item in each column."""
        return np.flatnonzero(self.item_columns != UNKNOWN)

    def rated(self, histories: RatingMatrix) -> RatingMatrix:
        """The entries of the kind that the model learns from."""
        return _rated(histories, self.stars_only, self.graded)

    def like(self, histories: RatingMatrix) -> RatingMatrix:
        """Histories as rows of the matrix would hold them."""
        histories = self.rated(histories)
        if self.has_every_item:
            return histories
        known = histories.select(self.item_columns[histories.indices] != UNKNOWN)
        columns = self.item_columns[known.indices]
        return replace(known, indices=columns, n_columns=len(self.column_counts))

    def without_users(self) -> "Places":
        return replace(self, user_rows=self.user_rows[-1:].copy())

    def arrays(self) -> dict[str, Array]:
        arrays = {"items": self.item_columns[:-1] != UNKNOWN, "column_counts": self.column_counts}
        return arrays | ({"graded": np.ones(1, np.bool_)} if self.graded else {})

    def user_arrays(self) -> dict[str, Array]:
        return {"modelled": self.user_rows[:-1] != UNKNOWN}

    @staticmethod
    def load(
        stored: StoredArrays, by_user: StoredArrays, algorithm: Algorithm, shape: tuple[int, int]
    ) -> "Places":
        """`shape` is that of the log: all of its users, and all of its items."""
        users = by_user.take("modelled", np.bool_, shape[0])
        items = stored.take("items", np.bool_, shape[1])
        counts = stored.take("column_counts", np.int64, int(items.sum()))
        if not ((users.any() or not len(users)) and items.any()) or counts.min() < 1:
            raise ModelFileError("its model has no users or items, or an item with no ratings")
        kind = not algorithm.implicit, "graded" in stored, algorithm.predicts_ratings
        return Places(_places(users), _places(items), counts, *kind)


@dataclass(frozen=True, eq=False)
class TrainingSet(Places):
    """The places, and the `matrix` itself, which only a fit has.

    Of a log on a cluster, the `matrix` is the sample's. All the rows are then in `partitions`.
    """

    matrix: RatingMatrix
    partitions: PartitionedMatrix | None = None

    @classmethod
    def of(
        cls,
        algorithm: Algorithm,
        everything: RatingMatrix,
        graded: bool = False,
        items: Mask | None = None,
    ) -> "TrainingSet":
        """If events are `graded` and none has stars, their strengths stand in for stars.

        `items` are those that may be modelled, if that is already settled.
        """
        graded = graded and _can_be_graded(algorithm, everything)
        matrix = _rated(everything, not algorithm.implicit, graded)
        if items is None and isinstance(algorithm, Updates):
            items = modelled_items(matrix)
        items = (matrix.column_counts > 0) & (True if items is None else items)
        matrix = matrix.of_columns(items)
        places = _places(matrix.row_counts), _places(items), matrix.column_counts
        kind = not algorithm.implicit, graded, algorithm.predicts_ratings
        return cls(*places, *kind, _filled_rows(matrix))

    @classmethod
    def of_partitions(
        cls, algorithm: Algorithm, everything: PartitionedMatrix, sample: RatingMatrix, graded: bool
    ) -> "TrainingSet":
        """Like `of`. Unless the matrix is in this process, the model will know no user."""
        own = cls.of(algorithm, sample, graded)
        if everything.whole is sample or not len(own.matrix):
            return own
        rated = everything.map(_rated, own.stars_only, own.graded)
        items = modelled_items(rated)
        partitions = rated.map(_trained_on, items)
        return replace(
            own,
            user_rows=_places(np.zeros(0)),
            item_columns=_places(items),
            column_counts=partitions.column_counts,
            matrix=_trained_on(own.rated(sample), items),
            partitions=partitions,
        )

    def without_matrix(self) -> Places:
        return Places(*(getattr(self, each.name) for each in fields(Places)))


def _can_be_graded(algorithm: Algorithm, matrix: RatingMatrix) -> bool:
    starless = matrix.starred is not None and not matrix.starred.any()
    return starless and not (algorithm.implicit or algorithm.needs_stars)


def _trained_on(matrix: RatingMatrix, items: Mask) -> RatingMatrix:
    return _filled_rows(matrix.of_columns(items))


def _filled_rows(matrix: RatingMatrix) -> RatingMatrix:
    return replace(matrix, indptr=indptr_of(matrix.row_counts[matrix.row_counts > 0]))


def _rated(matrix: RatingMatrix, stars_only: bool, graded: bool) -> RatingMatrix:
    if graded:
        grades = np.maximum(matrix.values, 1)
        return RatingMatrix(matrix.indptr, matrix.indices, grades, matrix.n_columns)
    return _starred(matrix) if stars_only else matrix.positive()


def _starred(matrix: RatingMatrix) -> RatingMatrix:
    if matrix.starred is None and matrix.times is None:
        return matrix
    plain = matrix.plain()
    return plain if matrix.starred is None else plain.select(matrix.starred)


def _places(counts: Array) -> Indices:
    used = np.append(counts > 0, False)
    return np.where(used, np.cumsum(used) - 1, UNKNOWN).astype(np.int32)
