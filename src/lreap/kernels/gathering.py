"""Passes over rows of a table that lie at random in memory.

`starts` holds the flat index of each row that a whole span of work will read, so that the first
rows of one sum are fetched during the last of the sum before.
"""

import numpy as np

from lreap.arrays import Floats, Indices, Offsets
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
    totals,
)

# How many rows ahead to ask the memory for. `starts` must end with so many zeros.
SPARE = 16


@inline
def weighted_sum(
    table: Floats,
    starts: Offsets,
    weights: Floats,
    first: int,
    count: int,
    accumulate: bool,
    out: Floats,
    at: int,
) -> None:
    """Write, or add, at flat index `at` the weighted sum of `count` rows from `first` on.

    One pass sums up to two blocks of each row. Its branches go the same way every time.
    """
    if accumulate and not count:
        return
    for lane in range(0, table.shape[1], 2 * BLOCK):
        end = min(lane + 2 * BLOCK, table.shape[1])
        tail = lane + BLOCK if lane + BLOCK <= end else lane
        block, a, b, c, d = splat_block(0), splat(0), splat(0), splat(0), splat(0)
        for n in range(np.uint64(first), np.uint64(first + count)):
            here, weight, ahead = starts[n], weights[n], starts[n + np.uint64(SPARE)]
            if tail > lane:
                for line in range(0, BLOCK, LANES):
                    prefetch(table, ahead + lane + line)
                block += weight * load_block(table, here + lane)
            if tail < end:
                prefetch(table, ahead + tail)
                a += weight * load(table, here + tail)
            if tail + LANES < end:
                prefetch(table, ahead + tail + LANES)
                b += weight * load(table, here + tail + LANES)
            if tail + 2 * LANES < end:
                prefetch(table, ahead + tail + 2 * LANES)
                c += weight * load(table, here + tail + 2 * LANES)
            if tail + 3 * LANES < end:
                prefetch(table, ahead + tail + 3 * LANES)
                d += weight * load(table, here + tail + 3 * LANES)
        if tail > lane:
            store(out, at + lane, block + load_block(out, at + lane) if accumulate else block)
        for vector in (a, b, c, d):
            if tail < end:
                store(out, at + tail, vector + load(out, at + tail) if accumulate else vector)
            tail += LANES


@inline
def dots(
    row: Floats,
    at: int,
    table: Floats,
    starts: Offsets,
    first: int,
    count: int,
    scratch: Floats,
    out: Floats,
) -> None:
    """The products of the row at `at` with `count` rows from `first` on, four at a time.

    `scratch` holds `LANES` vectors, and `out` has `LANES` spare places.
    """
    for n in range(0, count, 4):
        a = b = c = d = splat(0)
        i, j, k, m = _four(starts, first + n)
        ahead = _four(starts, first + n + SPARE - 4)
        for lane in range(0, table.shape[1], LANES):
            prefetch(table, ahead[0] + lane)
            prefetch(table, ahead[1] + lane)
            prefetch(table, ahead[2] + lane)
            prefetch(table, ahead[3] + lane)
            own = load(row, at + lane)
            a, b = a + own * load(table, i + lane), b + own * load(table, j + lane)
            c, d = c + own * load(table, k + lane), d + own * load(table, m + lane)
        place = n % LANES
        store(scratch, place * LANES, a)
        store(scratch, (place + 1) * LANES, b)
        store(scratch, (place + 2) * LANES, c)
        store(scratch, (place + 3) * LANES, d)
        if place + 4 == LANES or n + 4 >= count:
            store(out, n - place, totals(scratch, 0))


@inline
def _four(starts: Offsets, n: int) -> tuple[int, int, int, int]:
    at = np.uint64
    return starts[at(n)], starts[at(n + 1)], starts[at(n + 2)], starts[at(n + 3)]


@inline
def row_starts(indices: Indices, first: int, last: int, width: int) -> Offsets:
    """`starts` for the rows `indices[first:last]`."""
    starts = np.empty(last - first + SPARE, np.int64)
    for n in range(last - first):
        starts[n] = indices[np.uint64(first + n)] * width
    for n in range(SPARE):
        starts[last - first + n] = 0
    return starts
