"""Products of a CSR matrix with dense tables. A float32 one is a multiple of `LANES` wide."""

import numpy as np

from lreap.arrays import Doubles, Floats, Indices, Offsets
from lreap.kernels.compile import inline, kernel, ordered_kernel
from lreap.kernels.gathering import SPARE, weighted_sum
from lreap.kernels.rows import dot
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
    width, room = table.shape[1], indptr[last] - indptr[first] + SPARE
    starts, weights = np.empty(room, np.int64), np.empty(room, np.float32)
    count = append_sampled(indptr[first], indptr[last], hashes, sample, starts, 0)
    # Each sampled entry gives way to the start of its row in the table.
    counts, n = np.empty(last - first, np.int64), 0
    for row in range(first, last):
        begin, end = n, indptr[row + 1]
        while n < count and starts[np.uint64(n)] < end:
            entry = np.uint64(starts[np.uint64(n)])
            starts[np.uint64(n)], weights[np.uint64(n)] = indices[entry] * width, values[entry]
            n += 1
        counts[row - first] = n - begin
    for spare in range(SPARE):
        starts[count + spare] = 0
    done = n - count  # zero, but a literal would have `weighted_sum` compiled once more
    for row in range(first, last):
        size = counts[row - first]
        weighted_sum(table, starts, weights, done, size, accumulate, out, row * width)
        done += size


@inline
def _pair_dot(left: Floats, row: int, right: Floats, column: int) -> np.float32:
    """As in NumPy, -1 is the last row."""
    row, column = row + (len(left) if row < 0 else 0), column + (len(right) if column < 0 else 0)
    return dot(left, row * left.shape[1], right, column * left.shape[1])


@kernel
def pair_dots(left: Floats, rows: Indices, right: Floats, indices: Indices) -> Floats:
    """`left[rows[n]] @ right[indices[n]]` for each n."""
    out = np.empty(len(rows), np.float32)
    for n in range(len(rows)):
        out[n] = _pair_dot(left, rows[n], right, indices[n])
    return out


@ordered_kernel
def mixture_scores(
    users: Indices,
    user_table: Floats,
    user_closeness: Floats,
    user_factors: Floats,
    items: Indices,
    item_table: Floats,
    item_closeness: Floats,
    item_factors: Floats,
    item_offsets: Floats,
) -> Floats:
    """For each pair, <tables> / <closeness> + offset + <factors>, if `item_factors` has rows."""
    out = np.empty(len(users), np.float32)
    for n in range(len(users)):
        user, item = users[n], items[n]
        score = _pair_dot(user_table, user, item_table, item)
        score = score / _pair_dot(user_closeness, user, item_closeness, item) + item_offsets[item]
        if len(item_factors):
            score += _pair_dot(user_factors, user, item_factors, item)
        out[n] = score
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


@ordered_kernel
def shrunk_means(indptr: Offsets, values: Floats, prior: float, weight: int) -> Doubles:
    """Each row's mean, as if with `weight` more values of `prior`. An empty row's is `prior`."""
    means = np.empty(len(indptr) - 1)
    for row in range(len(means)):
        total, count = 0.0, indptr[row + 1] - indptr[row]
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            total += values[entry]
        means[row] = (total + weight * prior) / (count + weight) if count else prior
    return means
