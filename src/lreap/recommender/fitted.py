"""All that a fit leaves behind, which is also all that a model file holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN, Array, Indices, Mask
from lreap.data.dataset import Dataset
from lreap.data.matrix import RatingMatrix
from lreap.data.rules import RuleIndex
from lreap.ranking.query import QueryBatch
from lreap.ranking.ranker import Ranker
from lreap.training.algorithm import Algorithm


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """The parts of a model. Nothing here changes.

    `provenance` holds facts that JSON can carry, such as how much of a live store was folded in.
    """

    algorithm: Algorithm
    ratings: Dataset
    titles: Mapping[str, str]
    ranker: Ranker
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @property
    def matrix(self) -> RatingMatrix:
        """`ratings` as models see them."""
        return self.ranker.matrix

    @cached_property
    def item_titles(self) -> Array:
        """The title of the item at each position, or empty text."""
        return np.array([self.titles.get(item, "") for item in self.ratings.items], dtype=object)

    @cached_property
    def hidden(self) -> frozenset[str]:
        """The items that a live store had hidden when it was folded in. No list has them."""
        stores = self.provenance.get("stores", {}).values()
        return frozenset(item for store in stores for item in store.get("hidden", ()))

    @cached_property
    def visible(self) -> Mask:
        """Which items may be listed."""
        if not self.hidden:
            return self.ranker.every_item
        positions = self.ratings.items.positions(self.hidden)
        visible = self.ranker.every_item.copy()
        visible[positions[positions != UNKNOWN]] = False
        return visible

    @cached_property
    def rules(self) -> RuleIndex:
        return RuleIndex(self.ratings.catalogue, self.ratings.items)

    def batch(self, users: Indices) -> QueryBatch:
        """Training users. One who is `UNKNOWN` has an empty history."""
        return QueryBatch(self.matrix.take_rows(users), users)
