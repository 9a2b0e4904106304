"""Top-n lists, by interest times taste.

Matrix products only draw up a shortlist. Its scores are then worked out pair by pair, because
the last bits of a product depend on which other users share the batch.
"""

from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices
from lreap.kernels.top_k import mmr, top_k
from lreap.ranking.query import Audience
from lreap.recommender.controls import Controls
from lreap.recommender.fitted import Fitted

# Below this, interest is noise about zero, and taste alone orders the items.
LEAST_INTEREST = 1e-6
# The most scores to hold at once.
BLOCK_CELLS = 2**22
# Extra places on a shortlist, for items that rounding put on the wrong side of its end.
ROUNDING_MARGIN = 8


class Lists(NamedTuple):
    """Items and their scores, shaped (users, n). A short list ends in `UNKNOWN` items."""

    items: Indices
    scores: Doubles

    def at(self, places: Array) -> "Lists":
        rows = np.arange(len(places))[:, None]
        return Lists(self.items[rows, places], self.scores[rows, places])


class TasteAlone:
    """List scores that are the model's own scores."""

    def __init__(self, audience: Audience) -> None:
        self.audience = audience

    def of_pairs(self, rows: Indices, items: Indices) -> Array:
        return self.audience.taste(rows, items)

    def of_rows(self, rows: Indices) -> Floats:
        """Values, shaped (rows, items), that are in the order of the scores but for rounding."""
        return self.audience.scorer.score_users(self.audience.positions[rows])


class Blend(TasteAlone):
    """List scores that are interest^(1 - love) · liking^love, where liking is at most 1."""

    def __init__(self, fitted: Fitted, audience: Audience, love: float) -> None:
        super().__init__(audience)
        assert fitted.interest
        self.love = love
        self.calibration = fitted.calibration
        self.offsets = fitted.calibration.offsets(audience)
        self.interests = fitted.interest.of(audience.histories)

    def of_pairs(self, rows: Indices, items: Indices) -> Array:
        liking = self.calibration.liking(super().of_pairs(rows, items), self.offsets[rows])
        return self.ceiling(rows, items) * liking**self.love

    def of_rows(self, rows: Indices) -> Floats:
        offsets = self.offsets[rows, None].astype(np.float32)
        liking = self.calibration.liking(super().of_rows(rows), offsets)
        interest = np.maximum(self.interests.of_rows(rows), LEAST_INTEREST)
        scores: Array = interest ** (1 - self.love) * liking**self.love
        return scores

    def ceiling(self, rows: Indices, items: Indices) -> Array:
        """The scores that the pairs would have if the users were sure to like the items."""
        interest = self.interests.of_pairs(rows, items)
        ceiling: Array = np.maximum(interest, LEAST_INTEREST, dtype=np.float64) ** (1 - self.love)
        return ceiling


def list_scores(fitted: Fitted, audience: Audience, love: float) -> TasteAlone:
    return TasteAlone(audience) if love == 1 else Blend(fitted, audience, love)


def block_size(fitted: Fitted) -> int:
    """How many users `top_lists` should be given at once."""
    return min(max(BLOCK_CELLS // fitted.matrix.n_columns, 8), 512)


def top_lists(fitted: Fitted, audience: Audience, controls: Controls) -> Lists:
    """The best items for each of a block of users."""
    scores = list_scores(fitted, audience, controls.love)
    if not controls.diversity:
        return _best(scores, controls, controls.n)
    pool = _best(scores, controls, min(controls.n + 90, len(controls.allowed)))
    places = np.empty((len(audience), controls.n), np.int32)
    mmr(_merits(pool), pool.items, fitted.likeness, controls.diversity, places)
    return pool.at(places)


def _best(scores: TasteAlone, controls: Controls, n: int) -> Lists:
    rows = np.arange(len(scores.audience), dtype=np.int32)
    if not isinstance(scores, Blend):
        return _best_of_all(scores, rows, controls, n)
    # Taste is needed only for the items of most interest, if their nth best score is one that
    # no other item could reach however much it was liked.
    interest = scores.interests.of_rows()
    shortlist = _shortlist(interest, scores.audience, controls, 4 * n + ROUNDING_MARGIN)
    lists = _sorted(scores, rows, shortlist, n)
    last = np.ascontiguousarray(shortlist[:, -1])
    unsure = rows[(last != UNKNOWN) & (lists.scores[:, -1] <= scores.ceiling(rows, last))]
    if len(unsure):
        lists.items[unsure], lists.scores[unsure] = _best_of_all(scores, unsure, controls, n)
    return lists


def _best_of_all(scores: TasteAlone, rows: Indices, controls: Controls, n: int) -> Lists:
    audience = scores.audience if len(rows) == len(scores.audience) else scores.audience.part(rows)
    shortlist = _shortlist(scores.of_rows(rows), audience, controls, n + ROUNDING_MARGIN)
    return _sorted(scores, rows, shortlist, n)


def _shortlist(values: Floats, audience: Audience, controls: Controls, size: int) -> Indices:
    seen = audience.histories
    indptr = np.zeros_like(seen.indptr) if controls.include_seen else seen.indptr
    best = np.empty((len(values), min(size, values.shape[1] + 1)), np.int32)
    top_k(np.ascontiguousarray(values), controls.allowed, indptr, seen.indices, best)
    return best


def _sorted(scores: TasteAlone, rows: Indices, shortlist: Indices, n: int) -> Lists:
    values = scores.of_pairs(rows.repeat(shortlist.shape[1]), shortlist.ravel())
    values = values.astype(np.float64, copy=False).reshape(shortlist.shape)
    values[shortlist == UNKNOWN] = -np.inf
    return Lists(shortlist, values).at(np.lexsort((shortlist, -values))[:, :n])


def _merits(pool: Lists) -> Floats:
    """Each row's scores, stretched over 0..1."""
    listed = pool.items != UNKNOWN
    scores = np.where(listed, pool.scores, 0)
    above = np.where(listed, scores - pool.scores.min(1, initial=np.inf, where=listed)[:, None], 0)
    return (above / np.maximum(above[:, :1], 1e-30)).astype(np.float32)
