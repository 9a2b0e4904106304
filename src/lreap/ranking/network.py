"""The learnt ranker: a small network that corrects the sources' mean, from named features."""

from dataclasses import dataclass

import numpy as np

from lreap.arrays import Array, Floats
from lreap.errors import ModelFileError
from lreap.kernels.network import UNITS, network_scores
from lreap.ranking.features import FEATURES, columns_of
from lreap.storage import StoredArrays, as_json


@dataclass(frozen=True, eq=False)
class Network:
    """A linear term and two layers, as `network_scores` takes them, and a constant `bias`.

    `importance` is each feature's share of the loss that is added by holding it at its mean.
    """

    features: tuple[str, ...]
    bounds: Floats
    first: Floats
    second: Floats
    linear: Floats
    outputs: Floats
    bias: float
    importance: Floats

    def scores(self, table: Floats) -> Floats:
        """From a table shaped (inputs, people, candidates)."""
        layers = self.bounds, self.first, self.second, self.linear, self.outputs
        scores = network_scores(table.reshape(len(table), -1), *layers)
        return scores.reshape(table.shape[1:]) + np.float32(self.bias)

    def arrays(self) -> dict[str, Array]:
        return vars(self) | {"features": as_json(self.features), "bias": np.array([self.bias])}

    @classmethod
    def load(cls, stored: StoredArrays) -> "Network":
        features = tuple(stored.take_texts("features"))
        if not FEATURES.keys() >= set(features):
            raise ModelFileError("its ranker has a feature that this release lacks")
        size = len(columns_of(features))
        first = stored.take("first", np.float32, size + 1, None)
        second = stored.take("second", np.float32, first.shape[1] + 1, None)
        if first.shape[1] % UNITS or second.shape[1] % UNITS:
            raise ModelFileError("its ranker has a layer of the wrong width")
        return cls(
            features,
            stored.take("bounds", np.float32, size, 2),
            first,
            second,
            stored.take("linear", np.float32, size),
            stored.take("outputs", np.float32, second.shape[1]),
            stored.take("bias", np.float64, 1).item(),
            stored.take("importance", np.float32, len(features)),
        )
