"""Votes of the users whose rankings lie nearest to a history, by Spearman's distance.

A rating's place is q - ½, where q is the expected share of its user's items that rank above it.
The distance between two users falls linearly with their agreement: the sum of their places'
products. One vector holds a history's lanes: one for each level, 1 to 5, at which a new item might
join it, then `AS_IT_IS`, then `IN_COMMON`.
"""

import numpy as np

from lreap.arrays import Floats, Indices, Offsets
from lreap.kernels.compile import kernel
from lreap.kernels.simd import LANES, exp, load, splat, store, total

LEVELS, AS_IT_IS, IN_COMMON = 5, 5, 6


@kernel
def agreements(
    indices: Indices,
    places: Floats,
    indptr: Offsets,
    raters: Indices,
    rater_places: Floats,
    n_users: int,
) -> Floats:
    """Each training user's agreement with a history whose `places` are (ratings, LANES)."""
    sums = np.zeros((n_users, LANES), np.float32)
    counter = np.zeros(LANES, np.float32)
    counter[IN_COMMON] = 1
    for j in range(len(indices)):
        for entry in range(indptr[indices[j]], indptr[indices[j] + 1]):
            at, term = raters[entry] * LANES, load(places, j * LANES) * rater_places[entry]
            store(sums, at, load(sums, at) + term + load(counter, 0))
    return sums


@kernel
def expected_levels(
    items: Indices,
    weights: Floats,
    sums: Floats,
    new_places: Floats,
    habit: Floats,
    sharpness: float,
    smoothing: float,
    indptr: Offsets,
    raters: Indices,
    rater_places: Floats,
) -> Floats:
    """Each item's mean level under P(level) ∝ habit × (smoothing + its raters' votes).

    A rater's weight is shared between the levels by a softmax of the agreement that the history
    would have with that rater, were the item to join it there, and so take `new_places`.
    """
    lanes = np.zeros((2, LANES), np.float32)
    for level in range(LEVELS):
        lanes[0, level], lanes[1, level] = 1, level + 1
    is_level, levels, new = load(lanes, 0), load(lanes, LANES), load(new_places, 0)
    scores = np.empty(len(items), np.float32)
    for n in range(len(items)):
        votes = splat(smoothing)
        if items[n] >= 0:
            for entry in range(indptr[items[n]], indptr[items[n] + 1]):
                user = raters[entry]
                if weights[user] > 0:
                    # One more item moves an agreement by under 0.75, so exp cannot overflow.
                    gain = load(sums, user * LANES) - sums[user, AS_IT_IS]
                    gain += new * rater_places[entry]
                    shares = is_level * exp(is_level * sharpness * gain)
                    votes += shares * (weights[user] / total(shares))
        odds = votes * load(habit, 0)
        scores[n] = total(odds * levels) / total(odds)
    return scores
