"""Random subsets of the ratings that every pass, thread and shard agrees on without storing them.

Each rating holds a fixed random ticket. A draw scrambles all tickets with one multiplication and
keeps those that land in a window.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lreap.arrays import Offsets
from lreap.kernels.compile import inline

Tickets: TypeAlias = NDArray[np.uint32]
# A multiplier, an addend, and the size of the window that starts at zero.
Draw: TypeAlias = tuple[int, int, int]

_RANGE = 2**32
EVERYTHING: Draw = (1, 0, _RANGE)


def new_tickets(first: int, count: int) -> Tickets:
    """Well-mixed tickets for the ratings at positions `first` and onwards."""
    mixed = np.arange(count, dtype=np.uint32) + np.uint32(first % _RANGE)
    for multiplier in (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35):
        mixed *= np.uint32(multiplier)
        mixed ^= mixed >> 15
    return mixed


def new_draw(random: np.random.Generator, share: float) -> Draw:
    """A draw that takes each rating with chance `share`."""
    multiplier, addend = random.integers(_RANGE, size=2).tolist()
    return multiplier | 1, addend, round(share * _RANGE)


@inline
def pick(start: int, end: int, tickets: Tickets, draw: Draw, picked: Offsets, count: int) -> int:
    """Append the drawn entries from `start` to `end` to `picked[:count]`. Returns the new count."""
    multiplier, addend, window = draw
    # No branch: a coin toss would defeat the branch predictor.
    for entry in range(np.uint64(start), np.uint64(end)):
        picked[np.uint64(count)] = entry
        count += ((tickets[entry] * multiplier + addend) & (_RANGE - 1)) < window
    return count
