"""How alike items are: tried by the same people, and liked by the same people."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices, Mask, Offsets
from lreap.data.matrix import RatingMatrix
from lreap.data.tails import modelled_items
from lreap.errors import ModelFileError
from lreap.kernels.neighbours import nearest_items
from lreap.models.implicit.sparse_ridge import triple
from lreap.models.implicit.strongest import from_padded, strongest_total, to_padded
from lreap.models.svd import axes_of, balanced, leading_vectors, principal_axes
from lreap.ranking.rating_model import RatingModel
from lreap.storage import StoredArrays
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.threads import Threads, spans

WIDTH = 32
# The number of ratings at which an item's vector is half believed.
HALF_BELIEF = 5
# The share of similarity that comes from the model's own item vectors, if it has any.
MODEL_SHARE = 0.3
# The share of `similar` that comes from shared raters, and not from the vectors.
RATERS_SHARE = 0.85
# How many singular values are damped, and how far towards the last of them.
DAMPED, DAMPING = 16, 0.5
# An item keeps between so many neighbours, and all items together about so many.
FEWEST_NEIGHBOURS, MOST_NEIGHBOURS, ALL_NEIGHBOURS = 20, 100, 2_000_000
# The most pairs of one user's items to count, over all users, and the more for each entry.
MOST_PAIRS, PAIRS_AN_ENTRY = 400_000_000, 50
# Beyond so many items most of those pairs are distinct, and each costs so many times as much.
SMALL_CATALOGUE, DISTINCT_COST = 10_000, 5


@dataclass(frozen=True, eq=False)
class ItemSimilarity:
    """A row for each item of the fit. A later item is like none.

    The product of two `item_vectors` is a cosine, shrunk if either item has few ratings. Those
    miss what ties just two items, such as a film and its sequel, which `neighbours` and their
    `cosines` hold. A short row of those ends in `UNKNOWN`.
    """

    item_vectors: Floats
    neighbours: Indices
    cosines: Floats

    @classmethod
    def fit(
        cls, matrix: PartitionedMatrix, rating_model: RatingModel | None, threads: Threads
    ) -> "ItemSimilarity":
        """From a `matrix` whose values are all above zero."""
        similarity = cls(_vectors(matrix, rating_model), *damped_neighbours(matrix, threads))
        # In a large catalogue, rows for the items that one user took would dwarf the data.
        rare = (matrix.column_counts < 2) & ~modelled_items(matrix)
        similarity.item_vectors[rare] = similarity.cosines[rare] = 0
        similarity.neighbours[rare] = UNKNOWN
        return similarity

    def vectors(self, n_items: int) -> Floats:
        """A row for each item, whose products say how alike two items are."""
        more = n_items - len(self.item_vectors)
        return np.pad(self.item_vectors, [(0, more), (0, 0)]) if more else self.item_vectors

    def to(self, item: int, n_items: int) -> Doubles:
        """How alike each item and this one are, from -1 to 1."""
        vectors, scores = self.item_vectors, np.zeros(n_items)
        if item < len(vectors):
            scores[: len(vectors)] = (1 - RATERS_SHARE) * np.einsum(
                "ik,k->i", vectors, vectors[item]
            )
            known = self.neighbours[item] != UNKNOWN
            scores[self.neighbours[item, known]] += RATERS_SHARE * self.cosines[item, known]
        return np.clip(scores, -1, 1)

    def arrays(self) -> dict[str, Array]:
        kept = np.logical_or(self.item_vectors.any(axis=1), self.cosines.any(axis=1))
        return {
            "kept": kept,
            "vectors": self.item_vectors[kept],
            "neighbours": self.neighbours[kept],
            "cosines": self.cosines[kept],
        }

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "ItemSimilarity":
        kept = stored.take("kept", np.bool_, None)
        vectors = stored.take("vectors", np.float32, int(kept.sum()), None)
        neighbours = stored.take("neighbours", np.int32, len(vectors), None)
        cosines = stored.take("cosines", np.float32, *neighbours.shape)
        if len(kept) > n_items or ((neighbours < UNKNOWN) | (neighbours >= len(kept))).any():
            raise ModelFileError("its similar items do not match its items")
        if max(np.abs(each).max(initial=0) for each in (vectors, cosines)) > 1:
            raise ModelFileError("its similarities are out of range")
        return cls(
            _spread(vectors, kept, 0), _spread(neighbours, kept, UNKNOWN), _spread(cosines, kept, 0)
        )


def _spread(rows: Array, places: Mask, gap: int) -> Array:
    table = np.full((len(places), rows.shape[1]), gap, rows.dtype)
    table[places] = rows
    return table


def _vectors(matrix: PartitionedMatrix, rating_model: RatingModel | None) -> Floats:
    width = min(WIDTH, max(min(matrix.shape) // 4, 2))
    weights = matrix.map(_balanced, matrix.column_counts)
    sizes, vectors = leading_vectors(weights, width, 4, np.random.default_rng(0))
    vectors = _unit(vectors * sizes)
    if rating_model and (own := rating_model.scorer.item_vectors()) is not None:
        own = _unit(own)
        if own.shape[1] > WIDTH:
            own = _unit(own @ principal_axes(own)[1][:, :WIDTH])
        own = np.pad(own, [(0, 1), (0, 0)])[rating_model.training.item_columns[:-1]]
        vectors = np.hstack([vectors * (1 - MODEL_SHARE) ** 0.5, own * MODEL_SHARE**0.5])
    return vectors * _belief(matrix.column_counts)[:, None]


def _balanced(matrix: RatingMatrix, counts: Offsets) -> RatingMatrix:
    return matrix.with_values(balanced(matrix, matrix.values, counts).data)


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit


def damped_neighbours(matrix: PartitionedMatrix, threads: Threads) -> tuple[Indices, Floats]:
    """Each item's nearest by the cosine of their columns, with the leading singular values damped.

    Undamped, those make all that is popular alike.
    """
    matrix = matrix.map(_thinned)
    excess = _excess(matrix)
    squares = matrix.column_sums(2)
    norms = np.sqrt(np.maximum(squares - (excess**2).sum(axis=1), 1e-3 * squares + 1e-12))
    scales = (_belief(matrix.column_counts) / norms).astype(np.float32)
    width = min(max(ALL_NEIGHBOURS // matrix.n_columns, FEWEST_NEIGHBOURS), MOST_NEIGHBOURS)
    width = min(width, matrix.n_columns)
    problem = matrix.shares, excess, scales, width, threads
    items, cosines = to_padded(strongest_total(matrix.parts, _cosines, *problem, room=width), width)
    return items, np.minimum(cosines, 1)


def _cosines(
    matrix: RatingMatrix, share: float, excess: Floats, scales: Floats, width: int, threads: Threads
) -> sparse.csr_array:
    """One partition's part of the largest cosines. It takes away its `share` of the excess."""
    excess = excess * np.float32(share**0.5)
    items = np.full((matrix.n_columns, width), UNKNOWN, np.int32)
    cosines = np.zeros(items.shape, np.float32)
    by_item = matrix.transposed()
    columns = triple(by_item), triple(matrix), excess, np.linalg.norm(excess, axis=1), scales
    threads.map(nearest_items, spans(by_item.indptr), *columns, items, cosines)
    return from_padded(items, cosines)


def _thinned(matrix: RatingMatrix) -> RatingMatrix:
    """With the longest rows thinned at random, since the work grows with their squares."""
    counts, most = matrix.row_counts, float(matrix.row_counts.max())
    cost = 1 if matrix.n_columns <= SMALL_CATALOGUE else DISTINCT_COST
    while (np.minimum(counts, most) ** 2).sum() > MOST_PAIRS / cost + PAIRS_AN_ENTRY * len(matrix):
        most *= 0.9
    if most == counts.max():
        return matrix
    draws = np.random.default_rng(0).random(len(matrix), np.float32)
    return matrix.select(draws * counts.repeat(counts) < most)


def _excess(matrix: PartitionedMatrix) -> Floats:
    """A row for each item. Taking away their products damps the Gram matrix."""
    width = min(DAMPED, max(min(matrix.shape) // 4, 1))
    vectors = leading_vectors(matrix, width, 3, np.random.default_rng(0))[1]
    images = matrix.gram_times(vectors)
    # From an orthonormal basis of users, so that the damped matrix stays a Gram matrix.
    squares, basis = axes_of(vectors.T @ images)
    leading = images @ (basis / np.sqrt(np.maximum(squares, 1e-6 * squares[0])))
    powers, axes = principal_axes(leading)
    powers = np.maximum(powers, np.float32(1e-12))
    excess = leading @ axes * np.sqrt(1 - (powers[-1] / powers) ** DAMPING)
    return np.ascontiguousarray(excess, np.float32)


def _belief(counts: Array) -> Floats:
    belief: Floats = np.sqrt(counts / (counts + HALF_BELIEF), dtype=np.float32)
    return belief
