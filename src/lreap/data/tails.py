"""The two tails of a log: users with far too many items, and items with next to no users."""

import numpy as np

from lreap.arrays import Mask
from lreap.data.matrix import Counts, RatingMatrix

# A robot has this many times as many items as the 90th user of a hundred, and at least so many.
ROBOT_RATIO, ROBOT_ITEMS = 20, 500
# Up to this many, every item gets a vector, and beyond it one for every so many ratings.
LARGE_CATALOGUE, RATINGS_AN_ITEM = 16_384, 8


def without_robots(matrix: RatingMatrix) -> RatingMatrix:
    """The matrix, with each row that is too long for a person thinned evenly."""
    counts = matrix.row_counts
    if counts.max(initial=0) <= ROBOT_ITEMS:
        return matrix
    most = max(ROBOT_RATIO * int(np.quantile(counts[counts > 0], 0.9, method="lower")), ROBOT_ITEMS)
    if counts.max() <= most:
        return matrix
    rows = matrix.rows()
    return matrix.select(
        (np.arange(len(matrix)) - matrix.indptr[rows]) * most % counts[rows] < most
    )


def modelled_items(matrix: Counts) -> Mask:
    """The items that get vectors: all rated ones, unless the vectors would dwarf the data."""
    counts = matrix.column_counts
    room = max(len(matrix) // RATINGS_AN_ITEM, LARGE_CATALOGUE)
    if np.count_nonzero(counts) <= room:
        return counts > 0
    order = np.argsort(-counts, kind="stable")
    modelled: Mask = counts > counts[order[room]]
    modelled[order[:LARGE_CATALOGUE]] = True
    return modelled
