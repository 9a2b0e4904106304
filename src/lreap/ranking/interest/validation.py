"""Judging interest models on ratings that they were not shown."""

from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.kernels.top_k import top_k
from lreap.ranking.interest.model import Interest, UserInterests

# Longer than a usual list, since a deeper cut makes a steadier measure.
DEPTH = 20
_DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)
_BLOCK_CELLS = 2**21


class Trial(NamedTuple):
    """A model's list for each held-out user, and each list's quality."""

    interests: UserInterests
    lists: Indices
    quality: Doubles


class HoldoutEvaluator:
    """Scores lists by the discounted stars of the hidden items in them, as NDCG would."""

    def __init__(self, holdout: Holdout) -> None:
        self._shown, self._hidden = holdout.shown, holdout.hidden
        self._keys = _keys(self._hidden, self._hidden.rows(), self._hidden.indices)
        self._ideals = np.cumsum(_DISCOUNTS)[np.minimum(self._hidden.row_counts, DEPTH) - 1]

    def trial(self, model: Interest) -> Trial:
        shown, interests = self._shown, model.of(self._shown)
        lists = np.empty((shown.n_rows, DEPTH), np.int32)
        allowed = np.ones(shown.n_columns, np.bool_)
        rows = np.arange(shown.n_rows, dtype=np.int32)
        size = max(_BLOCK_CELLS // shown.n_columns, 16)
        for first in range(0, shown.n_rows, size):
            block = slice(first, first + size)
            scores = interests.of_rows(rows[block])
            lists[block] = top_k(scores, allowed, shown.indptr[first:], shown.indices, DEPTH)
        return Trial(interests, lists, self.quality(self.gains(lists)))

    def gains(self, items: Indices) -> Floats:
        """For a row of items a user, the stars of those that were hidden, and 0 for the rest."""
        keys = _keys(self._hidden, np.arange(len(items))[:, None], items)
        places = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        gains: Floats = self._hidden.values[places] * (self._keys[places] == keys)
        return gains

    def quality(self, gains: Floats) -> Doubles:
        quality: Doubles = gains[:, :DEPTH] @ _DISCOUNTS / self._ideals
        return quality

    def credits(self, lists: Indices) -> Doubles:
        """The same total as the lists' quality, split by item."""
        shares = self.gains(lists) * _DISCOUNTS / self._ideals[:, None]
        return np.bincount(lists.ravel(), shares.ravel(), self._hidden.n_columns).astype(np.float64)


def pooled(lists: list[Indices]) -> Indices:
    """Each user's items from all the lists, with repeats made `UNKNOWN`."""
    pool = np.sort(np.hstack(lists))
    pool[:, 1:][pool[:, 1:] == pool[:, :-1]] = UNKNOWN
    return pool


def scores_of(trial: Trial, items: Indices) -> Floats:
    """The model's interest in a row of items for each user."""
    rows = np.arange(len(items), dtype=np.int32).repeat(items.shape[1])
    return trial.interests.of_pairs(rows, items.ravel()).reshape(items.shape)


def lead(quality: Doubles, rival: Doubles) -> float:
    """How many standard errors one set of lists is ahead of another, in a paired test."""
    gaps = quality - rival
    return float(gaps.mean() / max(gaps.std() / np.sqrt(len(gaps)), 1e-12))


def _keys(matrix: RatingMatrix, rows: Array, indices: Indices) -> Array:
    # One spare column, so that UNKNOWN matches nothing.
    return rows.astype(np.int64) * (matrix.n_columns + 1) + indices
