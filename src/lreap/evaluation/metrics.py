"""How well scores order each user's held-out ratings.

Arrays hold one entry a rating, in any order. Tied scores get the mean over all their orders, in
closed form (McSherry and Najork 2008), so no result depends on the order of the rows.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from lreap.arrays import Array, Doubles, Mask, Offsets
from lreap.data.scale import Scale
from lreap.errors import LreapError
from lreap.training.metrics import discounts


def liked(ratings: Array, scale: Scale) -> Mask:
    """Ratings in the top quarter of the scale: 4 and up on 1..5."""
    return _share_of_scale(ratings, scale) >= 0.75


def relevant(ratings: Array, scale: Scale) -> Mask:
    """What a list should find: liked items, and events without stars."""
    return np.isnan(ratings) | liked(ratings, scale)


def disliked(ratings: Array, scale: Scale) -> Mask:
    """Ratings in the bottom quarter of the scale: 2 and down on 1..5."""
    return _share_of_scale(ratings, scale) <= 0.25


def gains(ratings: Array, scale: Scale) -> Doubles:
    """2^r - 1, where r is first mapped onto 1..5 unless the scale lies within 0..5."""
    within = scale.low >= 0 and scale.high <= 5
    stars = ratings if within else 1 + 4 * _share_of_scale(ratings, scale)
    return np.asarray(np.exp2(stars) - 1, np.float64)


def ndcg(
    users: Array, gain: Array, places: Array, k: int, expected: Array | None = None
) -> Doubles:
    """Each user's NDCG@k, from the user, the gain and the place of every test item.

    `users` count up from 0, in order. `expected` is the gain at an item's place, if ties make that
    differ from its own. A user with no gain to find scores 1.
    """
    found = (gain if expected is None else expected) * discounts(places, k)
    ideal_places = _sum_before(np.ones(len(users), np.int64), users)
    ideal = gain[np.lexsort((-gain, users))] * discounts(ideal_places, k)
    return np.minimum(ratio(np.bincount(users, found), np.bincount(users, ideal), 1.0), 1.0)


def ratio(numerators: Array, denominators: Array, otherwise: float = math.nan) -> Doubles:
    """The quotients, with `otherwise` in place of a division by zero."""
    quotients = np.full(len(numerators), otherwise)
    np.divide(numerators, denominators, out=quotients, where=denominators > 0)
    return quotients


def mean_where_defined(values: Doubles) -> float:
    """The mean of what is not NaN, or NaN if that is nothing."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else math.nan


class Ranking:
    """Each user's ratings, best score first. Results have an entry for each user in `users`."""

    def __init__(self, users: ArrayLike, ratings: ArrayLike, scores: ArrayLike) -> None:
        self.users, owners = np.unique(np.asarray(users), return_inverse=True)
        values, marks = np.asarray(ratings, np.float64), np.asarray(scores, np.float64)
        if not owners.shape == values.shape == marks.shape:
            raise LreapError(
                f"There are {owners.size:,} users, {values.size:,} ratings and {marks.size:,} "
                "scores. Give three flat arrays, each with one entry for every rating."
            )
        if not np.isfinite(marks).all():
            raise LreapError("Some scores are NaN or infinite. Give every pair a finite score.")
        order = np.lexsort((-marks, owners))
        self._owners, self._ratings = owners[order], values[order]
        self._ties = _run_numbers(self._owners, marks[order])
        self._places = _sum_before(np.ones(len(order), np.int64), self._owners)

    def ndcg(self, scale: Scale, k: int) -> Doubles:
        """NDCG@k. It is 1 where the ratings are all equal, since every order is then ideal."""
        gain = gains(self._ratings, scale)
        expected = (np.bincount(self._ties, gain) / np.bincount(self._ties))[self._ties]
        return ndcg(self._owners, gain, self._places, k, expected)

    def average_precision(self, scale: Scale) -> Doubles:
        """Over all of a user's ratings. NaN for a user who liked none."""
        likes = liked(self._ratings, scale).astype(np.int64)
        size = np.bincount(self._ties)[self._ties]
        tied = np.bincount(self._ties, likes)[self._ties]
        above = _sum_before(likes, self._owners) - _sum_before(likes, self._ties)
        # Given a relevant item at this place, the other relevant ties are spread evenly.
        among_ties = _sum_before(np.ones_like(size), self._ties) * ratio(tied - 1, size - 1, 0.0)
        precision = (above + among_ties + 1) / (self._places + 1)
        return ratio(self._by_user(tied / size * precision), self._by_user(likes))

    def pair_counts(self) -> tuple[Doubles, Doubles]:
        """Of the pairs rated differently: how many are in the right order, and how many there are.

        A tie counts half. Two rating levels first differ at one bit of their ranks, so one pass
        for each bit meets every pair once, without listing the pairs.
        """
        distinct, levels = np.unique(self._ratings, return_inverse=True)
        right, pairs = np.zeros((2, len(self.users)))
        for bit in range(max(len(distinct) - 1, 0).bit_length()):
            prefix = levels >> (bit + 1)
            order = np.argsort(prefix, kind="stable")
            owners, higher = self._owners[order], (levels[order] >> bit) & 1
            groups = _run_numbers(prefix[order], owners)
            ties = _run_numbers(groups, self._ties[order])
            above = _sum_before(higher, groups) - _sum_before(higher, ties)
            wins = above + np.bincount(ties, higher)[ties] / 2
            right += np.bincount(owners, (1 - higher) * wins)
            pairs += np.bincount(owners, (1 - higher) * np.bincount(groups, higher)[groups])
        return right, pairs

    def metrics(self, scale: Scale, k: int) -> dict[str, Doubles]:
        """`ndcg`, `ap` and `pairwise` accuracy for each user; NaN where one is not defined."""
        return {
            "ndcg": self.ndcg(scale, k),
            "ap": self.average_precision(scale),
            "pairwise": ratio(*self.pair_counts()),
        }

    def _by_user(self, values: Array) -> Array:
        return np.bincount(self._owners, values)


def _share_of_scale(ratings: Array, scale: Scale) -> Doubles:
    if scale.low == scale.high:
        return np.where(np.isnan(ratings), np.nan, 1.0)
    # Rounded, so that 0.8 on 0.2..1 is not a hair short of three quarters.
    return np.round((np.asarray(ratings, np.float64) - scale.low) / (scale.high - scale.low), 12)


def _run_numbers(*keys: Array) -> Offsets:
    """Number the runs of neighbours that agree in every key."""
    changes = np.zeros(len(keys[0]), bool)
    for key in keys:
        changes[1:] |= key[1:] != key[:-1]
    return np.cumsum(changes)


def _sum_before(values: Array, runs: Array) -> Array:
    """The sum of the earlier values in the same run. `runs` counts up from 0 without gaps."""
    before = np.cumsum(values) - values
    sizes = np.bincount(runs)
    return np.asarray(before - np.repeat(before[np.cumsum(sizes) - sizes], sizes))
