"""The ranking loss of scores f(u,i) = multiplier(u,i) <users[u], items[i]> + offsets[i]."""

import numpy as np

from lreap.arrays import Floats, Indices, Offsets
from lreap.kernels.compile import inline, kernel
from lreap.kernels.pairs import pair_gradients, pair_scratch
from lreap.kernels.rows import AHEAD, dot, longest_row, prefetch_row, sum_rows
from lreap.kernels.simd import LANES


@kernel
def rank_users(
    first: int,
    last: int,
    indptr: Offsets,
    indices: Indices,
    gains: Floats,
    multipliers: Floats,
    pair_weights: Floats,
    users: Floats,
    items: Floats,
    offsets: Floats,
    margin: float,
    level_weight: float,
    shrinkage: float,
    measure: bool,
    gradients: Floats,
    user_gradient: Floats,
) -> float:
    """Write the gradient for `users`, and the loss's gradient at each score.

    Each row is in ascending order of gain. A user's pairwise term is multiplied by their
    `pair_weights`, and the level term by `level_weight`. Returns the loss if `measure` is set.
    """
    width = users.shape[1]
    longest = longest_row(first, last, indptr)
    row_starts = np.empty(longest, np.int64)
    scores, row_gains = np.empty(longest + LANES, np.float32), np.empty(longest + LANES, np.float32)
    pair, level = np.empty(longest + LANES, np.float32), np.empty(longest, np.float32)
    scratch = pair_scratch(longest)
    loss = 0.0
    for user in range(first, last):
        start, count = indptr[user], indptr[user + 1] - indptr[user]
        for n in range(count):
            entry = np.uint64(start + n)
            row_starts[n], row_gains[n] = indices[entry] * width, gains[entry]
            scores[n] = offsets[np.uint32(indices[entry])]
        for n in range(count):
            prefetch_row(items, row_starts[np.uint64(min(n + AHEAD, count - 1))])
            match = dot(users, user * width, items, row_starts[n])
            scores[n] += multipliers[np.uint64(start + n)] * match
        if count:
            misfit = _level_gradients(scores, row_gains, count, shrinkage, level)
            disorder = pair_gradients(scores, row_gains, count, margin, measure, pair, scratch)
            loss += pair_weights[user] * disorder + level_weight * misfit
        for n in range(count):
            entry = np.uint64(start + n)
            gradients[entry] = pair_weights[user] * pair[n] + np.float32(level_weight) * level[n]
            pair[n] = gradients[entry] * multipliers[entry]
        sum_rows(items, row_starts, pair, count, False, user_gradient, user * width)
    return loss


@inline
def _level_gradients(
    scores: Floats, gains: Floats, count: int, shrinkage: float, gradients: Floats
) -> float:
    """Σ (f + o - gain)² + shrinkage o², at the user offset o that makes it least."""
    shortfall = np.float32(0)
    for n in range(count):
        shortfall += gains[n] - scores[n]
    offset = np.float32(shortfall / (count + shrinkage))
    squares = np.float32(0)
    for n in range(count):
        error = scores[n] + offset - gains[n]
        gradients[n] = error + error
        squares += error * error
    return float(squares + shrinkage * offset * offset)


@kernel
def rank_items(
    first: int,
    last: int,
    indptr: Offsets,
    accumulate: bool,
    indices: Indices,
    item_order: Indices,
    multipliers: Floats,
    gradients: Floats,
    users: Floats,
    item_gradient: Floats,
    offset_gradient: Floats,
) -> None:
    """Set, or add to, the items' gradients. `item_order` finds each entry among `gradients`."""
    width = users.shape[1]
    longest = longest_row(first, last, indptr)
    row_starts, weights = np.empty(longest, np.int64), np.empty(longest, np.float32)
    for item in range(first, last):
        start, count = indptr[item], indptr[item + 1] - indptr[item]
        offset_sum = offset_gradient[item] if accumulate else np.float32(0)
        for n in range(count):
            entry = np.uint64(start + n)
            gradient = gradients[np.uint32(item_order[entry])]
            row_starts[n], weights[n] = indices[entry] * width, gradient * multipliers[entry]
            offset_sum += gradient
        offset_gradient[item] = offset_sum
        sum_rows(users, row_starts, weights, count, accumulate, item_gradient, item * width)
