"""Filling the places of lists, under pins, caps and a share for new items."""

import numpy as np

from lreap.arrays import UNKNOWN, Indices, Mask, Offsets
from lreap.kernels.compile import inline, kernel


@inline
def _count(counts: Indices, starts: Offsets, values: Indices, item: int, step: int) -> None:
    for entry in range(starts[item], starts[item + 1]):
        counts[values[entry]] += step


@kernel
def place(
    items: Indices,
    is_new: Mask,
    share: int,
    pin_places: Indices,
    caps: tuple[Offsets, Indices, Indices],
    n: int,
) -> Offsets:
    """For each row of `items`, the positions of the `n` that are listed, and then UNKNOWN.

    A row starts with an item for each of `pin_places`, and goes on in order of merit. Any item may
    be UNKNOWN. `share` of the other places, evenly spread, go to the items that `is_new` marks.
    Either kind fills in for the other. `caps` are each item's values as CSR, and their limits.
    """
    starts, values, limits = caps
    n_pins, width = len(pin_places), items.shape[1]
    chosen = np.full((len(items), n), UNKNOWN, np.int64)
    counts = np.zeros(len(limits), np.int32)
    listed = np.zeros(len(is_new), np.bool_)
    cursors, picks = np.empty(2, np.int64), np.empty(n, np.int64)
    for row in range(len(items)):
        line, free = items[row], n
        for pin in range(n_pins):
            if line[pin] != UNKNOWN:
                listed[line[pin]] = True
                _count(counts, starts, values, line[pin], 1)
                free -= 1
        slots, next_slot, n_picks = min(share, free), 1, 0
        cursors[0] = cursors[1] = n_pins
        for turn in range(free):
            lane = 0
            if slots and turn == next_slot * free // slots - 1:
                lane = 1
                next_slot += 1
            for _ in range(2):
                while cursors[lane] < width and n_picks == turn:
                    item = line[cursors[lane]]
                    fits = item != UNKNOWN and not listed[item]
                    fits = fits and (share == 0 or is_new[item] == (lane == 1))
                    if fits:
                        for entry in range(starts[item], starts[item + 1]):
                            fits = fits and counts[values[entry]] < limits[values[entry]]
                    if fits:
                        listed[item] = True
                        _count(counts, starts, values, item, 1)
                        picks[turn] = cursors[lane]
                        n_picks += 1
                    cursors[lane] += 1
                lane = 1 - lane
            if n_picks == turn:
                break
        pin, pick = 0, 0
        for at in range(n - free + n_picks):
            while pin < n_pins and line[pin] == UNKNOWN:
                pin += 1
            # In a short list, the pins past its end move up.
            if pin < n_pins and (pin_places[pin] == at or pick == n_picks):
                chosen[row, at] = pin
                pin += 1
            else:
                chosen[row, at] = picks[pick]
                pick += 1
            listed[line[chosen[row, at]]] = False
            _count(counts, starts, values, line[chosen[row, at]], -1)
    return chosen
