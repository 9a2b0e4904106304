"""From ratings to signed feedback, and from logits to the best few. All of it rounds as written."""

import numpy as np

from lreap.arrays import UNKNOWN, Doubles, Floats, Indices, Mask, Offsets
from lreap.kernels.compile import ordered_kernel

# The largest logit. Its exponential stays finite in single precision.
LARGEST = 80.0


@ordered_kernel
def signed_feedback(
    indptr: Offsets, values: Floats, rated: Mask, stars: Doubles, signed: Doubles
) -> tuple[Floats, Mask]:
    """The values, with those that are `rated` mapped from `stars` onto `signed`, as by `np.interp`.

    Also, whether each row likes something. A rating that the map lowers does not count: alone, it
    would fill a list with its kind.
    """
    out, likes = values.copy(), np.zeros(len(indptr) - 1, np.bool_)
    for row in range(len(likes)):
        for entry in range(indptr[row], indptr[row + 1]):
            if rated[entry]:
                piece = 0
                while piece < len(stars) - 2 and values[entry] >= stars[piece + 1]:
                    piece += 1
                slope = (signed[piece + 1] - signed[piece]) / (stars[piece + 1] - stars[piece])
                out[entry] = signed[piece] + slope * (values[entry] - stars[piece])
            likes[row] |= out[entry] > 0 and out[entry] >= values[entry]
    return out, likes


@ordered_kernel
def levelled(logits: Floats, references: Indices) -> Floats:
    """Each row, less the log of the sum of the exponentials at its distinct places of reference."""
    out = np.empty(logits.shape, np.float32)
    for row in range(len(logits)):
        total = 0.0
        for at in range(references.shape[1]):
            place, is_first = references[row, at], references[row, at] != UNKNOWN
            for earlier in range(at):
                is_first &= references[row, earlier] != place
            if is_first:
                total += np.exp(min(np.float64(logits[row, place]), LARGEST))
        level = np.log(total) if total else 0.0
        for place in range(logits.shape[1]):
            out[row, place] = logits[row, place] - level
    return out


@ordered_kernel
def loved_scores(
    logits: Floats, tastes: Floats, offsets: Doubles, slope: float, love: float
) -> Doubles:
    """exp(logit)^(1 - love) · liking^love. Log odds against liking are offset - slope · taste."""
    scores = np.empty(logits.shape)
    for row in range(len(logits)):
        for place in range(logits.shape[1]):
            against = min(offsets[row] - slope * tastes[row, place], LARGEST)
            taking = (1 - love) * min(np.float64(logits[row, place]), LARGEST)
            scores[row, place] = np.exp(taking - love * np.log(1 + np.exp(against)))
    return scores


@ordered_kernel
def best_few(items: Indices, scores: Doubles, n: int) -> tuple[Indices, Doubles]:
    """Each row's `n` best items and their scores, by insertion. Ties go to the earlier item.

    A row that runs out ends in UNKNOWN items, which score -inf.
    """
    best = np.full((len(items), n), UNKNOWN, np.int32)
    values = np.full((len(items), n), -np.inf)
    for row in range(len(items)):
        count = 0
        for at in range(items.shape[1]):
            item, score, place = items[row, at], scores[row, at], count
            if item == UNKNOWN:
                continue
            while place and (score, -item) > (values[row, place - 1], -best[row, place - 1]):
                place -= 1
                if place + 1 < n:
                    best[row, place + 1], values[row, place + 1] = (
                        best[row, place],
                        values[row, place],
                    )
            if place < n:
                best[row, place], values[row, place] = item, score
            count = min(count + 1, n)
    return best, values
