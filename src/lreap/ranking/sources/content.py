"""The catalogue as a source: what an item's features say, before or beside its own events.

For each person, a ridge regression over the items that have events predicts from the features what
they took, and what their item-item weights point to. A third predicts how popular an item is.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices, Mask
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.kernels.features import add_projection, feature_scores
from lreap.kernels.links import add_product
from lreap.kernels.top_k import top_k
from lreap.models.content.features import ItemFeatures
from lreap.models.content.ridge import FeatureRidge, Gram, by_feature, column_penalties
from lreap.models.implicit.sparse_ridge import triple
from lreap.ranking.candidates import FAINTEST, Candidates
from lreap.ranking.features import feature, soft_log
from lreap.ranking.people import People
from lreap.ranking.source import Scores, Source, Training
from lreap.storage import StoredArrays


@dataclass(frozen=True, eq=False)
class ContentSource(Source):
    """It offers the items that `is_new` marks. `penalties` are by encoder, `popular` by feature."""

    name = "content"
    share = 0.0
    features: ItemFeatures
    penalties: Doubles
    ridge: FeatureRidge
    popular: Floats
    is_new: Mask

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        if not (features := training.features):
            return None
        matrix, earlier = training.matrix, training.earlier.get(cls.name)
        if earlier and earlier.features.names == features.names:
            penalties = earlier.penalties
        else:
            penalties = column_penalties(features, training.sources["als"].factors.items)
        return cls.of(features, penalties, matrix.column_sums())

    @classmethod
    def of(cls, features: ItemFeatures, penalties: Doubles, totals: Array) -> Self:
        """`totals` are the sums of each item's stars."""
        is_new = totals == 0
        ridge = Gram.of(features.matrix.take_rows(np.flatnonzero(totals))).ridge(
            by_feature(penalties, features)
        )
        shares = np.array([totals, np.sqrt(totals)])
        shares /= shares[:, ~is_new].mean(axis=1, keepdims=True)
        sums = (shares @ features.matrix.csr()).astype(np.float32)
        return cls(features, penalties, ridge, ridge.solve(sums), is_new)

    def scores(self, people: People, others: dict[str, Any]) -> "ContentScores":
        features = triple(self.features.matrix)
        sums = np.zeros((2, len(people), self.features.width), np.float32)
        add_product(triple(people.liked), np.arange(len(people), dtype=np.int32), features, sums[0])
        add_projection(others["ease"].table, triple(self._of_old_items), sums[1])
        profiles = self.ridge.solve(sums.reshape(-1, sums.shape[2])).reshape(sums.shape)
        # What the items behind each profile score by it, on average. Feature 0 is a constant 1.
        scales = (profiles * sums).sum(axis=2) / np.maximum(np.abs(sums[..., 0]), FAINTEST)
        return ContentScores(self, people, profiles, np.maximum(scales, FAINTEST)[..., None])

    @cached_property
    def new_items(self) -> Indices:
        return np.flatnonzero(self.is_new).astype(np.int32)

    @cached_property
    def popularity(self) -> Floats:
        """As the features predict it, where the mean is 1. Shaped (2, items and none)."""
        predicted = (self.features.matrix.csr() @ self.popular.T).T
        return np.pad(predicted, [(0, 0), (0, 1)]).astype(np.float32)

    @cached_property
    def _of_old_items(self) -> RatingMatrix:
        matrix = self.features.matrix
        return matrix.select(~self.is_new[matrix.rows()])

    def with_items(self, n_items: int, features: ItemFeatures | None) -> Self:
        assert features
        is_new = np.pad(self.is_new, (0, n_items - len(self.is_new)), constant_values=True)
        return replace(self, features=features, is_new=is_new)

    def arrays(self) -> dict[str, Array]:
        own: dict[str, Array] = {
            "penalties": self.penalties,
            "popular": self.popular,
            "is_new": self.is_new,
        }
        return own | self.ridge.arrays()

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int, features: ItemFeatures | None) -> Self:
        if not features:
            raise ModelFileError("its catalogue has no features")
        penalties = stored.take("penalties", np.float64, len(features.encoders))
        if penalties.min() <= 0:
            raise ModelFileError("its features have a penalty that is not positive")
        return cls(
            features,
            penalties,
            FeatureRidge.load(stored, features.width),
            stored.take("popular", np.float32, 2, features.width),
            stored.take("is_new", np.bool_, features.matrix.n_rows),
        )


class ContentScores(Scores):
    """`profiles` are shaped (2, people, features), and `scales` (2, people, 1)."""

    def __init__(self, source: ContentSource, people: People, profiles: Floats, scales: Floats):
        self.scales = scales
        self._source = source
        self._seen = people.histories
        self._profiles = profiles / scales

    def top(self, allowed: Mask, k: int) -> Indices:
        new = self._source.new_items
        new = new[allowed.take(new)]
        n_rows = self._seen.n_rows
        if not len(new):
            return np.empty((n_rows, 0), np.int32)
        scores = self.of(np.tile(new, (n_rows, 1)))
        seen = self._seen.plain().select(
            self._source.is_new[self._seen.indices] & allowed[self._seen.indices]
        )
        slots = new.searchsorted(seen.indices).astype(np.int32)
        places = top_k(scores, np.ones(len(new), np.bool_), seen.indptr, slots, k)
        return np.where(places == UNKNOWN, places, new.take(places))

    def of(self, items: Indices) -> Floats:
        profiles = self._profiles[0] + self._profiles[1]
        return feature_scores(profiles, triple(self._source.features.matrix), items)

    def parts(self, items: Indices) -> Floats:
        features = triple(self._source.features.matrix)
        return np.array([feature_scores(each, features, items) for each in self._profiles])


@feature("content", width=4)
def catalogue_score(people: People, candidates: Candidates) -> Array:
    """How well the item's features suit what the person took, and what is linked to that."""
    parts = candidates.scores["content"].parts(candidates.items)
    return np.concatenate([parts, soft_log(parts, 0.1)])


@feature("content", width=2)
def catalogue_confidence(people: People, candidates: Candidates) -> Array:
    return np.asarray(np.log(candidates.scores["content"].scales))


@feature("content", width=2)
def catalogue_popularity(people: People, candidates: Candidates) -> Array:
    """How popular items with such features are."""
    return soft_log(candidates.sources["content"].popularity.take(candidates.items, axis=1), 0.2)
