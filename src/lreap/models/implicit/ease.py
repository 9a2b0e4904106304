"""Item-to-item weights among the most rated items: EASE (Steck 2019), on stars / 5."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import Counts, RatingMatrix
from lreap.errors import ModelFileError
from lreap.kernels.implicit import Bytes, follow_links, upper_gram
from lreap.models.defaults import filled
from lreap.models.implicit.base import ImplicitAlgorithm, ItemModel
from lreap.storage import StoredArrays
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.settings import setting
from lreap.training.threads import Threads, spans
from lreap.training.trainer import Run


@dataclass(frozen=True, eq=False)
class ItemWeights(ItemModel):
    """Each star given to item `head[a]` adds `units[a] * table[a, b]` to item `head[b]`.

    A weight takes one byte, because reading them is most of the cost of a list.
    """

    head: Indices
    units: Floats
    table: Bytes
    n_items: int

    @classmethod
    def none(cls, n_items: int) -> "ItemWeights":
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

    def scaled(self, weight: float) -> "ItemWeights":
        return replace(self, units=self.units * np.float32(weight))

    def scores(self, histories: RatingMatrix) -> Floats:
        scores = np.zeros(histories.shape, np.float32)
        scores[:, self.head] = self.follow(histories)
        return scores

    def arrays(self) -> dict[str, Array]:
        return {"head": self.head, "link_units": self.units, "links": self.table}

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "ItemWeights":
        head = stored.take("head", np.int32, None)
        if ((head < 0) | (head >= n_items)).any():
            raise ModelFileError("its links do not match its items")
        units = stored.take("link_units", np.float32, len(head))
        return cls(head, units, stored.take("links", np.int8, len(head), len(head)), n_items)


@dataclass(frozen=True, kw_only=True)
class EASE(ImplicitAlgorithm):
    """A ridge regression of each item on all the others, in closed form."""

    name = "ease"

    penalty: float = setting(
        float, None, "L2 penalty on the weights.", bounds=(1e-3, 1e9), search=(10.0, 5000.0)
    )
    head: int = setting(
        int,
        10_000,
        "How many of the most rated items take part. Memory grows with its square, and time with "
        "its cube.",
        bounds=(1, 100_000),
    )

    def resolved(self, matrix: RatingMatrix, run: Run) -> Self:
        return filled(self, penalty=default_penalty(matrix))

    def memory(self, matrix: RatingMatrix) -> int:
        return 16 * min(self.head, matrix.n_columns) ** 2 + 48 * len(matrix)

    def learn(self, matrix: RatingMatrix, run: Run) -> ItemWeights:
        size = min(self.head, matrix.n_columns)
        return fit_ease(PartitionedMatrix.of(matrix), size, self.penalty, run.threads)

    def restore(self, stored: StoredArrays, n_items: int) -> ItemWeights:
        return ItemWeights.load(stored, n_items)


def default_penalty(matrix: Counts) -> float:
    """Accuracy is flat over a factor of four around it."""
    return float(150 * (len(matrix) / 1e5) ** 0.3)


def fit_ease(
    matrix: PartitionedMatrix, size: int, penalty: Array | float, threads: Threads
) -> ItemWeights:
    """Regress each of the `size` most rated items on all the others among them."""
    head = np.sort(np.argsort(-matrix.column_counts, kind="stable")[:size]).astype(np.int32)
    gram = matrix.parts.total(_gram, head, threads)
    # The second term keeps single precision enough for the inverse.
    gram[np.diag_indices(size)] += np.full(matrix.n_columns, penalty)[head] + 1e-5 * np.trace(gram)
    # Transposed, the upper triangle is the lower one in the order that LAPACK changes in place.
    root, _ = lapack.spotrf(gram.T, lower=True, overwrite_a=True)
    inverse, _ = lapack.spotri(root, lower=True, overwrite_c=True)
    weights = np.add(inverse, inverse.T, order="C")
    weights /= -inverse.diagonal()
    np.fill_diagonal(weights, 0)
    units = np.maximum(np.abs(weights).max(axis=1) / 127, 1e-12)
    table = np.rint(weights / units[:, None]).astype(np.int8)
    return ItemWeights(head, units / np.float32(5), table, matrix.n_columns)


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
    threads.distribute(upper_gram, spans(sides[0].indptr), *arrays, gram)
    return gram
