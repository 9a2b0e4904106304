"""One small least-squares problem a row: the step that most factor models alternate.

A row of factors holds k weights and then an offset. A rating is modelled as the dot product of
two rows' weights, plus both offsets. A row's Gaussian prior is given as `precision` and
`prior_term` (precision times mean), both in units of one rating's precision.
"""

import numpy as np

from lreap.arrays import Doubles, Floats, Indices, Offsets
from lreap.kernels.compile import inline, kernel

# Ratings gathered at a time, so that each entry of the Gram matrix is a contiguous dot product.
_BLOCK = 128


@inline
def _normal_equations(
    indices: Indices,
    values: Floats,
    others: Floats,
    precision: Doubles,
    prior_term: Doubles,
    block: Doubles,
    system: Doubles,
) -> None:
    """Fill `system` with the Gram matrix's lower triangle and, as its last row, the right side."""
    size = len(prior_term)
    for a in range(size):
        system[size, a] = prior_term[a]
        for b in range(a + 1):
            system[a, b] = precision[a, b]
    for start in range(0, len(indices), _BLOCK):
        count = min(_BLOCK, len(indices) - start)
        for j in range(count):
            other = indices[start + j]
            for a in range(size - 1):
                block[a, j] = others[other, a]
            block[size - 1, j] = 1
            block[size, j] = values[start + j] - others[other, size - 1]
        for a in range(size + 1):
            for b in range(min(a + 1, size)):
                total = 0.0
                for j in range(count):
                    total += block[a, j] * block[b, j]
                system[a, b] += total


@inline
def _factorise(system: Doubles) -> None:
    """Cholesky's L, in place. The right side, being one more row, comes out as L⁻¹ times it."""
    size = system.shape[1]
    for a in range(size + 1):
        for b in range(min(a + 1, size)):
            total = system[a, b]
            for c in range(b):
                total -= system[a, c] * system[b, c]
            system[a, b] = np.sqrt(total) if a == b else total / system[b, b]


@inline
def _back_substitute(system: Doubles, vector: Doubles) -> None:
    for a in range(len(vector) - 1, -1, -1):
        solved = vector[a] / system[a, a]
        vector[a] = solved
        for b in range(a):
            vector[b] -= system[a, b] * solved


@kernel
def solve_rows(
    first: int,
    last: int,
    indptr: Offsets,
    indices: Indices,
    values: Floats,
    others: Floats,
    precision: Doubles,
    prior_term: Doubles,
    means: Floats,
    draws: Floats,
) -> None:
    """Set each row of `means` to its posterior mean, given the other side.

    Unless `draws` is empty, it comes in as normal noise at the ratings' standard deviation, and
    leaves as a draw from each row's posterior.
    """
    size = len(prior_term)
    block, system, vector = np.empty((size + 1, _BLOCK)), np.empty((size + 1, size)), np.empty(size)
    for row in range(first, last):
        own = slice(indptr[row], indptr[row + 1])
        _normal_equations(indices[own], values[own], others, precision, prior_term, block, system)
        _factorise(system)
        for a in range(size):
            vector[a] = system[size, a]
        _back_substitute(system, vector)
        for a in range(size):
            means[row, a] = vector[a]
        if len(draws):
            for a in range(size):
                vector[a] = system[size, a] + draws[row, a]
            _back_substitute(system, vector)
            for a in range(size):
                draws[row, a] = vector[a]


@kernel
def multiply_rows(
    first: int,
    last: int,
    indptr: Offsets,
    indices: Indices,
    values: Floats,
    others: Floats,
    precision: Doubles,
    prior_term: Doubles,
    repeats: int,
    rows: Floats,
) -> None:
    """Apply Lee and Seung's update to each row's weights, `repeats` times. Offsets stay at zero."""
    size = len(prior_term)
    rank = size - 1
    block, system = np.empty((size + 1, _BLOCK)), np.empty((size + 1, size))
    weights, fitted = np.empty(rank), np.empty(rank)
    for row in range(first, last):
        own = slice(indptr[row], indptr[row + 1])
        _normal_equations(indices[own], values[own], others, precision, prior_term, block, system)
        for a in range(rank):
            weights[a] = rows[row, a]
            for b in range(a):
                system[b, a] = system[a, b]
        for _ in range(repeats):
            for a in range(rank):
                total = 0.0
                for b in range(rank):
                    total += system[a, b] * weights[b]
                fitted[a] = total
            for a in range(rank):
                # The floor keeps a weight that has decayed able to grow again.
                weights[a] = max(weights[a] * system[size, a] / fitted[a], 1e-6)
        for a in range(rank):
            rows[row, a] = weights[a]


@kernel
def score_factor_pairs(
    user_rows: Floats, item_rows: Floats, users: Indices, items: Indices
) -> Floats:
    """The modelled rating of each (user, item) pair."""
    rank = user_rows.shape[1] - 1
    scores = np.empty(len(users), np.float32)
    for pair in range(len(users)):
        user, item = user_rows[users[pair]], item_rows[items[pair]]
        total = np.float32(0)
        for a in range(rank):
            total += user[a] * item[a]
        scores[pair] = total + user[rank] + item[rank]
    return scores
