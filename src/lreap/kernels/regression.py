"""A Bayesian linear regression for each row, whose equations fit in one vector each.

The other side is a table whose rows are (14 factors, 1, minus the offset), times the square root of
the row's weight. Adding a rating's target to the last of those gives x. A row's Gram matrix Σ x xᵀ,
which is stored flat, then holds both its normal equations and its sum of squares.
"""

import numpy as np

from lreap.arrays import Floats, Indices, Offsets
from lreap.kernels.compile import inline, kernel
from lreap.kernels.simd import LANES, load, store

# Ratings gathered at a time, which stay in the first-level cache.
_BATCH = 128
# The factors and the offset.
_UNKNOWNS = LANES - 1


@inline
def gram_scratch() -> Floats:
    """Working space for `add_gram`. Its last row marks the target's lane."""
    scratch = np.zeros((_BATCH + 1, LANES), np.float32)
    scratch[_BATCH, LANES - 1] = 1
    return scratch


@inline
def add_gram(
    indices: Indices, targets: Floats, table: Floats, scratch: Floats, gram: Floats
) -> None:
    """Add one row's ratings to its flat Gram matrix."""
    target_lane = load(scratch, _BATCH * LANES)
    for start in range(0, len(indices), _BATCH):
        count = min(_BATCH, len(indices) - start)
        for n in range(count):
            other = np.uint32(indices[np.uint64(start + n)])
            target = targets[np.uint64(start + n)] * table[other, LANES - 2]
            store(scratch, n * LANES, load(table, other * LANES) + target * target_lane)
        # Four sums at once, since each waits for its last addition.
        for a in range(0, LANES, 4):
            s0, s1 = load(gram, a * LANES), load(gram, (a + 1) * LANES)
            s2, s3 = load(gram, (a + 2) * LANES), load(gram, (a + 3) * LANES)
            for n in range(count):
                x, four = load(scratch, n * LANES), scratch[n, a:]
                s0, s1, s2, s3 = (
                    s0 + four[0] * x,
                    s1 + four[1] * x,
                    s2 + four[2] * x,
                    s3 + four[3] * x,
                )
            store(gram, a * LANES, s0)
            store(gram, (a + 1) * LANES, s1)
            store(gram, (a + 2) * LANES, s2)
            store(gram, (a + 3) * LANES, s3)


@inline
def triangularise(
    gram: Floats, weight: float, prior_mean: Floats, precisions: Floats, system: Floats
) -> None:
    """Gaussian elimination of the posterior's equations, whose right side is the last column."""
    for a in range(_UNKNOWNS):
        store(system, a * LANES, weight * load(gram, a * LANES))
        system[a, a] += precisions[a]
        system[a, _UNKNOWNS] += precisions[a] * prior_mean[a]
    for a in range(_UNKNOWNS):
        # No pivot is below its prior's precision, but for rounding.
        pivot = max(system[a, a], precisions[a])
        row = load(system, a * LANES) / pivot
        for b in range(a + 1, _UNKNOWNS):
            store(system, b * LANES, load(system, b * LANES) - system[b, a] * row)
        system[a, a] = pivot


@inline
def substitute(system: Floats, noise: Floats, out: Floats) -> None:
    """A draw from the posterior given standard normal `noise`, or with zeros its mean."""
    for a in range(_UNKNOWNS - 1, -1, -1):
        rest = system[a, _UNKNOWNS] + noise[a] * np.sqrt(system[a, a])
        for b in range(a + 1, _UNKNOWNS):
            rest -= system[a, b] * out[b]
        out[a] = rest / system[a, a]


@kernel
def gram_rows(
    first: int,
    last: int,
    indptr: Offsets,
    accumulate: bool,
    indices: Indices,
    targets: Floats,
    table: Floats,
    grams: Floats,
) -> None:
    """Set, or add to, each row's flat Gram matrix."""
    scratch = gram_scratch()
    for row in range(first, last):
        if not accumulate:
            grams[row] = 0
        own = slice(indptr[row], indptr[row + 1])
        add_gram(indices[own], targets[own], table, scratch, grams[row])


@kernel
def sample_rows(
    first: int,
    last: int,
    grams: Floats,
    weights: Floats,
    precisions: Floats,
    relaxation: float,
    noise: Floats,
    means: Floats,
    draws: Floats,
    squares: Floats,
) -> None:
    """Turn each row's prior mean into its posterior mean, and its last draw into the next.

    The next lies a share `relaxation` of the last one's distance beyond the mean, plus noise (Adler
    1981). `weights` are the precisions of the rows' ratings; `squares` get their squared errors.
    """
    spread = np.float32(np.sqrt(1 - relaxation * relaxation))
    system, zeros = np.empty((_UNKNOWNS, LANES), np.float32), np.zeros(_UNKNOWNS, np.float32)
    plain = np.empty(_UNKNOWNS, np.float32)
    for row in range(first, last):
        gram, mean, draw = grams[row], means[row], draws[row]
        triangularise(gram, weights[row], mean, precisions, system)
        substitute(system, zeros, mean)
        substitute(system, noise[row], plain)
        for a in range(_UNKNOWNS):
            draw[a] = mean[a] + relaxation * (mean[a] - draw[a]) + spread * (plain[a] - mean[a])
        errors = load(gram, _UNKNOWNS * LANES)
        for a in range(_UNKNOWNS):
            errors = errors - draw[a] * load(gram, a * LANES)
        store(system, 0, errors)
        square = system[0, _UNKNOWNS]
        for a in range(_UNKNOWNS):
            square -= draw[a] * system[0, a]
        squares[row] = max(square, 0)
