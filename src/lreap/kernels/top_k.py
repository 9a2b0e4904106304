"""Picking the best few of many items."""

import numpy as np

from lreap.arrays import UNKNOWN, Floats, Indices, Mask, Offsets
from lreap.kernels.compile import inline, kernel

GROUP_SIZE, BISECTIONS = 16, 10


@inline
def _worse(score: float, item: int, other_score: float, other_item: int) -> bool:
    return score < other_score or (score == other_score and item > other_item)


@inline
def _replace_worst(scores: Floats, items: Indices, size: int, score: float, item: int) -> None:
    """Put an item in place of the root of a heap that has its worst item on top."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _worse(
            scores[child + 1], items[child + 1], scores[child], items[child]
        ):
            child += 1
        if not _worse(scores[child], items[child], score, item):
            break
        scores[place], items[place] = scores[child], items[child]
        place = child
    scores[place], items[place] = score, item


@inline
def _raise_to(maxima: Floats, scores: Floats, allowed: Mask) -> None:
    for at in range(len(scores)):
        maxima[at] = scores[at] if (scores[at] > maxima[at]) & allowed[at] else maxima[at]


@inline
def _reached_by(values: Floats, count: int) -> np.float32:
    """A high threshold that at least `count` of the values reach, by bisection."""
    reached, low, high = np.float32(-np.inf), np.float32(np.inf), np.float32(-np.inf)
    for value in values[: 2 * count]:
        if value > -np.inf:
            low, high = min(low, value), max(high, value)
    for _ in range(BISECTIONS):
        middle, above = np.float32(0.5) * (low + high), np.int32(0)
        for at in range(len(values)):
            above = np.int32(above + (values[at] >= middle))
        if above >= count:
            reached = low = middle
        else:
            high = middle
    return reached


@kernel
def top_k(
    scores: Floats, allowed: Mask, seen_indptr: Offsets, seen: Indices, best: Indices
) -> None:
    """Fill each row of `best` with the allowed, unseen items of highest score, best first.

    Ties go to the earlier item, and a row that runs out ends in UNKNOWN. `scores` is spoiled.
    """
    size, n_items = best.shape[1], scores.shape[1]
    heap = np.empty(size, np.float32)
    # Item i is in group i % groups. Only groups whose maximum is among the best are searched.
    groups = max(2 * size, n_items // GROUP_SIZE)
    maxima = np.empty(groups, np.float32)
    for row in range(len(scores)):
        line, items = scores[row], best[row]
        for entry in range(seen_indptr[row], seen_indptr[row + 1]):
            line[seen[entry]] = -np.inf
        maxima[:] = -np.inf
        for first in range(0, n_items, groups):
            _raise_to(maxima, line[first : first + groups], allowed[first : first + groups])
        least = _reached_by(maxima, size)
        heap[:] = -np.inf
        items[:] = UNKNOWN
        for group in range(groups):
            if maxima[group] >= least:
                for item in range(group, n_items, groups):
                    score = line[item]
                    if score >= least and allowed[item] and _worse(heap[0], items[0], score, item):
                        _replace_worst(heap, items, size, score, item)
        for end in range(size - 1, 0, -1):
            worst_item = items[0]
            _replace_worst(heap, items, end, heap[end], items[end])
            items[end] = worst_item


@kernel
def mmr(
    relevance: Floats, items: Indices, vectors: Floats, diversity: float, places: Indices
) -> None:
    """Fill each row of `places` with positions in that row of `items`, by marginal relevance.

    Each pick has the most (1 - diversity) relevance - diversity similarity, where similarity is
    the greatest product of its vector with an earlier pick's. UNKNOWN items come last.
    """
    size = items.shape[1]
    similarity = np.empty(size, np.float32)
    taken = np.empty(size, np.bool_)
    for row in range(len(items)):
        similarity[:] = 0
        taken[:] = False
        for rank in range(places.shape[1]):
            pick, highest = -1, -np.inf
            for place in range(size):
                value = (1 - diversity) * relevance[row, place] - diversity * similarity[place]
                if not taken[place] and (
                    pick < 0 or (items[row, place] != UNKNOWN and value > highest)
                ):
                    pick, highest = place, value
            places[row, rank] = pick
            taken[pick] = True
            for place in range(size):
                total = np.float32(0)
                for k in range(vectors.shape[1]):
                    total += vectors[items[row, pick], k] * vectors[items[row, place], k]
                similarity[place] = max(similarity[place], total)
