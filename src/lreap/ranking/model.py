"""The fitted parts that lists are made from. It holds no user's history."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lreap.arrays import Array, Mask, Offsets
from lreap.data.catalogue import Catalogue
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.models.content.features import ItemFeatures
from lreap.ranking.attributes import AttributeLifts
from lreap.ranking.audience.scoring import stored_network
from lreap.ranking.item_similarity import ItemSimilarity
from lreap.ranking.network import Network
from lreap.ranking.query import EVER, NEXT, SOON
from lreap.ranking.ranker import Ranker
from lreap.ranking.rating_model import RatingModel
from lreap.storage import StoredArrays, nested
from lreap.training.algorithm import Algorithm

# How much someone would like an item says little of whether it is the very next that they take.
MOST_NEXT_LOVE = 0.02
# Under this share of the events, repeats are slips of the log and no habit.
FEWEST_REPEATS = 0.01


@dataclass(frozen=True, eq=False)
class Model:
    """At least one of `rating_model`, which is the chosen algorithm's, and `ranker` is there.

    `counts` are each item's users, `newest` is the time of the last event, and `repeat_share` is
    the share of the events that take an item again. `audience` ranks users for an item.
    `lifts` are there if users' attributes tell what they take.
    """

    rating_model: RatingModel | None
    ranker: Ranker | None
    features: ItemFeatures | None
    similarity: ItemSimilarity
    counts: Offsets
    newest: float
    repeat_share: float
    audience: Network | None = None
    lifts: AttributeLifts | None = None

    @cached_property
    def default_love(self) -> float:
        if self.rating_model and self.rating_model.calibration and self.ranker:
            return self.rating_model.calibration.love
        return 0.0 if self.ranker else 1.0

    def default_love_at(self, horizon: str) -> float:
        if horizon == NEXT and self.timed:
            return min(self.default_love, MOST_NEXT_LOVE)
        return self.default_love

    @property
    def timed(self) -> bool:
        """Whether the horizons differ."""
        return self.ranker is not None and self.ranker.timed

    @property
    def default_horizon(self) -> str:
        return SOON if self.timed else EVER

    @property
    def repeats(self) -> bool:
        """Whether people come back to items."""
        return self.repeat_share >= FEWEST_REPEATS

    @cached_property
    def every_item(self) -> Mask:
        return np.ones(len(self.counts), np.bool_)

    @cached_property
    def is_new(self) -> Mask:
        """The items that nobody has taken."""
        return self.counts < 1

    def with_events(self, later: RatingMatrix) -> "Model":
        """With a trend that has moved on by all that has come since the fit, a row for each user.

        Call it on the model as it was fitted, so that the result cannot depend on batching.
        """
        if not len(later):
            return self
        return replace(
            self,
            rating_model=self.rating_model and self.rating_model.with_events(later),
            ranker=self.ranker and self.ranker.with_events(later),
        )

    def with_items(self, n_items: int, features: ItemFeatures | None) -> "Model":
        """With more items, which nobody has taken, and the same features with changed rows."""
        return replace(
            self,
            rating_model=self.rating_model and self.rating_model.with_items(n_items, features),
            ranker=self.ranker and self.ranker.with_items(n_items, features),
            features=features,
            counts=np.pad(self.counts, (0, n_items - len(self.counts))),
        )

    def without_users(self) -> "Model":
        """With no weights of any user. They are folded in from their histories instead."""
        return replace(self, rating_model=self.rating_model and self.rating_model.without_users())

    def arrays(self) -> dict[str, Array]:
        parts: dict[str, Ranker | ItemFeatures | ItemSimilarity | Network | None] = {
            "ranker": self.ranker,
            "features": self.features,
            "similarity": self.similarity,
            "audience": self.audience,
        }
        arrays = {"counts": self.counts, "facts": np.array([self.newest, self.repeat_share])}
        if self.rating_model:
            arrays |= self.rating_model.arrays()
        if self.lifts:
            arrays |= nested("lifts", self.lifts.arrays())
        for name, part in parts.items():
            arrays |= nested(name, part.arrays() if part else {})
        return arrays

    @classmethod
    def load(
        cls,
        stored: StoredArrays,
        algorithm: Algorithm,
        shape: tuple[int, int],
        catalogue: Catalogue | None,
    ) -> "Model":
        """The model of a log that has `shape` users and items. It needs no events."""
        n_items = shape[1]
        features = stored_features(stored, catalogue, n_items)
        rating_model = ranker = None
        if stored.has_folder("ranker"):
            ranker = Ranker.load(stored.under("ranker"), n_items, features)
        if stored.has_folder("taste") or not ranker:
            rating_model = RatingModel.load(stored, algorithm, shape, features)
        counts = stored.take("counts", np.int64, n_items)
        newest, repeat_share = stored.take("facts", np.float64, 2).tolist()
        if counts.min() < 0:
            raise ModelFileError("an item has a count below zero")
        similarity = ItemSimilarity.load(stored.under("similarity"), n_items)
        facts = counts, newest, repeat_share
        lifts = None
        if stored.has_folder("lifts"):
            lifts = AttributeLifts.load(stored.under("lifts"), n_items)
        audience = stored_network(stored)
        return cls(rating_model, ranker, features, similarity, *facts, audience, lifts)


def stored_features(
    stored: StoredArrays, catalogue: Catalogue | None, n_items: int
) -> ItemFeatures | None:
    if not (catalogue and "features/columns" in stored):
        return None
    return ItemFeatures.load(stored.under("features"), catalogue, n_items)
