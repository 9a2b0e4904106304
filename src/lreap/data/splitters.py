"""Setting entries aside, to choose, calibrate and test by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lreap.arrays import Doubles, Indices, Mask, Offsets
from lreap.data.matrix import RatingMatrix, indptr_of

# One in this many of a sampled user's entries is hidden, and at least one.
HIDE_EVERY = 5
MOST_USERS, FEWEST_USERS = 3_000, 300
# Each sampled user is scored against the whole catalogue, so a large one gets fewer of them.
MOST_CELLS = 2**26
# A window of time holds about this share of the events.
WINDOW_SHARE = 0.1


def cut_times(times: Doubles, shares: Sequence[float] | Doubles) -> Doubles:
    """The times up to which about these shares of the events lie, ascending and distinct.

    Events of one time are never parted, and some always lie after a cut.
    """
    moments, sizes = np.unique(times, return_counts=True)
    if len(moments) < 2:
        return moments[:0]
    passed = np.cumsum(sizes[:-1]) / len(times)
    return np.unique([moments[np.abs(passed - share).argmin()] for share in shares])


def last_cuts(times: Doubles, count: int) -> Doubles:
    """The starts of up to `count` windows at the end of a log, the latest first."""
    return cut_times(times, 1 - WINDOW_SHARE * np.arange(1, count + 1))[::-1]


def random_order(rows: Indices, random: np.random.Generator) -> tuple[Offsets, Offsets]:
    """Entries of ascending `rows`, shuffled within each row, and the place in its row of each."""
    # One key sorts several times as quickly as two.
    order = np.argsort(rows + random.random(len(rows)) / 2, kind="stable")
    return order, np.arange(len(rows)) - indptr_of(np.bincount(rows))[rows]


def random_places(rows: Indices, random: np.random.Generator) -> Offsets:
    """Each entry's place in a random order of its row."""
    order, places = random_order(rows, random)
    places[order] = places.copy()
    return places


@dataclass(frozen=True, eq=False)
class Holdout:
    """Some `users` of a matrix, a row of `shown` and of `hidden` entries each, and all the rest."""

    users: Indices
    shown: RatingMatrix
    hidden: RatingMatrix
    rest: RatingMatrix

    @classmethod
    def of(cls, matrix: RatingMatrix, users: Indices, hide: Mask) -> "Holdout":
        """Hide the marked entries of the ascending rows `users`."""
        sample = matrix.take_rows(users)
        shifts = (matrix.indptr[users] - sample.indptr[:-1])[sample.rows()[hide]]
        keep = np.ones(len(matrix), np.bool_)
        keep[np.flatnonzero(hide) + shifts] = False
        return cls(users, sample.select(~hide), sample.select(hide), matrix.select(keep))

    @classmethod
    def draw(cls, matrix: RatingMatrix, random: np.random.Generator) -> "Holdout":
        """Hide a random fifth of the entries of a sample of users."""
        size = min(max(MOST_CELLS // matrix.n_columns, FEWEST_USERS), MOST_USERS)
        eligible = np.flatnonzero(matrix.row_counts > 1)
        users = np.sort(random.permutation(eligible)[:size]).astype(np.int32)
        counts = matrix.row_counts[users]
        rows = np.arange(len(users), dtype=np.int32).repeat(counts)
        order, places = random_order(rows, random)
        return cls.of(matrix, users, places[order] < np.maximum(counts // HIDE_EVERY, 1)[rows])
