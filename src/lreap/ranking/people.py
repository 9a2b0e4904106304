"""What sources and features work out from a query's histories, once for all of them."""

from functools import cached_property

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Indices, Mask, Offsets
from lreap.data.matrix import RatingMatrix, times_of
from lreap.data.views import NEUTRAL
from lreap.kernels.sequence import recency
from lreap.ranking.query import Query

# What these numbers of stars count as. From `NEUTRAL` up, a rating counts as it is.
STARS = np.array([1, 2, NEUTRAL, 5])
SIGNED = np.array([-1, -0.1, NEUTRAL, 5])
# In places back: for the last entries, for the recent ones, and for the latest stretch.
DECAYS = np.array([1.0, 4, 12], np.float32)


def has_dislikes(matrix: RatingMatrix) -> bool:
    """Whether low ratings are the exception. Most play counts are low, and no dislike."""
    stars = matrix.values if matrix.starred is None else matrix.values[matrix.starred]
    return bool(len(stars) and np.median(stars) > 2)


class People:
    """A query, as sources see it that know `width` items and a log that ends at `newest`."""

    def __init__(self, query: Query, width: int, newest: float, dislikes: bool) -> None:
        self.query = query
        self.histories = query.histories
        self.width = width
        self._newest = newest
        self._dislikes = dislikes

    def __len__(self) -> int:
        return len(self.query)

    @cached_property
    def signed(self) -> RatingMatrix:
        """The histories, in which a dislike is negative."""
        histories = self.histories
        values = histories.values
        if self._dislikes:
            values = np.interp(values, STARS, SIGNED).astype(np.float32)
            if histories.starred is not None:
                values = np.where(histories.starred, values, histories.values)
        shape = histories.indptr, histories.indices
        return RatingMatrix(*shape, values, histories.n_columns, histories.times)

    @cached_property
    def liked(self) -> RatingMatrix:
        """`signed`, but the dislikes of someone who likes nothing are likes.

        Sources then find what to leave out of that person's list.
        """
        signed = self.signed
        if self.all_like_something:
            return signed
        return signed.with_values(np.where(self.likes_something[self.rows], signed.values, 5))

    @cached_property
    def known(self) -> RatingMatrix:
        """`liked`, without the items that came after the fit."""
        return self.liked.first_columns(self.width)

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
    def likes_something(self) -> Mask:
        return self.total(self.signed.values > 0) > 0

    @cached_property
    def all_like_something(self) -> bool:
        return np.count_nonzero(self.likes_something) == len(self)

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
        order: Offsets = np.lexsort(
            (times, self.rows if len(known) == len(self.rows) else known.rows())
        )
        return recency(known.indptr, order, times, DECAYS)

    def total(self, values: Array) -> Doubles:
        """Each person's sum of a value for each entry."""
        return np.bincount(self.rows, values, len(self))
