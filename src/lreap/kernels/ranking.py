"""The ranking loss of scores f(u,i) = multiplier(u,i) <users[u], items[i]> + offsets[i]."""

from typing import cast

import numpy as np

from lreap.arrays import Floats, Indices, Offsets
from lreap.kernels.compile import inline, kernel
from lreap.kernels.gathering import dots, row_starts, weighted_sum
from lreap.kernels.pairs import pair_gradients, pair_scratch
from lreap.kernels.rows import longest_row
from lreap.kernels.simd import LANES

# numba would compile `weighted_sum` once more for a literal `False`.
_SET = cast(bool, np.False_)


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
    starts = row_starts(indices, indptr[first], indptr[last], width)
    scores, row_gains = np.empty(longest + LANES, np.float32), np.empty(longest + LANES, np.float32)
    pair, level = np.empty(longest + LANES, np.float32), np.empty(longest, np.float32)
    weights, scratch = np.empty(len(starts), np.float32), pair_scratch(longest)
    loss = 0.0
    for user in range(first, last):
        start, count = indptr[user], indptr[user + 1] - indptr[user]
        own = start - indptr[first]
        dots(users, user * width, items, starts, own, count, scratch, scores)
        for n in range(count):
            entry = np.uint64(start + n)
            scores[n] = multipliers[entry] * scores[n] + offsets[np.uint32(indices[entry])]
            row_gains[n] = gains[entry]
        if count:
            misfit = _level_gradients(scores, row_gains, count, shrinkage, level)
            disorder = pair_gradients(scores, row_gains, count, margin, measure, pair, scratch)
            loss += pair_weights[user] * disorder + level_weight * misfit
        for n in range(count):
            entry = np.uint64(start + n)
            gradients[entry] = pair_weights[user] * pair[n] + np.float32(level_weight) * level[n]
            weights[np.uint64(own + n)] = gradients[entry] * multipliers[entry]
        weighted_sum(items, starts, weights, own, count, _SET, user_gradient, user * width)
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
    starts = row_starts(indices, indptr[first], indptr[last], width)
    weights = np.empty(len(starts), np.float32)
    for item in range(first, last):
        start, count = indptr[item], indptr[item + 1] - indptr[item]
        own = start - indptr[first]
        offset_sum = offset_gradient[item] if accumulate else np.float32(0)
        for n in range(count):
            entry = np.uint64(start + n)
            gradient = gradients[np.uint32(item_order[entry])]
            weights[np.uint64(own + n)] = gradient * multipliers[entry]
            offset_sum += gradient
        offset_gradient[item] = offset_sum
        weighted_sum(users, starts, weights, own, count, accumulate, item_gradient, item * width)
