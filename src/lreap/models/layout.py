"""A rating matrix arranged for the training kernels."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from lreap.arrays import Indices, Offsets
from lreap.data.matrix import RatingMatrix
from lreap.kernels.sampling import Hashes, entry_hashes
from lreap.training.threads import Threads, spans

# So many users' rows of a table, and their ratings' gradients, stay in a processor's cache.
BAND_USERS = 8192
# Each band rewrites the items' rows. That pays only from so many ratings an item, on average.
BAND_RATINGS = 16


class View:
    """Where the ratings lie, seen from one side: band after band, and in each by row.

    A band is a range of columns that fits the cache. `indptr` has a row for each, and `spans` cuts
    the work of all of them together.
    """

    def __init__(self, indptr: Offsets, indices: Indices, hashes: Hashes) -> None:
        self.indptr, self.indices, self.hashes = indptr, indices, hashes
        self.spans = spans((indptr - indptr[:, :1]).sum(axis=0))
        self._band_spans = [spans(row - row[0]) for row in indptr]

    def map(self, threads: Threads, kernel: Callable[..., None], *arguments: Any) -> None:
        """Run a kernel on each band in turn. The first band sets its sums, and the rest add."""
        for band, cuts in enumerate(self._band_spans):
            threads.map(kernel, cuts, self.indptr[band], band > 0, self.indices, *arguments)


class Layout:
    """The ratings by user, in ascending order and one band, and by item, in bands of users.

    `matrix` holds the entries in the first order, which every per-rating array follows.
    Indexing such an array by `item_order` gives the second order.
    """

    def __init__(self, matrix: RatingMatrix, first_entry: int = 0) -> None:
        bounds = _band_bounds(matrix)
        indices, raters, item_order = (np.empty(len(matrix), np.int32) for _ in range(3))
        values = np.empty_like(matrix.values)
        item_indptr = np.empty((len(bounds) - 1, matrix.n_columns + 1), np.int64)
        for indptr, (first, last) in zip(item_indptr, pairwise(bounds), strict=True):
            start, end = matrix.indptr[first], matrix.indptr[last]
            band = _ascending(matrix.slice_rows(first, last))
            indices[start:end], values[start:end] = band.indices, band.values
            transposed = band.csr(np.arange(start, end, dtype=np.int32)).tocsc()
            raters[start:end], item_order[start:end] = transposed.indices + first, transposed.data
            indptr[:] = transposed.indptr + start
        self.matrix = RatingMatrix(matrix.indptr, indices, values, matrix.n_columns)
        self.item_order: Indices = item_order
        hashes = entry_hashes(first_entry, len(matrix))
        self.by_user = View(matrix.indptr[None], indices, hashes)
        self.by_item = View(item_indptr, raters, hashes[item_order])

    def pair_counts(self) -> Offsets:
        """How many pairs of items each user rated differently."""
        matrix = self.matrix
        new_group = np.ones(len(matrix) + 1, np.bool_)
        new_group[1:-1] = matrix.values[1:] != matrix.values[:-1]
        new_group[matrix.indptr] = True
        bounds = np.flatnonzero(new_group)
        tied = np.append(0, np.cumsum(np.diff(bounds) ** 2))[np.searchsorted(bounds, matrix.indptr)]
        counts: Offsets = (matrix.row_counts**2 - np.diff(tied)) // 2
        return counts


def _band_bounds(matrix: RatingMatrix) -> list[int]:
    """The first user of each band, and then the number of users."""
    wanted = round(matrix.n_rows / BAND_USERS)
    affordable = len(matrix) // max(BAND_RATINGS * matrix.n_columns, 1)
    count = max(min(wanted, affordable), 1)
    return [matrix.n_rows * band // count for band in range(count + 1)]


def _ascending(matrix: RatingMatrix) -> RatingMatrix:
    # The bits of positive floats sort as the floats do.
    keys = matrix.rows().astype(np.int64) << 32 | matrix.values.view(np.int32)
    order = np.argsort(keys, kind="stable")
    return RatingMatrix(
        matrix.indptr, matrix.indices[order], matrix.values[order], matrix.n_columns
    )
