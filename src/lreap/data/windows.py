"""Windows of time at the end of a log, each with all that came before it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lreap.arrays import Doubles
from lreap.data.matrix import RatingMatrix

# Each window holds about this share of the entries.
WINDOW_SHARE = 0.1


class Window(NamedTuple):
    """The entries up to a window's `start`, and those up to its end."""

    past: RatingMatrix
    known: RatingMatrix
    start: float

    @property
    def coming(self) -> RatingMatrix:
        """The entries within the window."""
        return self.known.select(times_of(self.known) > self.start)


def times_of(matrix: RatingMatrix) -> Doubles:
    """The entries' times, which are all equal if it has none."""
    return np.zeros(len(matrix)) if matrix.times is None else matrix.times


def has_order(matrix: RatingMatrix) -> bool:
    """Whether any entry is later than another."""
    return matrix.times is not None and len(matrix) > 0 and matrix.times.min() < matrix.newest


def last_windows(matrix: RatingMatrix, count: int) -> Iterator[Window]:
    """Up to `count` windows, the latest first. Entries of equal time are never parted."""
    moments, sizes = np.unique(times_of(matrix), return_counts=True)
    if len(moments) < 2:
        return
    shares = np.cumsum(sizes[:-1]) / len(matrix)
    cuts = {int(np.abs(shares - 1 + WINDOW_SHARE * back).argmin()) for back in range(1, count + 1)}
    known = matrix
    for start in moments[sorted(cuts, reverse=True)]:
        past = known.select(times_of(known) <= start)
        yield Window(past, known, float(start))
        known = past
