"""Implicit ALS as a source. It leads when users have about ten items."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices, Mask
from lreap.data.matrix import RatingMatrix
from lreap.data.tails import modelled_items
from lreap.kernels.candidates import row_dots
from lreap.kernels.top_k import top_k
from lreap.models.content.features import ItemFeatures
from lreap.models.implicit import als
from lreap.models.implicit.als import ImplicitALS, ItemFactors
from lreap.ranking.candidates import Candidates
from lreap.ranking.features import feature, soft_log
from lreap.ranking.people import People
from lreap.ranking.source import Scores, Source, Training, rows_of
from lreap.storage import StoredArrays

SWEEPS = 4
# A large catalogue has more niches than the usual factors can hold, and each is faint.
LARGE_CATALOGUE = 10_000
LARGE_RANK = 128
LARGE_PENALTY = 0.5
BROAD_FACTORS = 6
# Candidates come from this many items, those with the longest vectors. Scores are exact for all.
SCANNED = 8_192
# Extra candidates, for items that a matrix product's rounding put on the wrong side of the cut.
ROUNDING_MARGIN = 8


@dataclass(frozen=True, eq=False)
class ALSSource(Source):
    name = "als"
    factors: ItemFactors

    @classmethod
    def fit(cls, training: Training) -> "ALSSource":
        matrix, settings = training.matrix.plain(), training.settings
        modelled = modelled_items(matrix)
        core = matrix.of_columns(modelled)
        large = core.n_columns >= LARGE_CATALOGUE
        confidence, noise = als.confidence_and_noise(core)
        solver = ImplicitALS(core, confidence, training.run)
        start = solver.start(settings.als_rank or (LARGE_RANK if large else als.default_rank(matrix)))
        penalty = noise * (settings.als_penalty or (LARGE_PENALTY if large else als.default_shrinkage(matrix)))
        # Short histories get a high confidence, under which the factors settle more slowly.
        factors = solver.fit(start, penalty, round(SWEEPS * (1 + (0.5 if large else 3) * als.shortness(matrix))))
        return cls(replace(factors, items=als.spread(factors.items, modelled)))

    def scores(self, people: People, others: dict[str, Any]) -> "FactorScores":
        return FactorScores(self, people.known)

    def products(self, vectors: Floats, items: Indices) -> Floats:
        """Of each vector with a row of items. An item that came after the fit gets 0."""
        return row_dots(vectors, self.factors.items, items)

    @cached_property
    def lengths(self) -> Floats:
        """Of the items' vectors, and then 0 for an unknown item."""
        return np.append(np.linalg.norm(self.factors.items, axis=1), np.float32(0))

    @cached_property
    def scanned(self) -> tuple[Indices, Floats]:
        """The items that candidates come from, and their vectors as columns."""
        items = np.sort(np.argsort(-self.lengths[:-1], kind="stable")[:SCANNED]).astype(np.int32)
        return items, np.ascontiguousarray(self.factors.items[items].T)

    @cached_property
    def slots(self) -> Indices:
        """Each item's place among the scanned, or `UNKNOWN`."""
        items = self.scanned[0]
        slots = np.full(len(self.factors.items), UNKNOWN, np.int32)
        slots[items] = np.arange(len(items))
        return slots

    def arrays(self) -> dict[str, Array]:
        return self.factors.arrays()

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int, features: ItemFeatures | None) -> "ALSSource":
        return cls(ItemFactors.load(stored, n_items))


class FactorScores(Scores):
    def __init__(self, source: ALSSource, histories: RatingMatrix) -> None:
        self.vectors = source.factors.users(histories)
        self._source = source
        self._histories = histories

    def top(self, allowed: Mask, k: int) -> Indices:
        items, _ = self._source.scanned
        products, seen = self._products
        places = top_k(products, allowed.take(items), *seen, k + ROUNDING_MARGIN)
        best = np.where(places == UNKNOWN, places, items.take(places))
        # The last bits of a product depend on the batch, and those of a pair do not.
        exact = np.where(places == UNKNOWN, np.inf, -self.of(best))
        return best.take(
            np.lexsort((best, exact))[:, :k] + rows_of(best[:, :1])[:, None] * best.shape[1]
        )

    def of(self, items: Indices) -> Floats:
        return self._source.products(self.vectors, items)

    @cached_property
    def _products(self) -> tuple[Floats, tuple[Array, Indices]]:
        """With the scanned items, and which of those the people have had."""
        items, columns = self._source.scanned
        seen = self._histories
        if len(items) == seen.n_columns:
            return self.vectors @ columns, (seen.indptr, seen.indices)
        slots = self._source.slots.take(seen.indices)
        seen = seen.select(slots != UNKNOWN)
        return self.vectors @ columns, (seen.indptr, slots[slots != UNKNOWN])


@feature("als", width=2)
def als_score(people: People, candidates: Candidates) -> Array:
    relative = candidates.relative("als")
    return np.array([relative, soft_log(relative)])


@feature("als")
def als_confidence(people: People, candidates: Candidates) -> Array:
    """How high the person's best items score."""
    return np.log(candidates.scale("als"))


@feature("als", "transitions", width=2)
def als_recent_score(people: People, candidates: Candidates) -> Array:
    """For the end of the history alone."""
    known = people.known
    recent = known.with_values(known.values * people.recency[1]).select(people.recency[1] > 0.05)
    scores = FactorScores(candidates.sources["als"], recent)
    products = scores.of(candidates.items)
    lengths = candidates.sources["als"].lengths.take(candidates.items, mode="clip")
    lengths = lengths * np.linalg.norm(scores.vectors, axis=1, keepdims=True)
    return np.array([soft_log(products, 0.02), products / (lengths + 1e-6)])


@feature("als")
def als_broad_score(people: People, candidates: Candidates) -> Array:
    """By the strongest factors alone, which a short history shows best."""
    vectors = candidates.scores["als"].vectors.copy()
    vectors[:, BROAD_FACTORS:] = 0
    products = candidates.sources["als"].products(vectors, candidates.items)
    return soft_log(products / candidates.scale("als"))


@feature("als")
def als_cosine(people: People, candidates: Candidates) -> Array:
    """The score with the popularity bias taken out."""
    lengths = candidates.sources["als"].lengths.take(candidates.items, mode="clip")
    lengths = lengths * np.linalg.norm(candidates.scores["als"].vectors, axis=1, keepdims=True)
    return np.asarray(candidates.score("als") / (lengths + 1e-6))
