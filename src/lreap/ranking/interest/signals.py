"""Further signals of interest. Any implicit model can be one, and validation sets its weight."""

from typing import NamedTuple

import numpy as np

from lreap.arrays import Array
from lreap.data.matrix import RatingMatrix
from lreap.models.implicit.base import ImplicitAlgorithm, ItemModel
from lreap.storage import StoredArrays, nested
from lreap.training.trainer import Run

# Each is tried in turn on top of those before it, and kept if it clearly helps.
SIGNALS: list[ImplicitAlgorithm] = []


class Signal(NamedTuple):
    algorithm: ImplicitAlgorithm
    model: ItemModel
    weight: float

    @classmethod
    def fit(
        cls, algorithm: ImplicitAlgorithm, weight: float, matrix: RatingMatrix, run: Run
    ) -> "Signal":
        return cls(algorithm, algorithm.resolved(matrix, run).learn(matrix, run), weight)

    def arrays(self) -> dict[str, Array]:
        arrays = {"weight": np.array([self.weight]), **nested("model", self.model.arrays())}
        return nested(f"signals/{self.algorithm.name}", arrays)


def load_signals(stored: StoredArrays, n_items: int) -> tuple[Signal, ...]:
    """Those that a file has. One that is newer than the file is left out."""
    signals = []
    for algorithm in SIGNALS:
        if "weight" in (own := stored.under(f"signals/{algorithm.name}")):
            model = algorithm.restore(own.under("model"), n_items)
            signals.append(Signal(algorithm, model, own.take("weight", np.float64, 1).item()))
    return tuple(signals)
