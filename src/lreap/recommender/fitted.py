"""All that a fit leaves behind, which is also all that a model file holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices, Mask
from lreap.data.dataset import Dataset
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.ranking.calibration import Calibration
from lreap.ranking.interest.model import Interest
from lreap.ranking.item_similarity import likeness_vectors
from lreap.ranking.query import Audience
from lreap.training.algorithm import Algorithm
from lreap.training.scorer import Scorer


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """The parts of a model. `matrix` is `ratings` as models see them. Nothing here changes."""

    algorithm: Algorithm
    ratings: Dataset
    matrix: RatingMatrix
    titles: Mapping[str, str]
    scorer: Scorer
    interest: Interest | None
    calibration: Calibration

    @cached_property
    def item_titles(self) -> Array:
        """The title of the item at each position, or empty text."""
        return np.array([self.titles.get(item, "") for item in self.ratings.items], dtype=object)

    @cached_property
    def every_item(self) -> Mask:
        return np.ones(self.matrix.n_columns, np.bool_)

    @cached_property
    def likeness(self) -> Floats:
        """A row for each item, whose products say how alike two items are."""
        return likeness_vectors(self.matrix, self.scorer)

    def audience(self, positions: Indices) -> Audience:
        """Training users. One who is `UNKNOWN` has an empty history."""
        matrix = self.matrix
        if len(positions) == 1 and positions[0] != UNKNOWN:
            # A server asks for one user at a time, and slices are several times as quick.
            indptr = matrix.indptr[positions[0] : positions[0] + 2]
            row = slice(*indptr)
            rated = matrix.indices[row], matrix.values[row]
            history = RatingMatrix(indptr - indptr[0], *rated, matrix.n_columns)
            return Audience(self.scorer, positions, history)
        known = positions != UNKNOWN
        taken = matrix.take_rows(positions[known])
        indptr = indptr_of(np.where(known, matrix.row_counts[positions], 0))
        histories = RatingMatrix(indptr, taken.indices, taken.values, matrix.n_columns)
        return Audience(self.scorer, positions, histories)
