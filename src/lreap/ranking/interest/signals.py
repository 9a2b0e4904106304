"""Further signals of interest. Any implicit model can be one, and validation sets its weight."""

from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.models.implicit.base import ImplicitAlgorithm, ItemModel
from lreap.storage import StoredArrays, nested
from lreap.training.trainer import Run

# Each is tried in turn on top of those before it, and kept if it clearly helps.
SIGNALS: list[ImplicitAlgorithm] = []


class Signal(NamedTuple):
    """`model` knows the first `width` items. Any that were added since get 0."""

    algorithm: ImplicitAlgorithm
    model: ItemModel
    weight: float
    width: int

    @classmethod
    def fit(
        cls, algorithm: ImplicitAlgorithm, weight: float, matrix: RatingMatrix, run: Run
    ) -> "Signal":
        model = algorithm.resolved(matrix, run).learn(matrix, run)
        return cls(algorithm, model, weight, matrix.n_columns)

    def add_scores(self, histories: RatingMatrix, scores: Floats) -> None:
        scores[:, : self.width] += self.weight * self.model.scores(self._known(histories))

    def pair_scores(self, histories: RatingMatrix, rows: Indices, items: Indices) -> Floats:
        known = (items != UNKNOWN) & (items < self.width)
        scores = self.model.pair_scores(self._known(histories), rows, items * known)
        return np.where(known, self.weight * scores, 0)

    def _known(self, histories: RatingMatrix) -> RatingMatrix:
        return histories.of_columns(np.arange(histories.n_columns) < self.width)

    def arrays(self) -> dict[str, Array]:
        arrays = {"weight": np.array([self.weight]), **nested("model", self.model.arrays())}
        arrays["width"] = np.array([self.width], np.int64)
        return nested(f"signals/{self.algorithm.name}", arrays)


def load_signals(stored: StoredArrays, n_items: int) -> tuple[Signal, ...]:
    """Those that a file has. One that is newer than the file is left out."""
    signals = []
    for algorithm in SIGNALS:
        if "weight" in (own := stored.under(f"signals/{algorithm.name}")):
            width = min(own.take("width", np.int64, 1).item(), n_items)
            model = algorithm.restore(own.under("model"), width)
            signals.append(
                Signal(algorithm, model, own.take("weight", np.float64, 1).item(), width)
            )
    return tuple(signals)
