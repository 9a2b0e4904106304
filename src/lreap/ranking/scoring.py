"""A list's scores: the ranker's chance of taking an item, and by `love` the chance of liking it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lreap.arrays import UNKNOWN, Doubles, Floats, Indices, Mask
from lreap.data.views import repeatable
from lreap.kernels.candidates import distinct
from lreap.kernels.scores import LARGEST, loved_scores
from lreap.kernels.top_k import top_k
from lreap.ranking.attributes import strengths
from lreap.ranking.candidates import OWN, Candidates
from lreap.ranking.model import Model
from lreap.ranking.query import ALWAYS, AUTO, NEVER, ONLY, Controls, Lists, Query
from lreap.ranking.rating_model import RatingModel
from lreap.ranking.source import rows_of

# Extra candidates, for items that a matrix product's rounding put on the wrong side of the cut.
ROUNDING_MARGIN = 8
# Sources agree on much, so with fewer offers for each place a long list would lack good items.
DEPTH_A_PLACE = 2


class ListScores(ABC):
    """What a batch of people make of the items. A score has the same bits in any batch."""

    @abstractmethod
    def candidates(self, controls: Controls, n: int, more: Sequence[Indices] = ()) -> Lists:
        """Distinct items: those of `more`, and then some with each person's `n` best allowed."""

    @abstractmethod
    def of(self, items: Indices) -> Doubles:
        """The scores of a row of distinct items for each person. An item may be `UNKNOWN`."""


def list_scores(model: Model, query: Query, love: float, horizon: str) -> ListScores:
    if model.rating_model and (love == 1 or not model.ranker):
        return ModelScores(model, model.rating_model, query)
    return RankerScores(model, query, love, horizon)


class ModelScores(ListScores):
    """The chosen algorithm's own scores."""

    def __init__(self, model: Model, rating_model: RatingModel, query: Query) -> None:
        self.ratings = rating_model.of(query)
        self._histories = query.histories
        self._query = query
        # A model of stars says how well an item is liked, and not whether it is taken again.
        self._repeats = model.repeats and not rating_model.training.stars_only

    def candidates(self, controls: Controls, n: int, more: Sequence[Indices] = ()) -> Lists:
        items = self.top(controls.allowed, n + ROUNDING_MARGIN, controls.repeats)
        if more:
            items, _ = distinct(np.hstack([*more, items]), len(controls.allowed))
        return Lists(items, self.of(items))

    def of(self, items: Indices) -> Doubles:
        scores = self.ratings.of_pairs(rows_of(items), items.ravel())
        return scores.astype(np.float64).reshape(items.shape)

    def top(self, allowed: Mask, k: int, repeats: str) -> Indices:
        table, barred = self._table, self._histories.plain()
        if repeats == ONLY:
            own = barred.positive()
            table = np.full_like(table, -np.inf)
            table[own.rows(), own.indices] = self._table[own.rows(), own.indices]
        if repeats in (ONLY, ALWAYS):
            barred = barred.select(self._query.in_cart)
        elif repeats == AUTO and self._repeats:
            barred = barred.select(~repeatable(self._histories) | self._query.in_cart)
        return top_k(table, allowed, barred.indptr, barred.indices, min(k, table.shape[1] + 1))

    @cached_property
    def _table(self) -> Floats:
        rows = np.arange(self._histories.n_rows, dtype=np.int32)
        return np.ascontiguousarray(self.ratings.of_rows(rows))


class RankerScores(ListScores):
    """taking^(1 - love) · liking^love."""

    def __init__(self, model: Model, query: Query, love: float, horizon: str) -> None:
        assert model.ranker
        self.retrieval = model.ranker.retrieval(query, horizon, model.every_item)
        self._ranker = model.ranker
        self._horizon = horizon
        self._love = love
        self._query = query
        self._lifts = model.lifts if model.lifts and strengths(query).any() else None
        self._seeks_liked = love > model.default_love
        rating_model = model.rating_model
        self._calibration = rating_model and rating_model.calibration
        self._liking = None
        if rating_model and self._calibration and love:
            self._liking = ModelScores(model, rating_model, query)

    def candidates(self, controls: Controls, n: int, more: Sequence[Indices] = ()) -> Lists:
        repeats = controls.repeats
        depth = max(self._ranker.depth, min(DEPTH_A_PLACE * controls.n, len(controls.allowed)))
        if repeats == AUTO and OWN not in self.retrieval.sources:
            repeats = NEVER
        if self._liking and self._seeks_liked:
            depth = round(depth * (1 + 4 * self._love))
        offers = self.retrieval.offers(controls.allowed, depth, n, repeats)
        if self._liking and self._seeks_liked and repeats != ONLY:
            offers.append(self._liking.top(controls.allowed, max(depth, n), NEVER))
        if self._lifts and repeats != ONLY:
            forecast = self._ranker.popularity.forecast
            offers.append(
                self._lifts.offers(self._query, forecast, controls.allowed, max(depth, n))
            )
        candidates = Candidates.of(self.retrieval, [*more, *offers])
        return Lists(candidates.items[:, : candidates.width], self.scored(candidates))

    def of(self, items: Indices) -> Doubles:
        scores = self.scored(Candidates.given(self.retrieval, items))
        return np.where(items == UNKNOWN, 0, scores)

    def scored(self, candidates: Candidates) -> Doubles:
        logits = self._ranker.logits(candidates, self._horizon)
        if self._lifts:
            logits = logits + self._lifts.log_lifts(self._query, candidates.items).astype(
                np.float32
            )
        if not (self._liking and self._calibration):
            return np.exp(np.minimum(logits[:, : candidates.width], LARGEST), dtype=np.float64)
        ratings, items = self._liking.ratings, candidates.items
        tastes = ratings.of_pairs(rows_of(items), items.ravel()).reshape(items.shape)
        liking = self._calibration.log_odds(ratings.raters)
        return loved_scores(logits, tastes, *liking, self._love)[:, : candidates.width]
