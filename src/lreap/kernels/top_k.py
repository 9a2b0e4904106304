"""Picking the best few of many items."""

import numpy as np

from lreap.arrays import UNKNOWN, Floats, Indices, Mask, Offsets
from lreap.kernels.compile import inline, kernel
from lreap.kernels.simd import BLOCK

BISECTIONS = 10
# The key that sorts last. Its low half is UNKNOWN.
_NO_KEY = 2**63 - 1
_LOWEST = float(np.finfo(np.float32).min)


def top_k(scores: Floats, allowed: Mask, seen_indptr: Offsets, seen: Indices, k: int) -> Indices:
    """Each row's `k` allowed, unseen items of highest score, best first.

    Ties go to the earlier item, and a row that runs out ends in UNKNOWN.
    """
    keys = _best_keys(scores, scores.view(np.int32), allowed, seen_indptr, seen, k)
    keys.sort()  # NumPy's vector sort is several times as quick as a heap
    return keys.astype(np.int32)


@inline
def _raise_to(maxima: Floats, scores: Floats, allowed: Mask) -> None:
    for at in range(len(scores)):
        maxima[at] = scores[at] if (scores[at] > maxima[at]) & allowed[at] else maxima[at]


@inline
def _reached_by(values: Floats, count: int) -> np.float32:
    """A high threshold that at least `count` of the values reach, by bisection."""
    reached, low, high = np.float32(_LOWEST), np.float32(np.inf), np.float32(-np.inf)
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


@inline
def _key(bits: int, item: int) -> int:
    """A float's bits and then an item, as one number that is lower the better the item is."""
    size = bits & 0x7FFFFFFF
    return (size if bits < 0 else -size) << 32 | item


@inline
def kth_lowest(keys: Offsets, k: int) -> int:
    """A number that only the `k` lowest keys, and any equal to those, do not pass.

    By bisection, which takes seconds less to compile than `np.partition`.
    """
    low, high, within = _NO_KEY, -_NO_KEY, len(keys)
    for at in range(len(keys)):
        low, high = min(low, keys[at]), max(high, keys[at])
    while within > k and low < high:
        middle, count = (low >> 1) + (high >> 1) + (low & high & 1), 0
        for at in range(len(keys)):
            count += keys[at] <= middle
        if count >= k:
            high, within = middle, count
        else:
            low = middle + 1
    return high


@kernel
def _best_keys(
    scores: Floats, bits: Indices, allowed: Mask, seen_indptr: Offsets, seen: Indices, k: int
) -> Offsets:
    """The keys of what `top_k` picks, in no order. No branch depends on a single score."""
    n_items = scores.shape[1]
    best = np.empty((len(scores), k), np.int64)
    # Item i is in group i % groups. Only groups whose maximum is among the best are searched.
    # This many balance the two costs, and fill whole vectors.
    groups = (max(2 * k, int(np.sqrt(k * n_items))) // BLOCK + 1) * BLOCK
    maxima, searched = np.empty(groups, np.float32), np.empty(groups, np.int64)
    found = np.empty(n_items + 1, np.int64)
    hidden = np.empty(len(seen), np.float32)
    for row in range(len(scores)):
        line = scores[row]
        for entry in range(seen_indptr[row], seen_indptr[row + 1]):
            hidden[entry] = line[np.uint32(seen[entry])]
            line[np.uint32(seen[entry])] = -np.inf
        for group in range(groups):
            maxima[group] = -np.inf
        for first in range(0, n_items, groups):
            _raise_to(maxima, line[first : first + groups], allowed[first : first + groups])
        least, n_searched, count = _reached_by(maxima, k), np.uint32(0), np.uint32(0)
        for group in range(groups):
            searched[n_searched] = group
            n_searched += np.uint32(maxima[group] >= least)
        for first in range(0, n_items, groups):
            for group in searched[:n_searched]:
                item = np.uint64(first + group)
                if item < np.uint64(n_items):
                    found[count] = item
                    count += np.uint32((line[item] >= least) & allowed[item])
        for at in range(count):
            found[at] = _key(bits[row, found[at]], found[at])
        last, kept = kth_lowest(found[:count], k), 0
        for at in range(count):
            found[kept] = found[at]
            kept += found[at] <= last
        for at in range(k):
            best[row, at] = found[at] if at < kept else _NO_KEY
        for entry in range(seen_indptr[row], seen_indptr[row + 1]):
            line[np.uint32(seen[entry])] = hidden[entry]
    return best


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
