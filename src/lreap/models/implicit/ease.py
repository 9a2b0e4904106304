"""Item-to-item weights among the most rated items: EASE (Steck 2019), on stars / 5."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from lreap.arrays import UNKNOWN, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.interest import Bytes, follow_links, upper_gram
from lreap.training.threads import Threads, spans

# The table takes this squared in space and cubed in time.
LARGEST_HEAD = 4096


@dataclass(frozen=True, eq=False)
class Links:
    """Each star given to item `head[a]` adds `units[a] * table[a, b]` to item `head[b]`.

    A weight takes one byte, because reading them is most of the cost of a list.
    """

    head: Indices
    units: Floats
    table: Bytes
    n_items: int

    @classmethod
    def none(cls, n_items: int) -> "Links":
        return cls(
            np.empty(0, np.int32), np.empty(0, np.float32), np.empty((0, 0), np.int8), n_items
        )

    @cached_property
    def slots(self) -> Indices:
        """Each item's place in `head`, or `UNKNOWN`."""
        return _slots(self.head, self.n_items)

    def follow(self, histories: RatingMatrix) -> Floats:
        """Each history's score for each item of the head."""
        rated = histories.indptr, histories.indices, histories.values
        return follow_links(*rated, self.slots, self.units, self.table)


def head_size(matrix: RatingMatrix) -> int:
    """How many items get links: about 1,300 for 100,000 ratings, and 2,000 for a million."""
    return min(64 * round(2 * math.pow(len(matrix), 0.2)), LARGEST_HEAD, matrix.n_columns)


def fit_links(matrix: RatingMatrix, threads: Threads, weight: float = 1.0) -> Links:
    """Regress each item of the head on all the others. Scores come out times `weight`."""
    size = head_size(matrix)
    head = np.sort(np.argsort(-matrix.column_counts, kind="stable")[:size]).astype(np.int32)
    gram = _gram(matrix, head, threads)
    # Accuracy is flat over a factor of four in the penalty. Its second term keeps single
    # precision enough for the inverse.
    penalty = 150 * (len(matrix) / 1e5) ** 0.3 + 1e-5 * np.trace(gram)
    gram[np.diag_indices(size)] += penalty
    # Transposed, the upper triangle is the lower one in the order that LAPACK changes in place.
    root, _ = lapack.spotrf(gram.T, lower=True, overwrite_a=True)
    inverse, _ = lapack.spotri(root, lower=True, overwrite_c=True)
    weights = np.add(inverse, inverse.T, order="C")
    weights /= -inverse.diagonal()
    np.fill_diagonal(weights, 0)
    units = np.maximum(np.abs(weights).max(axis=1) / 127, 1e-12)
    table = np.rint(weights / units[:, None]).astype(np.int8)
    return Links(head, units * np.float32(weight / 5), table, matrix.n_columns)


def _slots(head: Indices, n_items: int) -> Indices:
    slots = np.full(n_items, UNKNOWN, np.int32)
    slots[head] = np.arange(len(head))
    return slots


def _gram(matrix: RatingMatrix, head: Indices, threads: Threads) -> Floats:
    size, slots = len(head), _slots(head, matrix.n_columns)
    kept = matrix.select(slots[matrix.indices] != UNKNOWN)
    rows = RatingMatrix(kept.indptr, slots[kept.indices], kept.values / np.float32(5), size)
    sides = rows.transposed(), rows
    arrays = [array for side in sides for array in (side.indptr, side.indices, side.values)]
    gram = np.zeros((size, size), np.float32)
    threads.map(upper_gram, spans(sides[0].indptr), *arrays, gram)
    return gram
