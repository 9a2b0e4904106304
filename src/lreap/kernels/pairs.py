"""The pairwise loss of one user: Σ (gain_a - gain_b) ln(1 + exp(margin - f_a + f_b)), a above b.

Every function takes `count` scores and gains in ascending order of gain, in arrays with at least
`LANES` spare places, and writes the loss's gradient for each score. The loss itself costs a
logarithm a pair, so it is returned only if `measure` is set.
"""

import numpy as np

from lreap.arrays import Floats
from lreap.kernels.compile import inline, kernel
from lreap.kernels.simd import LANES, at_least, at_most, exp, load, log, splat, store, total

# From this many ratings on, interpolation is quicker than visiting every pair.
LONG_ROW = 256
# Scores further than this from their row's middle are clipped, so that ratios of exp stay finite.
_CLIP = 36.0
# The range of scores over which `LANES` Chebyshev nodes give float32 accuracy.
_RANGE_PER_VECTOR = 10.0
_MOST_NODES = LANES * (int(2 * _CLIP / _RANGE_PER_VECTOR) + 1)


@inline
def pair_scratch(longest: int) -> Floats:
    """Working space for rows of up to `longest` ratings."""
    return np.empty((6, max(longest + LANES, _MOST_NODES)), np.float32)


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
    low = high = scores[0]
    for n in range(count):
        low, high = min(low, scores[n]), max(high, scores[n])
    middle = (low + high) / 2
    # Padding that gains the most never lies below a real rating.
    store(scores, count, splat(middle))
    store(gains, count, splat(gains[count - 1]))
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
    exp_margin = np.float32(np.exp(-margin))
    loss, below = 0.0, 0
    for a in range(count):
        if gains[a] > gains[below]:
            below = a
        gain, exp_a = gains[a], scratch[0, a] * exp_margin
        winner_gradient = splat(0)
        for b in range(0, below, LANES):
            exp_b = load(scratch, b)
            term = at_least(gain - load(gains, b), 0) * exp_b / (exp_b + exp_a)
            store(gradients, b, load(gradients, b) + term)
            winner_gradient += term
        scratch[1, a] = total(winner_gradient)
        if measure:
            losses = splat(0)
            for b in range(0, below, LANES):
                gap = at_least(gain - load(gains, b), 0)
                losses += gap * log(1 + load(scratch, b) * (1 / exp_a))
            loss += total(losses)
    for a in range(count):
        gradients[a] -= scratch[1, a]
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
    that sum at each node, and `gapped` the same with each term times its gap to the present gain.
    """
    radius = max(radius, 0.5)
    size = LANES * (int(2 * radius / _RANGE_PER_VECTOR) + 1)
    stride = scratch.shape[1]
    nodes, weights, exp_nodes, passed, gapped = (
        stride,
        2 * stride,
        3 * stride,
        4 * stride,
        5 * stride,
    )
    for p in range(size):
        angle = np.pi * (p + 0.5) / size
        scratch[1, p] = radius * np.cos(angle)
        scratch[2, p] = np.sin(angle) * (1 - 2 * (p % 2))
        scratch[3, p] = np.exp(scratch[1, p] + margin)
    loss = 0.0
    for upward in (True, False):
        for p in range(size):
            scratch[4, p] = scratch[5, p] = 0
        previous = gains[0 if upward else count - 1]
        for n in range(count):
            a = n if upward else count - 1 - n
            rise, previous = abs(gains[a] - previous), gains[a]
            # The barycentric form of Lagrange's basis. The nudge covers a score on a node.
            terms = splat(0)
            for p in range(0, size, LANES):
                terms += load(scratch, weights + p) / (scores[a] - load(scratch, nodes + p) + 1e-20)
            norm = np.float32(1) / total(terms)
            gradient = splat(0)
            for p in range(0, size, LANES):
                term = load(scratch, weights + p) / (scores[a] - load(scratch, nodes + p) + 1e-20)
                exp_b, seen = load(scratch, exp_nodes + p), load(scratch, passed + p)
                basis, inversion = term * norm, exp_b / (exp_b + scratch[0, a])
                gaps = load(scratch, gapped + p) + rise * seen
                store(scratch, gapped + p, gaps)
                store(scratch, passed + p, seen + (basis if upward else inversion))
                gradient += gaps * (0 - inversion if upward else basis)
                if measure and upward:
                    loss += total(gaps * log(1 + exp_b / scratch[0, a]))
            gradients[a] += total(gradient)
    return loss
