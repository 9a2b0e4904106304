"""Helpers for one sparse row against a dense table whose width is a multiple of `LANES`."""

import numpy as np

from lreap.arrays import Floats, Offsets
from lreap.kernels.compile import inline
from lreap.kernels.simd import LANES, load, prefetch, splat, total

# How many rows ahead to ask the memory for.
AHEAD = 6


@inline
def longest_row(first: int, last: int, indptr: Offsets) -> int:
    longest = 0
    for row in range(first, last):
        longest = max(longest, indptr[row + 1] - indptr[row])
    return longest


@inline
def prefetch_row(table: Floats, row_start: int) -> None:
    for lane in range(0, table.shape[1], LANES):
        prefetch(table, row_start + lane)


@inline
def dot(left: Floats, left_at: int, right: Floats, right_at: int) -> np.float32:
    """The dot product of two rows, given by their flat indices."""
    products = splat(0)
    for lane in range(0, left.shape[1], LANES):
        products += load(left, left_at + lane) * load(right, right_at + lane)
    product: np.float32 = total(products)
    return product
