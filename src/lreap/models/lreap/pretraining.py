"""Starting the encoders from the best linear autoencoder of the ratings: their truncated SVD."""

import numpy as np

from lreap.arrays import Floats
from lreap.data.matrix import RatingMatrix
from lreap.models.lreap.settings import Settings
from lreap.models.svd import balanced, leading_vectors, offset_residuals

_RANK, _ROUNDS = 32, 4
# The share of the random start that stays, to tell the units apart.
_RANDOM_SHARE = 0.3


def pretrain(
    settings: Settings,
    matrix: RatingMatrix,
    encoders: tuple[Floats, Floats],
    random: np.random.Generator,
) -> None:
    """Move the users' and the items' encoders towards the singular vectors, in place.

    A unit gets the same random mix of them on both sides, so the codes' product starts as a
    reconstruction of what the offsets leave of the ratings.
    """
    scaled = balanced(matrix, offset_residuals(matrix))
    values, items = leading_vectors(scaled, min(_RANK, *matrix.shape), _ROUNDS, random)
    mix = random.standard_normal((len(values), settings.hidden * settings.anchors), np.float32)
    for encoder, factors in zip(encoders, (scaled @ items, items * values), strict=True):
        start = (factors @ mix).reshape(len(encoder), settings.hidden, settings.anchors)
        start *= settings.pretraining * settings.spread / max(start.std(), 1e-6)
        encoder *= _RANDOM_SHARE
        encoder.reshape(len(encoder), settings.hidden, -1)[..., : settings.anchors] += start
