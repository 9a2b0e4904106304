"""How alike items are: tried by the same people, and liked by the same people."""

import numpy as np

from lreap.arrays import Floats
from lreap.data.matrix import RatingMatrix
from lreap.models.svd import balanced, leading_vectors
from lreap.ranking.taste import Taste

WIDTH = 32
# The number of ratings at which an item's vector is half believed.
HALF_BELIEF = 5
# The share of similarity that comes from the model's own item vectors, if it has any.
TASTE_SHARE = 0.3


def similarity_vectors(matrix: RatingMatrix, taste: Taste | None) -> Floats:
    """A row for each item. The product of two is a cosine, shrunk if either has few ratings."""
    width = min(WIDTH, max(min(matrix.shape) // 4, 2))
    weights = balanced(matrix, matrix.values)
    sizes, vectors = leading_vectors(weights, width, 4, np.random.default_rng(0))
    vectors = _unit(vectors * sizes)
    if taste and (own := taste.scorer.item_vectors()) is not None:
        own = np.pad(own, [(0, 1), (0, 0)])[taste.training.item_columns[:-1]]
        vectors = np.hstack([vectors * (1 - TASTE_SHARE) ** 0.5, _unit(own) * TASTE_SHARE**0.5])
    counts = matrix.column_counts[:, None]
    similarity: Floats = vectors * np.sqrt(counts / (counts + HALF_BELIEF), dtype=np.float32)
    return similarity


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit
