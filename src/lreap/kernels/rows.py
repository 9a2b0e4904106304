"""Helpers for one sparse row against a dense table whose width is a multiple of `LANES`."""

import numpy as np

from lreap.arrays import Floats, Offsets
from lreap.kernels.compile import inline
from lreap.kernels.simd import (
    BLOCK,
    LANES,
    load,
    load_block,
    prefetch,
    splat,
    splat_block,
    store,
    total,
)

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
def sum_rows(
    table: Floats,
    row_starts: Offsets,
    weights: Floats,
    count: int,
    accumulate: bool,
    out: Floats,
    at: int,
) -> None:
    """Write, or add, at flat index `at` the weighted sum of the rows at flat `row_starts`."""
    if accumulate and not count:
        return
    width = table.shape[1]
    blocked = width - width % BLOCK
    for lane in range(0, blocked, BLOCK):
        block = load_block(out, at + lane) if accumulate else splat_block(0)
        for n in range(count):
            ahead = row_starts[np.uint64(min(n + 2 * AHEAD, count - 1))] + lane
            for line in range(0, BLOCK, LANES):
                prefetch(table, ahead + line)
            block += weights[n] * load_block(table, row_starts[n] + lane)
        store(out, at + lane, block)
    for lane in range(blocked, width, LANES):
        vector = load(out, at + lane) if accumulate else splat(0)
        for n in range(count):
            vector += weights[n] * load(table, row_starts[n] + lane)
        store(out, at + lane, vector)


@inline
def dot(left: Floats, left_at: int, right: Floats, right_at: int) -> np.float32:
    """The dot product of two rows, given by their flat indices."""
    products = splat(0)
    for lane in range(0, left.shape[1], LANES):
        products += load(left, left_at + lane) * load(right, right_at + lane)
    product: np.float32 = total(products)
    return product
