"""The fitted parts that lists are made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lreap.arrays import Array, Floats, Mask
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.ranking.calibration import Calibration
from lreap.ranking.interest.model import Interest
from lreap.ranking.item_similarity import similarity_vectors
from lreap.ranking.taste import Taste, TrainingSet
from lreap.storage import StoredArrays, nested
from lreap.training.algorithm import Algorithm


@dataclass(frozen=True, eq=False)
class Ranker:
    """`matrix` holds every interaction. At least one of `taste` and `interest` is there."""

    matrix: RatingMatrix
    taste: Taste | None
    interest: Interest | None

    @property
    def default_love(self) -> float:
        if self.taste and self.taste.calibration and self.interest:
            return self.taste.calibration.love
        return 0.0 if self.interest else 1.0

    @cached_property
    def every_item(self) -> Mask:
        return np.ones(self.matrix.n_columns, np.bool_)

    @cached_property
    def item_similarity(self) -> Floats:
        """A row for each item, whose products say how alike two items are."""
        return similarity_vectors(self.matrix, self.taste)

    def arrays(self) -> dict[str, Array]:
        taste = self.taste
        parts = {
            "scorer": taste and taste.scorer,
            "calibration": taste and taste.calibration,
            "interest": self.interest,
        }
        arrays: dict[str, Array] = {}
        for name, part in parts.items():
            arrays |= nested(name, part.arrays() if part else {})
        return arrays

    @classmethod
    def load(cls, stored: StoredArrays, algorithm: Algorithm, matrix: RatingMatrix) -> "Ranker":
        training, taste, interest = TrainingSet.of(algorithm, matrix), None, None
        if "interest/items" in stored or not len(training.matrix):
            interest = Interest.load(stored.under("interest"), matrix.n_columns)
        if len(training.matrix):
            if None in algorithm.settings().values():
                raise ModelFileError("a setting has no value")
            calibrated = "calibration/values" in stored or interest
            taste = Taste(
                training,
                algorithm.load_scorer(stored.under("scorer"), training.matrix),
                Calibration.load(stored.under("calibration")) if calibrated else None,
            )
        return cls(matrix, taste, interest)
