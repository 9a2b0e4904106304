"""What the encoders and the loss make of a rating."""

import numpy as np

from lreap.arrays import Array, Floats, Offsets
from lreap.data.matrix import Counts, RatingMatrix
from lreap.kernels.folding import MEAN_SHRINKAGE, TYPICAL_COUNT
from lreap.models.lreap.settings import Settings

# The offset in the level term is shrunk as if by so many average ratings.
LEVEL_SHRINKAGE = 4


def encoder_inputs(settings: Settings, matrix: RatingMatrix, mean: float) -> Floats:
    """a(u,i) for each rating."""
    deviations = matrix.values - np.float32(mean)
    sums = np.bincount(matrix.rows(), deviations, matrix.n_rows)
    levels = (sums / (matrix.row_counts + MEAN_SHRINKAGE)).astype(np.float32)
    deviations -= np.repeat(levels, matrix.row_counts)
    inputs = (matrix.values + settings.contrast * deviations) / 5 - settings.midpoint
    return np.asarray(inputs, np.float32)


def row_scales(settings: Settings, counts: Offsets) -> Floats:
    """What each row's sum of inputs is multiplied by."""
    scales = (np.maximum(counts, 1) / TYPICAL_COUNT) ** -settings.row_scaling
    return np.asarray(scales, np.float32)


def gains(settings: Settings, stars: Array) -> Floats:
    """The value of a rating: itself, NDCG's gain on the same span of 4, or a blend of the two."""
    curved = 1 + 4 * (np.exp2(stars) - 2) / 30
    return np.asarray(stars + settings.gain * (curved - stars), np.float32)


def fame(matrix: Counts, others: Offsets) -> Floats:
    """Item popularity as a feature, given how many *others* rated each item. Typically 0."""
    counts = matrix.column_counts
    typical = counts @ np.sqrt(counts) / len(matrix)
    return np.asarray(2 * (np.sqrt(np.maximum(others, 0) + 1) / typical - 1), np.float32)


def with_one(features: Floats) -> Floats:
    """The features after a column of ones, whose weights are the hidden bias."""
    return np.hstack([np.ones((len(features), 1), np.float32), features])
