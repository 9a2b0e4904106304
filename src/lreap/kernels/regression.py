"""A Bayesian linear regression for each row, whose equations fit in one vector each.

The other side is a table whose rows are (14 factors, 1, minus the offset), times the square root of
the row's weight. Adding a rating's target to the last of those gives x. A row's Gram matrix Σ x xᵀ
then holds both its normal equations and its sum of squares. Training keeps it packed and solves
many rows at once. Folding in one user keeps it flat.
"""

from typing import Any

import numpy as np

from lreap.arrays import Floats, Indices, Offsets
from lreap.kernels.compile import inline, kernel
from lreap.kernels.simd import LANES, at_least, load, rotation, splat, store

# Ratings gathered at a time, which stay in the first-level cache.
_BATCH = 128
# The factors and the offset.
_UNKNOWNS = LANES - 1
_TARGET_LANE = np.eye(LANES, dtype=np.float32)[-1].copy()

# A symmetric matrix is its 9 diagonals, if each wraps round. Those of x xᵀ are the products of x
# rotated by these pairs, whose multiples of 4 are cheap. `_CELLS` finds a cell among them.
_DIAGONALS = (0, 0), (0, 4), (0, 8), (2, 0), (2, 8), (1, 0), (1, 4), (1, 8), (1, 12)
_by_1, _by_2, _by_4, _by_8, _by_12 = map(rotation, (1, 2, 4, 8, 12))
PACKED = len(_DIAGONALS) * LANES
_CELLS = np.empty((LANES, LANES), np.int64)
for _cell, (_diagonal, _lane) in enumerate(np.ndindex(len(_DIAGONALS), LANES)):
    _a, _b = ((_lane + by) % LANES for by in _DIAGONALS[_diagonal])
    _CELLS[_a, _b] = _CELLS[_b, _a] = _cell

# Where `sample_rows` keeps things, in vectors, after the Gram matrices.
_WEIGHT, _MEAN, _DRAW, _NOISE, _INVERSE, _UPPER = range(PACKED, PACKED + 6 * LANES, LANES)
_UNIT = _UPPER + LANES * LANES
_WORK_ROWS = _UNIT + LANES * LANES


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
    """Set, or add to, each row's packed Gram matrix.

    It takes two passes, as nine sums do not fit AVX2's registers.
    """
    for row in range(first, last):
        start, end, at = np.uint64(indptr[row]), np.uint64(indptr[row + 1]), row * PACKED
        a = b = c = d = e = splat(0)
        for entry in range(start, end):
            x = _with_target(table, indices[entry], targets[entry])
            a, b, c = a + x * x, b + x * _by_4(x), c + x * _by_8(x)
            d, e = d + _by_2(x) * x, e + _by_2(x) * _by_8(x)
        for sums in (a, b, c, d, e):
            store(grams, at, sums + load(grams, at) if accumulate else sums)
            at += LANES
        a = b = c = d = splat(0)
        for entry in range(start, end):
            x = _with_target(table, indices[entry], targets[entry])
            a, b = a + _by_1(x) * x, b + _by_1(x) * _by_4(x)
            c, d = c + _by_1(x) * _by_8(x), d + _by_1(x) * _by_12(x)
        for sums in (a, b, c, d):
            store(grams, at, sums + load(grams, at) if accumulate else sums)
            at += LANES


@inline
def _with_target(table: Floats, row: int, target: float) -> Any:
    at = np.uint32(row)
    return load(table, at * LANES) + target * table[at, LANES - 2] * load(_TARGET_LANE, 0)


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
    One row's solve is a chain of dependent steps, so `LANES` rows go side by side.
    """
    spread = np.sqrt(1 - relaxation * relaxation)
    work = np.zeros((_WORK_ROWS, LANES), np.float32)
    for start in range(first, last, LANES):
        count = min(LANES, last - start)
        for n in range(count):
            row = np.uint64(start + n)
            for cell in range(PACKED):
                work[cell, n] = grams[row, cell]
            for a in range(_UNKNOWNS):
                work[_MEAN + a, n], work[_DRAW + a, n] = means[row, a], draws[row, a]
                work[_NOISE + a, n] = noise[row, a]
            work[_WEIGHT, n] = weights[row]
        # The system is L D Lᵀ, with the right side as its last column. `_UPPER` gets D Lᵀ.
        weight = load(work, _WEIGHT * LANES)
        for a in range(_UNKNOWNS):
            inverse = splat(0)
            for b in range(a, LANES):
                rest = weight * load(work, _CELLS[a, b] * LANES)
                for c in range(a):
                    above = load(work, (_UPPER + c * LANES + b) * LANES)
                    rest = rest - load(work, (_UNIT + c * LANES + a) * LANES) * above
                if b == a:
                    # No pivot is below its prior's precision, but for rounding.
                    inverse = 1 / (at_least(rest, 0) + precisions[a])
                    store(work, (_INVERSE + a) * LANES, inverse)
                elif b == _UNKNOWNS:
                    rest += precisions[a] * load(work, (_MEAN + a) * LANES)
                store(work, (_UPPER + a * LANES + b) * LANES, rest)
                store(work, (_UNIT + a * LANES + b) * LANES, rest * inverse)
            for n in range(LANES):
                work[_NOISE + a, n] *= np.sqrt(work[_INVERSE + a, n])
        square = load(work, _CELLS[_UNKNOWNS, _UNKNOWNS] * LANES)
        for a in range(_UNKNOWNS - 1, -1, -1):
            mean = load(work, (_UNIT + a * LANES + _UNKNOWNS) * LANES)
            deviation = load(work, (_NOISE + a) * LANES)
            cross = 0 - load(work, _CELLS[a, _UNKNOWNS] * LANES)
            for b in range(_UNKNOWNS - 1, a, -1):
                factor = load(work, (_UNIT + a * LANES + b) * LANES)
                mean = mean - factor * load(work, (_MEAN + b) * LANES)
                deviation = deviation - factor * load(work, (_NOISE + b) * LANES)
                cross += load(work, _CELLS[a, b] * LANES) * load(work, (_DRAW + b) * LANES)
            draw = mean + relaxation * (mean - load(work, (_DRAW + a) * LANES)) + spread * deviation
            square += draw * (2 * cross + draw * load(work, _CELLS[a, a] * LANES))
            store(work, (_MEAN + a) * LANES, mean)
            store(work, (_NOISE + a) * LANES, deviation)
            store(work, (_DRAW + a) * LANES, draw)
        store(work, _WEIGHT * LANES, at_least(square, 0))
        for n in range(count):
            row = np.uint64(start + n)
            for a in range(_UNKNOWNS):
                means[row, a], draws[row, a] = work[_MEAN + a, n], work[_DRAW + a, n]
            squares[row] = work[_WEIGHT, n]
