"""What some models can do beyond scoring and folding in. A model has an ability by its methods."""

from typing import Any, Protocol, runtime_checkable

from lreap.arrays import Floats, Indices
from lreap.data.matrix import Counts, RatingMatrix
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.scorer import Scorer
from lreap.training.trainer import Run, Trainer


@runtime_checkable
class Updates(Protocol):
    """An algorithm that can go on from an earlier fit."""

    def warm_trainer(
        self, old: Any, matrix: RatingMatrix, old_users: Indices, old_items: Indices, run: Run
    ) -> Trainer:
        """A short fit from the scorer `old`, in which the rows and columns had these positions."""


@runtime_checkable
class Sharded(Protocol):
    """An algorithm that can learn from ratings that are spread over a cluster."""

    def sharded_trainer(self, matrix: PartitionedMatrix, sample: RatingMatrix, run: Run) -> Trainer:
        """Like `Algorithm.trainer`. The `sample` is some rows of the matrix, or all."""

    def memory(self, matrix: Counts) -> int:
        """The bytes that all its shards need together."""


@runtime_checkable
class ForgetsUsers(Protocol):
    """A scorer that gives a folded-in user the scores of a trained one."""

    def without_users(self) -> Scorer:
        """The same scorer, with nothing of any user."""


@runtime_checkable
class Explains(Protocol):
    """A scorer that can say what each rating does to a score."""

    def contributions(self, history: RatingMatrix, item: int) -> Floats:
        """For each rating of a one-row `history`, the item's score less its score without it."""


@runtime_checkable
class HasNeighbourhoods(Protocol):
    """A scorer made of local models."""

    def neighbourhood_weights(self, users: Indices) -> Floats:
        """How much each user belongs to each neighbourhood, shaped (users, neighbourhoods)."""

    def item_closeness(self) -> Floats:
        """How much each item belongs to each, shaped (items, neighbourhoods)."""

    def local_scores(self, users: Indices) -> Floats:
        """What these users make of every item in each, shaped (neighbourhoods, items)."""
