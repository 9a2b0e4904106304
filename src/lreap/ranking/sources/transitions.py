"""Co-visits as a source: what is taken shortly after, or before, the end of a history."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lreap.arrays import Array, Floats
from lreap.kernels.candidates import linked_scores
from lreap.kernels.links import add_product
from lreap.models.content.features import ItemFeatures
from lreap.models.implicit.sequence import Transitions
from lreap.ranking.candidates import Candidates
from lreap.ranking.features import feature, soft_log
from lreap.ranking.people import People
from lreap.ranking.source import Source, TableScores, Training
from lreap.storage import StoredArrays

# Transitions are not followed from an entry that is less recent than this.
LEAST_RECENCY = 0.01


@dataclass(frozen=True, eq=False)
class TransitionSource(Source):
    name = "transitions"
    timed = True
    depth = 1.5
    transitions: Transitions

    @classmethod
    def fit(cls, training: Training) -> "TransitionSource | None":
        if not training.forecaster:
            return None
        return cls(Transitions.fit(training.matrix, training.run.threads))

    def scores(self, people: People, others: dict[str, Any]) -> "TransitionScores":
        return TransitionScores(self, people)

    @cached_property
    def either_way(self) -> Floats:
        return np.asarray(self.transitions.weights.sum(axis=1))

    def arrays(self) -> dict[str, Array]:
        return self.transitions.arrays()

    @classmethod
    def load(
        cls, stored: StoredArrays, n_items: int, features: ItemFeatures | None
    ) -> "TransitionSource":
        return cls(Transitions.load(stored, n_items))


class TransitionScores(TableScores):
    """`pulls` are each entry's weights as one of the last, and as a recent one."""

    def __init__(self, source: TransitionSource, people: People) -> None:
        known, recency = people.known, people.recency[:2]
        # What comes after an item hardly depends on its stars, but nothing follows from a dislike.
        self.pulls = recency * ((known.values > 0) & (recency[1] > LEAST_RECENCY))
        table = np.zeros(known.shape, np.float32)
        pulled = known.indptr, known.indices, self.pulls[0] + self.pulls[1]
        links = source.transitions.indptr, source.transitions.items, source.either_way
        add_product(pulled, np.arange(len(people), dtype=np.int32), links, table)
        super().__init__(people, table)


@feature("transitions", width=2)
def covisit_score(people: People, candidates: Candidates) -> Array:
    relative = candidates.relative("transitions")
    return np.array([relative, soft_log(relative)])


@feature("transitions")
def covisit_confidence(people: People, candidates: Candidates) -> Array:
    return np.log(candidates.scale("transitions"))


@feature("transitions", width=4)
def covisit_direction(people: People, candidates: Candidates) -> Array:
    """How often the item comes after, and before, the last items and the recent ones."""
    known, table = people.known, candidates.sources["transitions"].transitions
    links = table.indptr, table.items, table.weights
    sums = linked_scores(
        known.indptr, known.indices, candidates.scores["transitions"].pulls, links, candidates.items
    )
    return soft_log(sums.reshape(4, *candidates.items.shape), 0.02)


@feature("transitions")
def last_visit_size(people: People, candidates: Candidates) -> Array:
    """How many items share the time of the last, as those of a basket do."""
    times = people.histories.times
    if times is None:
        return np.zeros((1, 1))
    return np.log1p(people.total(times == people.query.latest[people.rows]))[:, None]


@feature("transitions", unless=("next", "resumed"))
def time_away(people: People, candidates: Candidates) -> Array:
    return np.log1p(np.minimum(people.now - people.query.latest, 1e12))[:, None]
