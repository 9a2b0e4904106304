"""What a crowd and the catalogue say of an item: how it sells, and which items are near it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lreap.arrays import Array, Doubles, Floats, Indices
from lreap.models.content.features import ItemFeatures
from lreap.ranking.audience.crowd import PRIOR_USERS, Crowd

# How many neighbours an item has of each kind, and the power of their cosines that they weigh.
NEIGHBOURS, SHARPNESS = 40, 3
# An item's neighbours are found from at most this many of its users.
MOST_USERS = 5_000
_TINY = 1e-12


class Neighbours(NamedTuple):
    """Some `items`, and a row of `weights` for each of two sums over a user's entries of them.

    The sums are of `Crowd.worth` and of `Crowd.lately`, and each is 1 for the average user.
    """

    items: Indices
    weights: Doubles


class Profile(NamedTuple):
    """`rate` is the item's `Crowd.lately` for the average user, whose `Crowd.activity` is `usual`.

    `traits` are for the ranker.
    """

    item: int
    n_users: int
    rate: float
    usual: float
    traits: Floats
    by_users: Neighbours
    by_catalogue: Neighbours


class Profiler:
    """Its figures are means over users, so those of a sample of the users stand for all."""

    def __init__(self, crowd: Crowd, features: ItemFeatures | None) -> None:
        self._crowd = crowd
        self._features = features

    def of(self, item: int) -> Profile:
        crowd = self._crowd
        _, users, entries = crowd.entries_of(np.array([item], np.int32))
        habits = crowd.habits
        counts = habits.by_time[:, entries].sum(axis=1, dtype=np.float64) + 0.1
        share = len(users) / len(crowd)
        again = (np.count_nonzero(habits.visits[entries] > 1) + 0.5) / (len(users) + PRIOR_USERS)
        traits = [np.log(share + 1e-4), again, *np.log(counts[1:] / counts[0])]
        rate = (crowd.lately[entries].sum(dtype=np.float64) + 0.1) / len(crowd)
        by_users = self._nearest(item, self._sharing_users(users, entries))
        by_catalogue = self._nearest(item, self._sharing_features(item))
        usual = max(crowd.item_means[1].sum(), _TINY)
        facts = item, len(users), rate, usual
        return Profile(*facts, np.array(traits, np.float32), by_users, by_catalogue)

    def _sharing_users(self, users: Indices, entries: Array) -> Doubles:
        """Cosines, up to a factor, in which a user with many items counts for less."""
        step = len(users) // MOST_USERS + 1
        table = self._crowd.balanced[users[::step]]
        shared = table.T @ (self._crowd.balanced.data[entries[::step]])
        return np.asarray(shared / self._crowd.item_norms, np.float64)

    def _sharing_features(self, item: int) -> Doubles:
        """Cosines, up to a factor, in which a rare feature counts for more."""
        if not self._features:
            return np.zeros(self._crowd.histories.n_columns)
        matrix = self._features.matrix
        own = np.zeros(matrix.n_columns)
        row = matrix.slice_rows(item, item + 1)
        own[row.indices] = row.values * self._rarity[row.indices]
        return np.asarray(self._described @ own)

    def _nearest(self, item: int, cosines: Doubles) -> Neighbours:
        cosines[item : item + 1] = 0
        items = np.flatnonzero(cosines > 0)
        if len(items) > NEIGHBOURS:
            items = items[cosines[items] >= np.partition(cosines[items], -NEIGHBOURS)[-NEIGHBOURS]]
        items = items[np.argsort(-cosines[items], kind="stable")[:NEIGHBOURS]]
        weights = (cosines[items] / cosines.max(initial=_TINY)) ** SHARPNESS
        means = (self._crowd.item_means[:, items] * weights).sum(axis=1, keepdims=True)
        return Neighbours(items.astype(np.int32), weights / np.maximum(means, _TINY))

    @cached_property
    def _rarity(self) -> Doubles:
        assert self._features
        matrix = self._features.matrix
        return np.asarray(np.log((matrix.n_rows + 1) / (matrix.column_counts + 1)) ** 2)

    @cached_property
    def _described(self) -> sparse.csr_array:
        """The crowd's items' features. Of two items with the same, the more popular is ahead."""
        assert self._features
        matrix = self._features.matrix.slice_rows(0, self._crowd.histories.n_columns)
        norms = np.sqrt(matrix.csr(matrix.values**2) @ self._rarity)
        counts = self._crowd.item_means[0] * len(self._crowd)
        scales = (counts > 0) * (1 - 0.5 / np.sqrt(1 + counts)) / np.maximum(norms, _TINY)
        return matrix.csr(matrix.values * scales.repeat(matrix.row_counts))
