"""Products of a CSR matrix with dense tables. A float32 one is a multiple of `LANES` wide."""

import numpy as np

from lreap.arrays import Doubles, Floats, Indices, Offsets
from lreap.kernels.compile import kernel
from lreap.kernels.rows import dot, longest_row, sum_rows
from lreap.kernels.sampling import Hashes, Sample, append_sampled


@kernel
def sampled_product(
    first: int,
    last: int,
    indptr: Offsets,
    accumulate: bool,
    indices: Indices,
    hashes: Hashes,
    sample: Sample,
    values: Floats,
    table: Floats,
    out: Floats,
) -> None:
    """Write, or add, in rows `first` to `last` of `out` the sampled entries times `table`."""
    width = table.shape[1]
    longest = longest_row(first, last, indptr)
    row_starts, weights = np.empty(longest, np.int64), np.empty(longest, np.float32)
    for row in range(first, last):
        count = append_sampled(indptr[row], indptr[row + 1], hashes, sample, row_starts, 0)
        for n in range(count):
            entry = np.uint64(row_starts[n])
            row_starts[n], weights[n] = indices[entry] * width, values[entry]
        sum_rows(table, row_starts, weights, count, accumulate, out, row * width)


@kernel
def pair_dots(left: Floats, rows: Indices, right: Floats, indices: Indices) -> Floats:
    """`left[rows[n]] @ right[indices[n]]` for each n. As in NumPy, -1 is the last row."""
    width = left.shape[1]
    out = np.empty(len(rows), np.float32)
    for n in range(len(rows)):
        row = rows[n] + (len(left) if rows[n] < 0 else 0)
        column = indices[n] + (len(right) if indices[n] < 0 else 0)
        out[n] = dot(left, row * width, right, column * width)
    return out


@kernel
def narrow_product(indptr: Offsets, indices: Indices, values: Floats, table: Doubles) -> Doubles:
    """The whole matrix times a table of any width. For one row, SciPy's set-up costs far more."""
    out = np.zeros((len(indptr) - 1, table.shape[1]))
    for row in range(len(out)):
        for entry in range(indptr[row], indptr[row + 1]):
            for lane in range(table.shape[1]):
                out[row, lane] += values[entry] * table[np.uint32(indices[entry]), lane]
    return out
