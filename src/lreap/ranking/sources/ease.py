"""Item-item weights as a source. They lead once users have a few dozen items.

EASE covers the most popular items, where it is best. Each other item is regressed on its nearest
neighbours. Long histories count for less and common items are penalised more, as in DAN (Park et
al. 2025).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats
from lreap.data.matrix import Counts, RatingMatrix
from lreap.data.tails import modelled_items
from lreap.kernels.candidates import head_scores, linked_scores
from lreap.models.content.features import ItemFeatures
from lreap.models.implicit.ease import ItemWeights, default_penalty, fit_ease
from lreap.models.implicit.sparse_ridge import Neighbours, sparse_ridge
from lreap.ranking.candidates import Candidates
from lreap.ranking.features import feature, soft_log
from lreap.ranking.people import People
from lreap.ranking.source import Source, TableScores, Training
from lreap.storage import StoredArrays, nested
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.threads import Threads

# EASE's table takes this squared in space and cubed in time.
LARGEST_HEAD = 4096
# The share of the pairs that the head must hold for EASE to be worth it.
LEAST_HEAD_SHARE = 0.6
# An item needs this many users to get all its neighbours, and with fewer gets its share.
USERS_FOR_ALL = 12
# A history of n items weighs n to the power of minus this.
DAMPING = 0.3
# From this mean length of a history, wide neighbourhoods can be told from noise.
LONG_HISTORY = 20
# An entry that is less recent than this is no part of the end of a history.
LEAST_RECENCY = 0.02
# From how many of a person's best items the weights are followed a second time.
SECOND_STEPS = 30
# The mean square of stars / 5, at which EASE's usual penalty holds.
_USUAL_SQUARE = 0.55


@dataclass(frozen=True, eq=False)
class EASESource(Source):
    """`head` scores the most popular items, and `tail` all the others."""

    name = "ease"
    head: ItemWeights
    tail: Neighbours

    @classmethod
    def fit(cls, training: Training) -> "EASESource":
        matrix, settings = training.matrix.plain(), training.settings
        size = settings.ease_items
        if size is None:
            size = head_size(matrix, training.sampled_pairs)
        size = min(size, int(np.count_nonzero(matrix.column_counts)))
        damped = matrix.map(_damped, matrix.parts.total(_total_weight) / len(matrix))
        squares = damped.column_sums(2)
        typical = squares.sum() / len(matrix)
        head = ItemWeights.none(matrix.n_columns)
        if size:
            penalty = 0.6 * default_penalty(matrix) * typical / _USUAL_SQUARE
            head = fit_ease(damped, size, (penalty + 0.3 * squares) / 25, training.run.threads)
        wide = not size and len(matrix) >= LONG_HISTORY * matrix.n_users
        neighbours = settings.ease_neighbours or (50 if size else 300 if wide else 100)
        in_tail = (head.slots == UNKNOWN) & ((matrix.column_counts > 1) | modelled_items(matrix))
        room = neighbours * np.minimum(matrix.column_counts / USERS_FOR_ALL, 1) * in_tail
        penalties = 50 * typical + (3 if wide else 1) * squares
        return cls(head, _tail(damped, penalties, room, 0.2 * wide, training.run.threads))

    def table(self, histories: RatingMatrix) -> Floats:
        scores = self.head.scores(histories)
        self.tail.add_scores(histories, np.arange(len(scores), dtype=np.int32), scores)
        return scores

    def scores(self, people: People, others: dict[str, Any]) -> TableScores:
        return TableScores(people, self.table(people.known))

    def arrays(self) -> dict[str, Array]:
        return self.head.arrays() | nested("tail", self.tail.arrays())

    @classmethod
    def load(
        cls, stored: StoredArrays, n_items: int, features: ItemFeatures | None
    ) -> "EASESource":
        return cls(
            ItemWeights.load(stored, n_items), Neighbours.load(stored.under("tail"), n_items)
        )


def head_size(matrix: Counts, n_pairs: float) -> int:
    """About 1,300 items for 100,000 pairs and 2,000 for a million, or none if they hold too few."""
    size = min(64 * round(2 * float(n_pairs**0.2)), LARGEST_HEAD)
    held = np.sort(matrix.column_counts)[-size:].sum() / len(matrix)
    return size if held > LEAST_HEAD_SHARE else 0


def _total_weight(matrix: RatingMatrix) -> float:
    return float((matrix.row_counts * np.maximum(matrix.row_counts, 1.0) ** -DAMPING).sum())


def _damped(matrix: RatingMatrix, mean_weight: float) -> RatingMatrix:
    counts = matrix.row_counts
    weights = np.maximum(counts, 1.0) ** -DAMPING / mean_weight
    return matrix.with_values(matrix.values * np.sqrt(weights, dtype=np.float32).repeat(counts))


def _tail(
    matrix: PartitionedMatrix, penalties: Array, room: Array, norming: float, threads: Threads
) -> Neighbours:
    """A weight is scaled by its source's count over its target's, to the power `norming`."""
    if not room.any():
        return Neighbours.none(matrix.n_columns)
    table = sparse_ridge(matrix, penalties, room.astype(np.int64), threads)
    norms = ((matrix.column_counts + 1.0) ** norming).astype(np.float32)
    values = table.values * norms.repeat(table.row_counts) / (5 * norms)[table.indices]
    return Neighbours(replace(table, values=values))


@feature("ease", width=2)
def ease_score(people: People, candidates: Candidates) -> Array:
    relative = candidates.relative("ease")
    return np.array([relative, soft_log(relative)])


@feature("ease")
def ease_confidence(people: People, candidates: Candidates) -> Array:
    """How high the person's best items score."""
    return np.log(candidates.scale("ease"))


@feature("ease", "transitions", width=2)
def ease_recent_score(people: People, candidates: Candidates) -> Array:
    """For the last items of the history, and for its latest stretch."""
    source, known = candidates.sources["ease"], people.known
    recency = people.recency[::2]
    pulled = known.indptr, known.indices, recency * known.values * (recency > LEAST_RECENCY)
    head, tail = source.head, source.tail.weights
    scores = head_scores(*pulled, (head.slots, head.units, head.table), candidates.items)
    links = tail.indptr, tail.indices, tail.values.reshape(-1, 1)
    return soft_log(scores + linked_scores(*pulled, links, candidates.items)[:, 0], 0.002)


@feature("ease")
def ease_second_step(people: People, candidates: Candidates) -> Array:
    """What the person's best items point to in turn, which reaches items that few have taken."""
    source = candidates.sources["ease"]
    if len(source.head.head):
        return np.zeros((1, 1))  # EASE has followed every path among its items already
    scores, tail = candidates.scores["ease"], source.tail.weights
    best = scores.top(np.ones(people.width, np.bool_), SECOND_STEPS)
    pulls = np.maximum(scores.of(best), 0) / candidates.scale("ease")
    indptr = np.arange(len(best) + 1) * SECOND_STEPS
    links = tail.indptr, tail.indices, tail.values.reshape(-1, 1)
    pulled = indptr, np.maximum(best, 0).ravel(), pulls.reshape(1, -1)
    return soft_log(linked_scores(*pulled, links, candidates.items)[0, 0], 0.002)
