"""The loops of lists that heed time: what is taken near what, and the mix of the signals."""

from typing import TypeAlias

import numpy as np

from lreap.arrays import Floats, Indices, Offsets
from lreap.kernels.compile import inline, ordered_kernel
from lreap.kernels.top_k import kth_lowest

# A CSR matrix with two values an entry: one for items that come after, and one for those before.
Links: TypeAlias = tuple[Offsets, Indices, Floats]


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
                if near == place or users[near] != users[place] or distance >= len(closeness):
                    continue
                if sums[other, 0] + sums[other, 1] == 0:
                    met[count] = other
                    count += 1
                half = closeness[distance] * scales[other] / np.float32(2)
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


@inline
def _follow(row: int, pulls: Links, links: Links, line: Floats, clears: bool) -> None:
    """Add a row's pulls times their links' weights to `line`, or set those places to 0."""
    for entry in range(pulls[0][row], pulls[0][row + 1]):
        item, after, before = pulls[1][entry], pulls[2][entry, 0], pulls[2][entry, 1]
        if after or before:
            for link in range(np.uint64(links[0][item]), np.uint64(links[0][item + 1])):
                other = np.uint32(links[1][link])
                pull = after * links[2][link, 0] + before * links[2][link, 1]
                line[other] = np.float32(0) if clears else line[other] + pull


@ordered_kernel
def add_transitions(rows: Indices, pulls: Links, links: Links, scores: Floats) -> None:
    """Add to each line of `scores` what follows from one of the `rows` of `pulls`."""
    for at in range(len(rows)):
        _follow(rows[at], pulls, links, scores[at], False)


@ordered_kernel
def transitions_of_pairs(rows: Indices, items: Indices, pulls: Links, links: Links) -> Floats:
    """What `add_transitions` adds, for some pairs. It is quickest with a row's pairs together."""
    line, scores = np.zeros(len(links[0]), np.float32), np.empty(len(rows), np.float32)
    for n in range(len(rows)):
        if n == 0 or rows[n] != rows[n - 1]:
            if n:
                _follow(rows[n - 1], pulls, links, line, True)
            _follow(rows[n], pulls, links, line, False)
        scores[n] = line[items[n]]  # the spare last place is UNKNOWN's
    return scores


@ordered_kernel
def lift_scores(
    scores: Floats, gains: Floats, cases: Indices, lifts: Floats, bases: Floats
) -> None:
    """Turn each line of `scores` into lift · gain · score + base, by its case's lifts and bases."""
    for row in range(len(scores)):
        line, gain, lift, base = scores[row], gains[row], lifts[cases[row]], bases[cases[row]]
        for item in range(len(line)):
            line[item] = lift[item] * gain * line[item] + base[item]
