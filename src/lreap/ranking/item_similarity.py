"""How alike items are: tried by the same people, and liked by the same people."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lreap.arrays import Array, Doubles, Floats
from lreap.data.matrix import RatingMatrix
from lreap.models.svd import balanced, leading_vectors, principal_axes
from lreap.ranking.rating_model import RatingModel

WIDTH = 32
# The number of ratings at which an item's vector is half believed.
HALF_BELIEF = 5
# The share of similarity that comes from the model's own item vectors, if it has any.
TASTE_SHARE = 0.3
# The share of `similar` that comes from shared raters, and not from the vectors.
RATERS_SHARE = 0.85
# How many singular values are damped, and how far towards the last of them.
DAMPED, DAMPING = 16, 0.5


def similarity_vectors(matrix: RatingMatrix, taste: RatingModel | None) -> Floats:
    """A row for each item. The product of two is a cosine, shrunk if either has few ratings."""
    width = min(WIDTH, max(min(matrix.shape) // 4, 2))
    weights = balanced(matrix, matrix.values)
    sizes, vectors = leading_vectors(weights, width, 4, np.random.default_rng(0))
    vectors = _unit(vectors * sizes)
    if taste and (own := taste.scorer.item_vectors()) is not None:
        own = np.pad(own, [(0, 1), (0, 0)])[taste.training.item_columns[:-1]]
        vectors = np.hstack([vectors * (1 - TASTE_SHARE) ** 0.5, _unit(own) * TASTE_SHARE**0.5])
    return vectors * _belief(matrix.column_counts)[:, None]


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit


@dataclass(frozen=True, eq=False)
class SharedRaters:
    """The cosine of two items' columns, with the leading singular values damped.

    Undamped, those make all that is popular alike. Vectors alone see little else, and so miss
    what ties just two items, such as a film and its sequel.
    """

    matrix: RatingMatrix
    # Taking away their products damps the Gram matrix. Shaped (items, `DAMPED`).
    excess: Floats
    scales: Doubles

    @classmethod
    def of(cls, matrix: RatingMatrix) -> "SharedRaters":
        table, width = matrix.csr(), min(DAMPED, max(min(matrix.shape) // 4, 1))
        vectors = leading_vectors(table, width, 3, np.random.default_rng(0))[1]
        # From an orthonormal basis of users, so that the damped matrix stays a Gram matrix.
        leading = table.T @ np.linalg.qr(table @ vectors).Q
        powers, axes = principal_axes(leading)
        powers = np.maximum(powers, np.float32(1e-12))
        excess = leading @ axes * np.sqrt(1 - (powers[-1] / powers) ** DAMPING)
        squares = np.bincount(matrix.indices, matrix.values**2, matrix.n_columns)
        norms = np.sqrt(np.maximum(squares - (excess**2).sum(axis=1), 1e-3 * squares + 1e-12))
        return cls(matrix, excess, _belief(matrix.column_counts) / norms)

    def cosines(self, item: int, n_items: int) -> Doubles:
        """With each item. One that is newer than the matrix has no raters to share."""
        matrix, cosines = self.matrix, np.zeros(n_items)
        if item < matrix.n_columns:
            entries = np.flatnonzero(matrix.indices == item)
            raters = matrix.take_rows(np.searchsorted(matrix.indptr, entries, side="right") - 1)
            products = raters.values * matrix.values[entries].repeat(raters.row_counts)
            shared = np.bincount(raters.indices, products, matrix.n_columns)
            damped = shared - np.einsum("ik,k->i", self.excess, self.excess[item])
            cosines[: len(damped)] = np.clip(damped * self.scales * self.scales[item], -1, 1)
        return cosines


def _belief(counts: Array) -> Floats:
    belief: Floats = np.sqrt(counts / (counts + HALF_BELIEF), dtype=np.float32)
    return belief


@dataclass(frozen=True, eq=False)
class ItemSimilarity:
    matrix: RatingMatrix
    rating_model: RatingModel | None

    def vectors(self, n_items: int) -> Floats:
        """A row for each item, whose products say how alike two items are."""
        vectors = self._vectors
        more = n_items - len(vectors)
        return np.pad(vectors, [(0, more), (0, 0)]) if more else vectors

    def to(self, item: int, n_items: int) -> Doubles:
        """How alike each item and this one are, from -1 to 1."""
        vectors = self.vectors(n_items)
        scores: Doubles = (vectors @ vectors[item]).astype(np.float64)
        return scores + RATERS_SHARE * (self._shared_raters.cosines(item, n_items) - scores)

    def arrays(self) -> dict[str, Array]:
        return {}

    @cached_property
    def _vectors(self) -> Floats:
        return similarity_vectors(self.matrix, self.rating_model)

    @cached_property
    def _shared_raters(self) -> SharedRaters:
        return SharedRaters.of(self.matrix)
