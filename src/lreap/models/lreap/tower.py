"""One side of the local autoencoders: the users of a shard, or the items."""

import numpy as np

from lreap.arrays import Floats, Offsets
from lreap.kernels.autoencoder import activate, backpropagate
from lreap.kernels.simd import aligned_zeros
from lreap.models.lreap.inputs import row_scales, with_one
from lreap.models.lreap.network import Weights
from lreap.models.lreap.settings import Settings
from lreap.training.optimisers import Parameter
from lreap.training.threads import Threads

_SPAN_ROWS = 512


class Tower:
    """A tower's weights, and its codes and their gradients within the present step."""

    def __init__(
        self,
        settings: Settings,
        weights: Weights,
        closeness: Floats,
        features: Floats,
        counts: Offsets,
        threads: Threads,
    ) -> None:
        penalty = settings.penalty / settings.anchors
        self.encoder = Parameter(weights.encoder, penalty)
        self.decoder = Parameter(weights.decoder, penalty)
        self.decoder_bias = Parameter(weights.decoder_bias)
        self.closeness = closeness
        self.codes, self.vectors, self.gradients = (
            aligned_zeros(*weights.encoder.shape) for _ in range(3)
        )
        self._scales = row_scales(settings, counts) / np.float32(1 - settings.dropout)
        self._features = with_one(features)
        self._centre = settings.centre
        self._threads = threads
        rows = len(counts)
        self._spans = [(at, min(at + _SPAN_ROWS, rows)) for at in range(0, rows, _SPAN_ROWS)]

    def parameters(self) -> dict[str, Parameter]:
        return {name: getattr(self, name) for name in Weights._fields}

    def for_reconstruction(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.closeness, self.codes, self.decoder.values, self.decoder_bias.values

    def activate(self, dense: Floats) -> None:
        """Turn the encoder's sums, found in `codes`, into `codes` and `vectors`."""
        arrays = self._scales, self._features, dense, self.closeness, self._centre
        self._threads.map(activate, self._spans, *arrays, self.codes, self.vectors)

    def backpropagate(self, gradients: Floats) -> Floats:
        """Turn gradients of the codes into those of the encoder's sums. Returns `dense`'s."""
        parts = self._threads.map(
            backpropagate, self._spans, self._scales, self._features, self.codes, gradients
        )
        return sum(parts, start=np.zeros((self._features.shape[1], gradients.shape[1]), np.float32))
