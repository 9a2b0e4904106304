"""A list's score, interest^(1 - love) · liking^love, and the best few by it.

All of it rounds as written, so that both kernels give a pair the same bits.
"""

import numpy as np

from lreap.arrays import UNKNOWN, Doubles, Floats, Indices, Mask
from lreap.kernels.compile import ordered_kernel

# Below this, interest is noise about zero, and taste alone orders the items.
LEAST_INTEREST = 1e-6
# The highest log odds against liking. Their exponential stays finite in single precision.
WORST_ODDS = 80


@ordered_kernel
def _log_bound(interest: float, love: float) -> float:
    """The logarithm of what the score would be if the user were sure to like the item."""
    return float((1 - love) * np.log(max(np.float64(interest), LEAST_INTEREST)))


@ordered_kernel
def _score(log_bound: float, log_odds: float, love: float) -> float:
    return float(np.exp(log_bound - love * np.log1p(np.exp(min(log_odds, WORST_ODDS)))))


@ordered_kernel
def blend_scores(
    rows: Indices, interests: Floats, tastes: Floats, offsets: Doubles, slope: float, love: float
) -> Doubles:
    """Each pair's score. The log odds against liking are its row's offset less slope · taste."""
    scores = np.empty(len(rows))
    for n in range(len(rows)):
        log_odds = offsets[rows[n]] - slope * tastes[n]
        scores[n] = _score(_log_bound(interests[n], love), log_odds, love)
    return scores


@ordered_kernel
def best_blends(
    candidates: Indices,
    interests: Floats,
    tastes: Floats,
    offsets: Doubles,
    slope: float,
    love: float,
    items: Indices,
    scores: Doubles,
) -> Mask:
    """Fill the rows of `items` and `scores` with the best candidates, by insertion.

    `interests` and `tastes` run along the candidates. Returns the rows where an item of as much
    interest as the last candidate could have been listed.
    """
    (n_rows, size), end = candidates.shape, items.shape[1] - 1
    unsure = np.empty(n_rows, np.bool_)
    for row in range(n_rows):
        best, values, log_worst, in_reach = items[row], scores[row], -np.inf, False
        for place in range(end + 1):
            best[place], values[place] = UNKNOWN, -np.inf
        for at in range(size):
            item, pair = candidates[row, at], row * size + at
            log_bound = _log_bound(interests[pair], love)
            if in_reach := item != UNKNOWN and log_bound > log_worst - 1e-9:
                score, place = _score(log_bound, offsets[row] - slope * tastes[pair], love), end + 1
                while place and (
                    score > values[place - 1]
                    or (score == values[place - 1] and item < best[place - 1])
                ):
                    place -= 1
                    if place < end:
                        best[place + 1], values[place + 1] = best[place], values[place]
                if place <= end:
                    best[place], values[place] = item, score
                    log_worst = np.log(values[end]) if best[end] != UNKNOWN else -np.inf
        unsure[row] = in_reach
    return unsure
