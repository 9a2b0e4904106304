"""Item-to-item weights for a whole catalogue, in time and memory that grow with the data.

Each item is regressed on its nearest neighbours alone, as in fsSLIM (Ning and Karypis 2011).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lreap.arrays import UNKNOWN, Array, Floats, Indices, Offsets
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.errors import ModelFileError
from lreap.kernels.links import Rows, add_product, descend_weights, nearest_sources, product_at
from lreap.models.implicit.base import ItemModel
from lreap.models.implicit.strongest import links_table, strongest_total
from lreap.storage import StoredArrays
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.threads import Threads, spans

# Under a heavy penalty, a third sweep adds nothing.
SWEEPS = 2
# A source this many times as common as its target gets no weight to speak of, at a high cost.
LARGEST_RATIO = 500


@dataclass(frozen=True, eq=False)
class Neighbours(ItemModel):
    """Each star given to an item adds that item's row of `weights` to the scores."""

    weights: RatingMatrix

    @classmethod
    def none(cls, n_items: int) -> "Neighbours":
        nothing = np.empty(0, np.int32), np.empty(0, np.float32)
        return cls(RatingMatrix(np.zeros(n_items + 1, np.int64), *nothing, n_items))

    def scaled(self, weight: float) -> "Neighbours":
        return Neighbours(replace(self.weights, values=self.weights.values * np.float32(weight)))

    def add_scores(self, histories: RatingMatrix, rows: Indices, scores: Floats) -> None:
        """Add the scores of the given rows of `histories`."""
        if len(self.weights):
            add_product(triple(histories), rows, triple(self.weights), scores)

    def scores(self, histories: RatingMatrix) -> Floats:
        scores = np.zeros(histories.shape, np.float32)
        self.add_scores(histories, np.arange(histories.n_rows, dtype=np.int32), scores)
        return scores

    def pair_scores(self, histories: RatingMatrix, rows: Indices, items: Indices) -> Floats:
        return product_at(triple(histories), triple(self.weights), histories.n_columns, rows, items)

    def arrays(self) -> dict[str, Array]:
        return sparse_arrays(self.weights)

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "Neighbours":
        return cls(load_sparse(stored, n_items, n_items))


def triple(matrix: RatingMatrix) -> Rows:
    return matrix.indptr, matrix.indices, matrix.values


def sparse_arrays(matrix: RatingMatrix) -> dict[str, Array]:
    return {"indptr": matrix.indptr, "indices": matrix.indices, "weights": matrix.values}


def load_sparse(stored: StoredArrays, n_rows: int, n_columns: int) -> RatingMatrix:
    indptr = stored.take("indptr", np.int64, n_rows + 1)
    indices = stored.take("indices", np.int32, None)
    weights = stored.take("weights", np.float32, len(indices))
    if not (matrix := RatingMatrix(indptr, indices, weights, n_columns)).is_sound():
        raise ModelFileError(f"its {stored.prefix}indices do not match its items")
    return matrix


class _Items(NamedTuple):
    """Of each item, over all partitions. Its curvature is its squared norm plus its penalty."""

    counts: Offsets
    penalties: Floats
    curvatures: Floats
    neighbours: Offsets


def sparse_ridge(
    matrix: PartitionedMatrix, penalties: Array | float, neighbours: Array | int, threads: Threads
) -> RatingMatrix:
    """Sparse weights W, shaped (items, items), such that `matrix` @ W is near `matrix`.

    `penalties` are by source, and above zero. `neighbours` says how many sources each target may
    have, and no item is its own source. Each partition solves the regression on its own users. A
    weight is the mean of theirs, in which each counts by the source's curvature there.
    """
    penalties = np.full(matrix.n_columns, penalties, np.float32)
    curvatures = (matrix.column_sums(2) + penalties).astype(np.float32)
    room = np.full(matrix.n_columns, neighbours, np.int64)
    items = _Items(matrix.column_counts, penalties, curvatures, room)
    problem = matrix.shares, items, threads
    by_target = strongest_total(
        matrix.parts, _weights, *problem, room=room, scales=np.sqrt(curvatures)
    )
    return RatingMatrix.from_scipy(by_target).transposed()


def _weights(
    matrix: RatingMatrix, share: float, items: _Items, threads: Threads
) -> sparse.csr_array:
    """One partition's part of the weights, with a row for each target."""
    by_item = matrix.transposed()
    penalties = items.penalties * np.float32(share)
    squares = np.bincount(matrix.indices, matrix.values**2, matrix.n_columns)
    curvatures = (squares + penalties).astype(np.float32)
    room = indptr_of(np.where(by_item.row_counts, items.neighbours, 0))
    found = np.full(room[-1], UNKNOWN, np.int32)
    weights = np.zeros(room[-1], np.float32)
    # Each call sets up arrays as long as a row and a column, which its span should outweigh.
    cuts = spans(by_item.indptr, max(sum(matrix.shape) // 4, 16_384))
    search = triple(by_item), triple(matrix), np.sqrt(items.curvatures), room, found
    threads.distribute(nearest_sources, cuts, *search, indptr=room)
    found[items.counts[found] > LARGEST_RATIO * items.counts.repeat(np.diff(room))] = UNKNOWN
    problem = triple(by_item), triple(by_item), matrix.n_rows, penalties, curvatures
    threads.distribute(descend_weights, cuts, *problem, room, found, SWEEPS, weights, indptr=room)
    weights *= (curvatures / items.curvatures)[found]
    links = RatingMatrix(room, found, weights, matrix.n_columns).select(found != UNKNOWN)
    return links_table(links.row_counts, links.indices, links.values)
