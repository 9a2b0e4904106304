"""What sources and features work out from a query's histories, once for all of them."""

from functools import cached_property

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Indices, Mask
from lreap.data.matrix import RatingMatrix, by_row_and_time, times_of
from lreap.data.views import NEUTRAL
from lreap.kernels.scores import signed_feedback
from lreap.kernels.sequence import recency
from lreap.ranking.query import Query

# What these numbers of stars count as. From `NEUTRAL` up, a rating counts as it is.
STARS = np.array([1, 2, 2.5, NEUTRAL, 5])
SIGNED = np.array([-1, -0.1, 0, NEUTRAL, 5])
# In places back: for the last entries, for the recent ones, and for the latest stretch.
DECAYS = np.array([1.0, 4, 12], np.float32)


def has_dislikes(matrix: RatingMatrix) -> bool:
    """Whether low ratings are the exception. Most play counts are low, and no dislike."""
    stars = matrix.values if matrix.starred is None else matrix.values[matrix.starred]
    return bool(len(stars) and np.median(stars) > 2)


class People:
    """A query, as sources see it that know `width` items and a log that ends at `newest`.

    In `signed`, a dislike is negative. `known` is without the items that came after the fit.
    """

    def __init__(self, query: Query, width: int, newest: float, dislikes: bool) -> None:
        self.query = query
        self.histories = query.histories
        self.width = width
        self._newest = newest
        self.signed, self.likes_something = _signed(query.histories, dislikes)
        self.all_like_something = np.count_nonzero(self.likes_something) == len(query)
        # Of someone who likes nothing, sources take dislikes as likes, to find what to leave out.
        self.liked = self.signed
        if not self.all_like_something:
            values = np.where(self.likes_something[self.rows], self.signed.values, 5)
            self.liked = self.signed.with_values(values)
        self.known = self.liked.first_columns(width)

    def __len__(self) -> int:
        return len(self.query)

    @cached_property
    def cart(self) -> RatingMatrix:
        """Without the items that came after the fit."""
        assert self.query.cart is not None
        return self.query.cart.first_columns(self.width)

    @cached_property
    def rows(self) -> Indices:
        """The person of each entry of `histories`."""
        return self.histories.rows()

    @cached_property
    def now(self) -> Doubles:
        """When each person asks."""
        now = self.query.now
        return np.maximum(self.query.latest, self._newest if now is None else now)

    @cached_property
    def recency(self) -> Floats:
        """How recent each entry of `known` is, shaped (`DECAYS`, entries)."""
        known = self.known
        times = times_of(known)
        rows = self.rows if len(known) == len(self.rows) else known.rows()
        return recency(known.indptr, by_row_and_time(rows, times), times, DECAYS)

    def total(self, values: Array) -> Doubles:
        """Each person's sum of a value for each entry."""
        return np.asarray(np.bincount(self.rows, values, len(self)), np.float64)


def _signed(histories: RatingMatrix, dislikes: bool) -> tuple[RatingMatrix, Mask]:
    """The histories as signed feedback, and who likes something."""
    rated = histories.starred
    if rated is None or not dislikes:
        rated = np.full(len(histories), dislikes)
    indptr, indices = histories.indptr, histories.indices
    values, likes = signed_feedback(indptr, histories.values, rated, STARS, SIGNED)
    return RatingMatrix(indptr, indices, values, histories.n_columns, histories.times), likes
