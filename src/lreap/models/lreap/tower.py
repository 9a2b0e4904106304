"""One side of the local autoencoders: the users of a shard, or the items."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lreap.arrays import Floats, Offsets
from lreap.kernels.autoencoder import activate, deactivate, weigh
from lreap.kernels.simd import aligned_zeros
from lreap.models.lreap.inputs import row_scales, with_one
from lreap.models.lreap.network import Weights
from lreap.training.optimisers import Parameter
from lreap.training.threads import Threads

if TYPE_CHECKING:
    from lreap.models.lreap.algorithm import LREAP

_SPAN_ROWS = 512


class Tower:
    """A side's weights, and its codes and their gradients within the present step."""

    def __init__(
        self,
        settings: LREAP,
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

    def weigh(self, gradients: Floats) -> None:
        """Turn gradients of the vectors into gradients of the codes, in place."""
        self._threads.map(weigh, self._spans, self.closeness, gradients)

    def deactivate(self, gradients: Floats) -> Floats:
        """Turn gradients of the codes into those of the encoder's sums. Returns `dense`'s."""
        parts = self._threads.map(
            deactivate, self._spans, self._scales, self._features, self.codes, gradients
        )
        return sum(parts, start=np.zeros((self._features.shape[1], gradients.shape[1]), np.float32))
