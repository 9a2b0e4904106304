"""Items of the same sessions."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lreap.arrays import Array, Floats, Mask, Offsets
from lreap.data.matrix import RatingMatrix
from lreap.data.sessions import held, numbered, session_numbers
from lreap.data.tails import without_robots
from lreap.models.implicit.base import ImplicitAlgorithm, ItemModel
from lreap.models.implicit.personal_popularity import liked, standings
from lreap.models.implicit.sparse_ridge import Neighbours
from lreap.storage import StoredArrays
from lreap.training.settings import setting
from lreap.training.threads import spans
from lreap.training.trainer import Run

# Best sellers come after the items that have a vote.
_TIE_BREAK = np.float32(1e-9)


@dataclass(frozen=True, kw_only=True)
class Covisit(ImplicitAlgorithm):
    """Each item of a history votes for the items that were in the same sessions."""

    name = "covisit"

    neighbours: int = setting(
        int, 200, "How many items each item votes for.", bounds=(1, 100_000), search=(10, 1000)
    )
    shrinkage: float = setting(
        float,
        5.0,
        "Added to an item's number of users, so that a rare coincidence counts for less.",
        bounds=(0, 1e6),
        search=(1.0, 100.0),
    )
    decay: float = setting(
        float,
        1.0,
        "The vote of an item from n moments back weighs (1 + n)^-decay.",
        bounds=(0, 10),
        search=(0.0, 3.0),
    )

    def memory(self, matrix: RatingMatrix) -> int:
        links = matrix.n_columns * min(self.neighbours, matrix.n_columns)
        return 24 * links + 96 * int(matrix.pair_events().indptr[-1])

    def learn(self, matrix: RatingMatrix, run: Run) -> ItemModel:
        people = without_robots(matrix)
        sessions, entries = held(people, session_numbers(people))
        items = people.indices[entries]
        sizes = np.bincount(sessions)
        shape = len(sizes), matrix.n_columns
        # A large session says less of any two of its items.
        targets = sparse.csr_array((sizes[sessions] ** -0.5, (sessions, items)), shape=shape)
        # A user has one vote for each item, shared among their sessions that held it.
        votes = 1 / np.bincount(entries)[entries] / (people.column_counts[items] + self.shrinkage)
        sources = sparse.csr_array((votes, (items, sessions)), shape=shape[::-1])

        def nearest(first: int, last: int) -> sparse.csr_array:
            block = sources[first:last] @ targets
            for row, item in enumerate(range(first, last)):
                links = slice(*block.indptr[row : row + 2])
                others = block.indices[links]
                block.data[links] *= others != item
                block.data[links] *= _are_largest(block.data[links], others, self.neighbours)
            block.eliminate_zeros()
            block.sort_indices()
            return block.copy()  # which frees the room that the zeros took

        blocks = run.threads.map(nearest, spans(sources.indptr))
        weights = RatingMatrix.from_scipy(sparse.vstack(blocks, format="csr"))
        return Votes(Neighbours(weights), standings(matrix), self.decay)

    def restore(self, stored: StoredArrays, n_items: int) -> ItemModel:
        order = stored.take("standings", np.float32, n_items)
        return Votes(Neighbours.load(stored, n_items), order, self.decay)


@dataclass(frozen=True, eq=False)
class Votes(ItemModel):
    neighbours: Neighbours
    standings: Floats
    decay: float

    def scores(self, histories: RatingMatrix) -> Floats:
        own = liked(histories)
        weights = (1.0 + _moments_back(own)) ** -self.decay
        scores = self.neighbours.scores(own.with_values(weights.astype(np.float32)))
        scores += _TIE_BREAK * self.standings
        return scores

    def default_scores(self, matrix: RatingMatrix) -> Floats:
        return self.standings

    def arrays(self) -> dict[str, Array]:
        return self.neighbours.arrays() | {"standings": self.standings}


def _are_largest(weights: Array, items: Array, count: int) -> Mask:
    """The `count` largest weights, found without sorting them all. Earlier items win ties."""
    if len(weights) <= count:
        return np.ones(len(weights), np.bool_)
    least = np.partition(weights, -count)[-count]
    largest: Mask = weights > least
    tied = np.flatnonzero(weights == least)
    largest[tied[np.argsort(items[tied])[: count - largest.sum()]]] = True
    return largest


def _moments_back(histories: RatingMatrix) -> Offsets:
    """For each entry, how many distinct times of its row's entries are later than its own."""
    if histories.times is None:
        return np.zeros(len(histories), np.int64)
    rows = histories.rows()
    moments = numbered(rows, histories.times)
    latest = np.zeros(histories.n_rows, np.int64)
    np.maximum.at(latest, rows, moments)
    return np.asarray(latest[rows] - moments)
