"""The loops of lists that heed time: what is taken near what, and the mix of the signals."""

import numpy as np

from lreap.arrays import Floats, Indices, Offsets
from lreap.kernels.compile import ordered_kernel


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
    closeness: Floats,
    scales: Floats,
    reach: int,
    most: int,
) -> tuple[Offsets, Indices, Floats]:
    """For items `first` to `last`, the `most` items that are most often taken within `reach`.

    The log is sorted by user and time, and `places` are each item's events in it. `moments` is
    twice an event's place, as a mean over the `ties` events of its user at that time. A pair adds
    `closeness[twice its distance]` times the other item's scale. The result is CSR: the rows'
    lengths, the items, and two sums for each, of its coming after and of its coming before.
    """
    sums = np.zeros((len(scales), 2), np.float32)
    met, totals = np.empty(len(scales), np.int32), np.empty(len(scales), np.float32)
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
                if near == place or users[near] != users[place] or distance >= len(closeness):
                    continue
                if sums[other, 0] + sums[other, 1] == 0:
                    met[count] = other
                    count += 1
                half = closeness[distance] * scales[other] / np.float32(2)
                sums[other, int(gap < 0)] += half
                sums[other, int(gap <= 0)] += half
        for n in range(count):
            totals[n] = sums[met[n], 0] + sums[met[n], 1]
        surplus = count - most
        bar = np.partition(totals[:count], surplus - 1)[surplus - 1] if surplus > 0 else 0
        for n in range(count):
            if totals[n] > bar:
                kept[size] = met[n]
                weights[size, 0], weights[size, 1] = sums[met[n], 0], sums[met[n], 1]
                lengths[item - first] += 1
                size += 1
            sums[met[n], 0] = sums[met[n], 1] = 0
    return lengths, kept[:size], weights[:size]


@ordered_kernel
def follow_transitions(
    indptr: Offsets,
    indices: Indices,
    pulls: Floats,
    link_indptr: Offsets,
    link_items: Indices,
    link_weights: Floats,
) -> Floats:
    """Each row's sum, over its entries, of their two `pulls` times their links' two weights."""
    scores = np.zeros((len(indptr) - 1, len(link_indptr) - 1), np.float32)
    for row in range(len(scores)):
        line = scores[row]
        for entry in range(indptr[row], indptr[row + 1]):
            after, before, item = pulls[entry, 0], pulls[entry, 1], indices[entry]
            if after or before:
                for link in range(link_indptr[item], link_indptr[item + 1]):
                    pull = after * link_weights[link, 0] + before * link_weights[link, 1]
                    line[np.uint32(link_items[link])] += pull
    return scores


@ordered_kernel
def mix_signals(
    interest: Floats,
    rows: Indices,
    gains: Floats,
    sequence: Floats,
    cases: Indices,
    lifts: Floats,
    bases: Floats,
) -> None:
    """Turn each line of `interest` into lift · (gain · interest + sequence) + base."""
    for at, row in enumerate(rows):
        line, gain, follows = interest[at], gains[row], sequence[row]
        lift, base = lifts[cases[row]], bases[cases[row]]
        for item in range(len(line)):
            line[item] = lift[item] * (gain * line[item] + follows[item]) + base[item]
