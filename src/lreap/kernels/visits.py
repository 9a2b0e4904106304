"""How each person comes back to their items."""

import numpy as np

from lreap.arrays import Doubles, Floats, Offsets
from lreap.kernels.compile import ordered_kernel

# In visits back.
HALF_LIVES = (1.0, 4.0, 16.0)
# The rows of the result before the decayed counts.
HABITS = 8


@ordered_kernel
def pair_habits(
    starts: Offsets,
    entries: Offsets,
    times: Doubles,
    now: Doubles,
    half_lives: Doubles,
    n_entries: int,
    timed: bool,
) -> tuple[Floats, Floats]:
    """A column for each entry, and each person's number of visits.

    Each person's events begin at their `starts`, oldest first, and those of one time are a visit.
    The rows are: the visits with the item; the visits since the last and since the first of those;
    the time since each; how often two of them were in a row; their number where a visit of n items
    counts n^-0.5, and that decayed; and their number, decayed at each of
    `HALF_LIVES` in visits and at each of `half_lives` in time. Unless the events are `timed`, each
    is a visit of its own, and none is older than another.
    """
    table = np.zeros((HABITS + len(HALF_LIVES) + len(half_lives), n_entries), np.float32)
    visits = np.zeros(len(now), np.float32)
    decays = np.empty(len(HALF_LIVES) + len(half_lives), np.float32)
    for row in range(len(now)):
        first, last = starts[row], starts[row + 1] - 1
        back, share = -1, 1.0
        for event in range(last, first - 1, -1):
            entry = entries[event]
            age = max(now[row] - times[event], 0.0) if timed else 0.0
            if event == last or times[event] != times[event + 1]:
                back += 1
                size = 1
                while event - size >= first and times[event - size] == times[event]:
                    size += 1
                share = size**-0.5
                for at in range(len(HALF_LIVES)):
                    decays[at] = 2.0 ** -min(back / HALF_LIVES[at], 60.0)
                for at in range(len(half_lives)):
                    decays[len(HALF_LIVES) + at] = 2.0 ** -min(age / half_lives[at], 60.0)
            if not table[0, entry]:
                table[1, entry] = back
                table[3, entry] = age
            elif timed and table[2, entry] == back:
                continue
            elif table[2, entry] == back - 1:
                table[5, entry] += 1
            table[0, entry] += 1
            table[6, entry] += share
            table[7, entry] += share * decays[len(HALF_LIVES) - 1]
            table[2, entry] = back
            table[4, entry] = age
            for at in range(len(decays)):
                table[HABITS + at, entry] += decays[at]
        visits[row] = back + 1 if timed else last + 1 - first
    return table, visits
