"""The pairwise loss of one user: Σ (gain_a - gain_b) ln(1 + exp(margin - f_a + f_b)), a above b.

Every function takes `count` scores and gains in ascending order of gain, in arrays with at least
`LANES` spare places, and writes the loss's gradient for each score. The loss itself costs a
logarithm a pair, so it is returned only if `measure` is set.
"""

import numpy as np

from lreap.arrays import Floats
from lreap.kernels.compile import inline, kernel
from lreap.kernels.simd import LANES, at_least, at_most, exp, load, log, splat, store, total, totals

# From this many ratings on, interpolation is quicker than visiting every pair.
LONG_ROW = 128
# Scores further than this from their row's middle are clipped, so that ratios of exp stay finite.
_CLIP = 36.0
# The range of scores over which `LANES` Chebyshev nodes give float32 accuracy.
_RANGE_PER_VECTOR = 10.0
_MOST_VECTORS = int(2 * _CLIP / _RANGE_PER_VECTOR) + 1
# The nodes and their barycentric weights, in a row for each number of vectors.
_PLACES = np.arange(_MOST_VECTORS * LANES)
_ANGLES = np.pi * (_PLACES + 0.5) / (LANES * np.arange(1, _MOST_VECTORS + 1)[:, None])
_NODES = np.cos(_ANGLES).astype(np.float32)
_WEIGHTS = (np.sin(_ANGLES) * (-1) ** _PLACES).astype(np.float32)


@inline
def pair_scratch(longest: int) -> Floats:
    """Working space for rows of up to `longest` ratings: two numbers and two vectors each."""
    return np.zeros((2 + 2 * LANES, (longest // LANES + 1) * LANES), np.float32)


@kernel
def pair_gradients(
    scores: Floats,
    gains: Floats,
    count: int,
    margin: float,
    measure: bool,
    gradients: Floats,
    scratch: Floats,
) -> float:
    """The gradients by whichever method is quicker. Overwrites `scores`."""
    store(scores, count, splat(scores[0]))
    # Padding that gains the most never lies below a real rating.
    store(gains, count, splat(gains[count - 1]))
    lows = highs = splat(scores[0])
    for n in range(0, count, LANES):
        lows, highs = at_most(lows, load(scores, n)), at_least(highs, load(scores, n))
    store(scratch, 0, lows)
    store(scratch, scratch.shape[1], highs)
    low = high = scores[0]
    for n in range(LANES):
        low, high = min(low, scratch[0, n]), max(high, scratch[1, n])
    middle = (low + high) / 2
    for n in range(0, count, LANES):
        centred = at_most(at_least(load(scores, n) - middle, -_CLIP), _CLIP)
        store(scores, n, centred)
        store(scratch, n, exp(centred))
        store(gradients, n, splat(0))
    radius = min((high - low) / 2, _CLIP)
    if count >= LONG_ROW and radius >= 0:  # not NaN, since it sizes the work
        return _interpolated(scores, gains, count, radius, margin, measure, gradients, scratch)
    return _every_pair(gains, count, margin, measure, gradients, scratch)


@inline
def _every_pair(
    gains: Floats, count: int, margin: float, measure: bool, gradients: Floats, scratch: Floats
) -> float:
    """With e = exp(f) in `scratch[0]`, a pair's sigmoid is one division."""
    exp_margin, parts = np.float32(np.exp(-margin)), 2 * scratch.shape[1]
    loss, below = 0.0, 0
    for a in range(count):
        if gains[a] > gains[np.uint64(below)]:
            below = a
        gain, exp_a = gains[a], scratch[0, a] * exp_margin
        winner_gradient = splat(0)
        for b in range(0, below, LANES):
            exp_b, gap = load(scratch, b), at_least(gain - load(gains, b), 0)
            term = gap * exp_b / (exp_b + exp_a)
            store(gradients, b, load(gradients, b) + term)
            winner_gradient += term
            if measure:
                loss += total(gap * log(1 + exp_b / exp_a))
        store(scratch, parts + a * LANES, winner_gradient)
    for a in range(0, count, LANES):
        store(gradients, a, load(gradients, a) - totals(scratch, parts + a * LANES))
    return loss


@inline
def _interpolated(
    scores: Floats,
    gains: Floats,
    count: int,
    radius: float,
    margin: float,
    measure: bool,
    gradients: Floats,
    scratch: Floats,
) -> float:
    """Linear time: each loser is spread over Chebyshev nodes, and winners meet only the nodes.

    One sweep up the ratings sums the losers, and one sweep down sums the winners. `passed` holds
    that sum at each node, and `gaps` the same with each term times its gap to the present gain.
    """
    radius = max(radius, 0.5)
    more = int(2 * radius / _RANGE_PER_VECTOR)
    norms, parts, bases = scratch.shape[1], 2 * scratch.shape[1], (2 + LANES) * scratch.shape[1]
    first, last = more * len(_PLACES), more * len(_PLACES) + (more + 1) * LANES
    # The barycentric form of Lagrange's basis, on -1..1. The nudge covers a score on a node.
    for a in range(0, count, LANES):
        x, terms = load(scores, a) / radius, splat(0)
        store(scores, a, x)
        for p in range((more + 1) * LANES):
            terms += _WEIGHTS[more, p] / (x - _NODES[more, p] + 1e-20)
        store(scratch, norms + a, 1 / terms)
    loss = 0.0
    for p in range(first, last, LANES):
        nodes, weights = load(_NODES, p), load(_WEIGHTS, p)
        exp_b = exp(nodes * radius + margin)
        passed, gaps, previous = splat(0), splat(0), gains[0]
        for a in range(count):
            gaps, previous = gaps + (gains[a] - previous) * passed, gains[a]
            basis = weights * scratch[1, a] / (scores[a] - nodes + 1e-20)
            passed += basis
            store(scratch, bases + a * LANES, basis)
            store(scratch, parts + a * LANES, gaps)
            if measure:
                loss += total(gaps * log(1 + exp_b / scratch[0, a]))
        passed = gaps = splat(0)
        for a in range(count - 1, -1, -1):
            gaps, previous = gaps + (previous - gains[a]) * passed, gains[a]
            basis = load(scratch, bases + a * LANES)
            inversion, at = exp_b / (exp_b + scratch[0, a]), parts + a * LANES
            passed += inversion
            store(scratch, at, gaps * basis - load(scratch, at) * inversion)
        for a in range(0, count, LANES):
            store(gradients, a, load(gradients, a) + totals(scratch, parts + a * LANES))
    return loss
