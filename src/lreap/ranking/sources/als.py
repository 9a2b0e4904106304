"""Implicit ALS as a source. It leads when users have about ten items."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices, Mask
from lreap.data.matrix import RatingMatrix
from lreap.data.tails import modelled_items
from lreap.kernels.candidates import best_by_dots, row_cosines, weighted_rows
from lreap.kernels.top_k import top_k
from lreap.models.content.features import ItemFeatures
from lreap.models.implicit import als
from lreap.models.implicit.als import ImplicitALS, ItemFactors
from lreap.ranking.candidates import Candidates
from lreap.ranking.features import feature, soft_log
from lreap.ranking.people import People
from lreap.ranking.source import Scores, Source, Training
from lreap.storage import StoredArrays
from lreap.training.partitioned import PartitionedMatrix

SWEEPS = 4
# A large catalogue has more niches than the usual factors can hold, and each is faint.
LARGE_CATALOGUE = 10_000
LARGE_RANK = 128
LARGE_PENALTY = 0.5
BROAD_FACTORS = 6
# An entry that is less recent than this is no part of the end of a history.
LEAST_RECENCY = 0.05
# Candidates come from the items with the longest vectors: at least so many, and enough for this
# share of some users' best. Scores are exact for all.
FEWEST_SCANNED = 4_096
SCANNED_RECALL = 0.98
_SAMPLED_USERS = 200
# Extra candidates, for items that a matrix product's rounding put on the wrong side of the cut.
ROUNDING_MARGIN = 8


@dataclass(frozen=True, eq=False)
class ALSSource(Source):
    name = "als"
    factors: ItemFactors
    n_scanned: int

    @classmethod
    def fit(cls, training: Training) -> "ALSSource":
        matrix, settings = training.matrix.plain(), training.settings
        modelled = modelled_items(matrix)
        core = matrix if modelled.all() else matrix.map(RatingMatrix.of_columns, modelled)
        large = core.n_columns >= LARGE_CATALOGUE
        confidence, noise = als.confidence_and_noise(core)
        solver = ImplicitALS(core, confidence, training.run)
        start = solver.start(
            settings.als_rank or (LARGE_RANK if large else als.default_rank(training.sampled_pairs))
        )
        penalty = noise * (
            settings.als_penalty or (LARGE_PENALTY if large else als.default_shrinkage(matrix))
        )
        # Short histories get a high confidence, under which the factors settle more slowly.
        factors = solver.fit(
            start, penalty, round(SWEEPS * (1 + (0.5 if large else 3) * als.shortness(matrix)))
        )
        spread = replace(factors, items=als.spread(factors.items, modelled))
        return cls(spread, _enough_to_scan(factors, core, settings.candidates))

    def scores(self, people: People, others: dict[str, Any]) -> "FactorScores":
        return FactorScores(self, people.known)

    @cached_property
    def lengths(self) -> Floats:
        """Of the items' vectors, and never 0."""
        return np.asarray(np.linalg.norm(self.factors.items, axis=1) + np.float32(1e-6))

    @cached_property
    def scanned(self) -> tuple[Indices, Floats]:
        """The items that candidates come from, and their vectors as columns."""
        items = np.sort(np.argsort(-self.lengths, kind="stable")[: self.n_scanned]).astype(np.int32)
        return items, np.ascontiguousarray(self.factors.items[items].T)

    @cached_property
    def slots(self) -> Indices:
        """Each item's place among the scanned, or `UNKNOWN`."""
        items = self.scanned[0]
        slots = np.full(len(self.factors.items), UNKNOWN, np.int32)
        slots[items] = np.arange(len(items))
        return slots

    def arrays(self) -> dict[str, Array]:
        return self.factors.arrays() | {"scanned": np.array([self.n_scanned], np.int64)}

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int, features: ItemFeatures | None) -> "ALSSource":
        return cls(
            ItemFactors.load(stored, n_items), max(stored.take("scanned", np.int64, 1).item(), 1)
        )


def _enough_to_scan(factors: ItemFactors, matrix: PartitionedMatrix, depth: int) -> int:
    if matrix.n_columns <= FEWEST_SCANNED:
        return FEWEST_SCANNED
    return matrix.parts.take([0]).total(_scanned_for, factors, depth)


def _scanned_for(matrix: RatingMatrix, factors: ItemFactors, depth: int) -> int:
    users = np.flatnonzero(matrix.row_counts)
    sample = matrix.take_rows(users[:: max(len(users) // _SAMPLED_USERS, 1)])
    every_item = np.ones(matrix.n_columns, np.bool_)
    best = top_k(factors.scores(sample), every_item, sample.indptr, sample.indices, depth)
    ranks = np.argsort(np.argsort(-np.linalg.norm(factors.items, axis=1), kind="stable"))
    return max(int(np.quantile(ranks[best], SCANNED_RECALL)), FEWEST_SCANNED)


class FactorScores(Scores):
    def __init__(self, source: ALSSource, histories: RatingMatrix) -> None:
        self.vectors = source.factors.users(histories)
        self._source = source
        self._histories = histories

    def top(self, allowed: Mask, k: int) -> Indices:
        items, _ = self._source.scanned
        products, seen = self._products
        places = top_k(products, allowed.take(items), *seen, k + ROUNDING_MARGIN)
        # The last bits of a matrix product depend on the batch, and those of a pair do not.
        return best_by_dots(self.vectors, self._source.factors.items, items, places, k)

    def of(self, items: Indices) -> Floats:
        return np.asarray(row_cosines(self.vectors, self._source.factors.items, items)[0])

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


@feature("als", "transitions", width=2)
def als_recent_score(people: People, candidates: Candidates) -> Array:
    """For the end of the history alone, and that with the popularity bias taken out."""
    source, known, recency = candidates.sources["als"], people.known, people.recency[1]
    recent = RatingMatrix(known.indptr, known.indices, known.values * recency, known.n_columns)
    vectors = source.factors.users(recent.select(recency > LEAST_RECENCY))
    products, cosines = row_cosines(vectors, source.factors.items, candidates.items)
    return np.array([soft_log(products, 0.02), cosines])


@feature("als", "transitions")
def als_last_cosine(people: People, candidates: Candidates) -> Array:
    """How alike the item and the last of the history are."""
    source, known = candidates.sources["als"], people.known
    weights = people.recency[0] * (known.values > 0) / source.lengths.take(known.indices)
    vectors = weighted_rows(known.indptr, known.indices, weights, source.factors.items)
    return np.asarray(row_cosines(vectors, source.factors.items, candidates.items)[1])


@feature("als")
def als_broad_score(people: People, candidates: Candidates) -> Array:
    """By the strongest factors alone, which a short history shows best."""
    vectors = candidates.scores["als"].vectors.copy()
    vectors[:, BROAD_FACTORS:] = 0
    products = row_cosines(vectors, candidates.sources["als"].factors.items, candidates.items)[0]
    return soft_log(products / candidates.scale("als"))


@feature("als")
def als_cosine(people: People, candidates: Candidates) -> Array:
    """The score with the popularity bias taken out."""
    vectors, table = candidates.scores["als"].vectors, candidates.sources["als"].factors.items
    return np.asarray(row_cosines(vectors, table, candidates.items)[1])
