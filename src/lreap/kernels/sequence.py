"""The loops over events in their order: what is taken near what, and how recent each is."""

import numpy as np

from lreap.arrays import Doubles, Floats, Indices, Offsets
from lreap.kernels.compile import ordered_kernel
from lreap.kernels.top_k import kth_lowest


@ordered_kernel
def near_items(
    first: int,
    last: int,
    item_indptr: Offsets,
    places: Offsets,
    users: Indices,
    items: Indices,
    moments: Offsets,
    ties: Indices,
    shares: Floats,
    closeness: Floats,
    scales: Floats,
    reach: int,
    most: int,
) -> tuple[Offsets, Indices, Floats]:
    """For items `first` to `last`, the `most` items that are most often taken within `reach`.

    The log is sorted by user and time, and `places` are each item's events in it. `moments` is
    twice an event's place, as a mean over the `ties` events of its user at that time. A pair adds
    `closeness[twice its distance]` times both events' `shares` and the other item's scale. The
    result is CSR: the rows' lengths, the items, and two sums for each, of its coming after and of
    its coming before.
    """
    sums = np.zeros((len(scales), 2), np.float32)
    met, totals = np.empty(len(scales), np.int32), np.empty(len(scales), np.int64)
    room = min(most * (last - first), 2 * reach * (item_indptr[last] - item_indptr[first]))
    lengths, size = np.zeros(last - first, np.int64), 0
    kept, weights = np.empty(room, np.int32), np.empty((room, 2), np.float32)
    for item in range(first, last):
        count = 0
        for place in places[item_indptr[item] : item_indptr[item + 1]]:
            for near in range(max(place - reach, 0), min(place + reach + 1, len(items))):
                gap, other = moments[near] - moments[place], items[near]
                # Two events of one time are as far apart as a random order would put them.
                distance = abs(gap) if gap else 2 * (ties[place] + 1) // 3
                if other == item or users[near] != users[place] or distance >= len(closeness):
                    continue
                if sums[other, 0] + sums[other, 1] == 0:
                    met[count] = other
                    count += 1
                half = closeness[distance] * scales[other] / np.float32(2)
                half *= shares[place] * shares[near]
                sums[other, int(gap < 0)] += half
                sums[other, int(gap <= 0)] += half
        for n in range(count):
            # Positive floats are in the order of their bits.
            totals[n] = np.float32(sums[met[n], 0] + sums[met[n], 1]).view(np.int32)
        bar = kth_lowest(totals[:count], count - most) if count > most else 0
        for n in range(count):
            if totals[n] > bar:
                kept[size] = met[n]
                weights[size, 0], weights[size, 1] = sums[met[n], 0], sums[met[n], 1]
                lengths[item - first] += 1
                size += 1
            sums[met[n], 0] = sums[met[n], 1] = 0
    return lengths, kept[:size], weights[:size]


@ordered_kernel
def recency(indptr: Offsets, order: Offsets, times: Doubles, decays: Floats) -> Floats:
    """e^(-later entries / decay), shaped (decays, entries). Entries of one time share the mean.

    `order` sorts the entries by row and time.
    """
    weights = np.zeros((len(decays), len(order)), np.float32)
    for at in range(len(decays)):
        kept = np.exp(-1 / np.float64(decays[at]))
        for row in range(len(indptr) - 1):
            end, weight = indptr[row + 1], 1.0
            # The bound keeps the far past out of the slow subnormal numbers.
            while end > indptr[row] and weight > 1e-9:
                start, total = end, 0.0
                while start > indptr[row] and times[order[start - 1]] == times[order[end - 1]]:
                    start -= 1
                    total += weight
                    weight *= kept
                for place in range(start, end):
                    weights[at, order[place]] = total / (end - start)
                end = start
    return weights
