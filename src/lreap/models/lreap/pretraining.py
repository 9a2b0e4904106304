"""Starting the encoders from the best linear autoencoder of the ratings: their truncated SVD."""

from typing import NamedTuple

import numpy as np

from lreap.arrays import Doubles, Floats, Offsets
from lreap.data.matrix import RatingMatrix
from lreap.models.defaults import mean_rating
from lreap.models.lreap.settings import Settings
from lreap.models.svd import balanced, item_offsets, leading_vectors, user_residuals

_RANK, _ROUNDS = 32, 4
# The share of the random start that stays, to tell the units apart.
_RANDOM_SHARE = 0.3


class Pretraining(NamedTuple):
    """Moves the users' and the items' encoders towards the singular vectors.

    A unit gets the same random `mix` of them on both sides, so the codes' product starts as a
    reconstruction of what the offsets leave of the ratings. It holds nothing of a user, so each
    shard starts its own.
    """

    mean: float
    offsets: Doubles
    counts: Offsets
    values: Floats
    vectors: Floats
    mix: Floats
    user_spread: float

    @classmethod
    def find(
        cls, settings: Settings, matrix: RatingMatrix, random: np.random.Generator
    ) -> "Pretraining":
        mean = mean_rating(matrix)
        residuals = user_residuals(matrix, mean)
        offsets = item_offsets(matrix, residuals)
        scaled = balanced(matrix, residuals - offsets[matrix.indices])
        values, vectors = leading_vectors(scaled, min(_RANK, *matrix.shape), _ROUNDS, random)
        mix = random.standard_normal((len(values), settings.hidden * settings.anchors), np.float32)
        spread = (scaled @ vectors @ mix).std()
        return cls(mean, offsets, matrix.column_counts, values, vectors, mix, spread)

    def move_items(self, settings: Settings, encoder: Floats) -> None:
        start = (self.vectors * self.values) @ self.mix
        _move(settings, encoder, start, start.std())

    def move_users(self, settings: Settings, encoder: Floats, matrix: RatingMatrix) -> None:
        residuals = user_residuals(matrix, self.mean) - self.offsets[matrix.indices]
        start = balanced(matrix, residuals, self.counts) @ self.vectors @ self.mix
        _move(settings, encoder, start, self.user_spread)


def _move(settings: Settings, encoder: Floats, start: Floats, spread: float) -> None:
    start *= settings.pretraining * settings.spread / max(spread, 1e-6)
    encoder *= _RANDOM_SHARE
    units = encoder.reshape(len(encoder), settings.hidden, encoder.shape[1] // settings.hidden)
    units[..., : settings.anchors] += start.reshape(len(start), settings.hidden, settings.anchors)
