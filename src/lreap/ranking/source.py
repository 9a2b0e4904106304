"""What a source is: a fitted model that offers candidates and scores them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from lreap.arrays import Array, Floats, Indices, Mask
from lreap.kernels.candidates import gathered
from lreap.kernels.top_k import top_k
from lreap.models.content.features import ItemFeatures
from lreap.models.implicit.trending import Forecaster
from lreap.ranking.people import People
from lreap.ranking.settings import ListSettings
from lreap.storage import StoredArrays
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.trainer import Run


@dataclass(frozen=True, eq=False)
class Training:
    """What sources learn from. All but `matrix` and `sources` is of the whole log.

    `forecaster` is there if the times order the events, and `span` is the time that they cover.
    `sources` are those fitted so far, and `earlier` those of an earlier fit, to take choices from.
    """

    matrix: PartitionedMatrix
    settings: ListSettings
    run: Run
    forecaster: Forecaster | None
    span: float
    repeats: bool
    features: ItemFeatures | None
    sources: dict[str, Any]
    earlier: dict[str, Any]
    # The share of the log that is in the sample.
    sampled: float = 1.0

    @property
    def sampled_pairs(self) -> float:
        """The sizes of tables follow this, so that a model does not grow with its users."""
        return self.sampled * len(self.matrix)


class Scores(ABC):
    """What one source makes of the items for a batch of people, with the same bits in any batch."""

    @abstractmethod
    def top(self, allowed: Mask, k: int) -> Indices:
        """Each person's `k` best items, best first, of those allowed that they have not had."""

    @abstractmethod
    def of(self, items: Indices) -> Floats:
        """The scores of a row of items for each person. An item that it does not know gets 0."""


class Source(ABC):
    """Immutable. It knows the items of its fit, and no user."""

    # What features and the model file call it.
    name: ClassVar[str]
    # Its weight in the score that the ranker starts from.
    share: ClassVar[float] = 1.0
    # How many candidates it offers, as a multiple of the setting.
    depth: ClassVar[float] = 1.0
    # Whether it is for `next` and `soon` alone.
    timed: ClassVar[bool] = False
    # Whether it is for lists that go with a cart alone.
    for_carts: ClassVar[bool] = False
    # Whether its scores follow from the history.
    personal: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def fit(cls, training: Training) -> Self | None:
        """None, if the data has nothing for it."""

    @abstractmethod
    def scores(self, people: People, others: dict[str, Any]) -> Scores:
        """`others` are the scores of the sources before it."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """What the model file must hold."""

    @classmethod
    @abstractmethod
    def load(cls, stored: StoredArrays, n_items: int, features: ItemFeatures | None) -> Self:
        """Rebuild what `arrays` gave, for a fit that had `n_items`."""

    def with_items(self, n_items: int, features: ItemFeatures | None) -> Self:
        """For more items, which have no events, and for changed features."""
        return self


class TableScores(Scores):
    """Scores that are all worked out at once, as a `table` shaped (people, items)."""

    def __init__(self, people: People, table: Floats) -> None:
        self.table = table
        self._seen = people.known

    def top(self, allowed: Mask, k: int) -> Indices:
        width = self.table.shape[1]
        return top_k(self.table, allowed[:width], self._seen.indptr, self._seen.indices, k)

    def of(self, items: Indices) -> Floats:
        return gathered(self.table, items)


def rows_of(items: Indices) -> Indices:
    """The row of each cell."""
    return np.arange(len(items), dtype=np.int32).repeat(items.shape[1])
