"""Picking the best few of many items."""

import numpy as np

from lreap.arrays import UNKNOWN, Floats, Indices, Mask, Offsets
from lreap.kernels.compile import inline, kernel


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


@kernel
def top_k(
    scores: Floats, allowed: Mask, seen_indptr: Offsets, seen: Indices, best: Indices
) -> None:
    """Fill each row of `best` with the allowed, unseen items of highest score, best first.

    Ties go to the earlier item, and a row that runs out ends in UNKNOWN. `scores` is spoiled.
    """
    size = best.shape[1]
    heap = np.empty(size, np.float32)
    for row in range(len(scores)):
        line, items = scores[row], best[row]
        for entry in range(seen_indptr[row], seen_indptr[row + 1]):
            line[seen[entry]] = -np.inf
        heap[:] = -np.inf
        items[:] = UNKNOWN
        worst = heap[0]
        for item in range(len(line)):
            if line[item] > worst and allowed[item]:
                _replace_worst(heap, items, size, line[item], item)
                worst = heap[0]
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
