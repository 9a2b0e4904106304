"""Interest in an item from its features.

For each person, a ridge regression over the rated items predicts three things from the features:
what they took, what their links point to, and what is popular. A new item gets the prediction
whole, and it fades as the item's own ratings arrive.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Offsets
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.kernels.features import add_projection
from lreap.kernels.links import add_product
from lreap.models.content.features import ItemFeatures
from lreap.models.content.ridge import FeatureRidge, FeatureScores, Gram, fading
from lreap.models.implicit.sparse_ridge import triple
from lreap.ranking.interest.links import Links
from lreap.storage import StoredArrays

USUAL_PENALTY = 8.0
_BLOCK_CELLS = 2**22


class ContentMix(NamedTuple):
    """The weight of each part, and the number of ratings at which features count for half."""

    taken: float
    linked: float
    popular: float
    half: float = 0.25


@dataclass(frozen=True, eq=False)
class ContentInterest:
    """`penalties` are by encoder, and `popular` is by feature.

    `gains` are how much features count for each item, and `counts` its ratings at the last fit.
    """

    mix: ContentMix
    penalties: Doubles
    features: ItemFeatures
    ridge: FeatureRidge
    popular: Floats
    counts: Offsets
    gains: Floats

    @classmethod
    def fit(
        cls,
        mix: ContentMix,
        penalties: Doubles,
        features: ItemFeatures,
        matrix: RatingMatrix,
        earlier: Offsets | None = None,
    ) -> "ContentInterest":
        """In an update, `earlier` are the `counts` so far."""
        counts = matrix.column_counts
        gram = Gram.of(features.matrix.take_rows(np.flatnonzero(counts)))
        ridge = gram.ridge(by_feature(penalties, features))
        popular = popular_sums(matrix, features.matrix)
        earlier = counts if earlier is None else earlier
        # Few ratings mean little interest in an old item, but not in one that has just arrived.
        usual = len(matrix) / np.count_nonzero(counts)
        gains = fading(earlier, mix.half) * fading(np.maximum(counts - earlier, 0), usual)
        return cls(mix, penalties, features, ridge, popular, earlier, gains)

    def mixed(self, mix: ContentMix) -> "ContentInterest":
        return replace(self, mix=mix, gains=fading(self.counts, mix.half))

    def of(self, histories: RatingMatrix, links: Links, default: float) -> FeatureScores | None:
        """None, if every item is too well known for its features to count.

        For an empty history, popularity weighs `default`, as it does for the rated items.
        """
        if not self.gains.any():
            return None
        mix, features = self.mix, self.features.matrix
        sums = taken_sums(histories, features) * np.float32(mix.taken)
        sums += linked_sums(histories, links, features) * np.float32(mix.linked)
        sums += self.popular * np.where(histories.row_counts, mix.popular, default)[:, None]
        return FeatureScores(self.ridge.solve(sums), features, self.gains)

    def widened(self, features: ItemFeatures) -> "ContentInterest":
        more = 0, features.matrix.n_rows - len(self.counts)
        counts, gains = np.pad(self.counts, more), np.pad(self.gains, more, constant_values=1)
        return replace(self, features=features, counts=counts, gains=gains)

    def arrays(self) -> dict[str, Array]:
        own = {"mix": np.array(self.mix), "penalties": self.penalties, "popular": self.popular}
        return {**own, "counts": self.counts, "gains": self.gains, **self.ridge.arrays()}

    @classmethod
    def load(cls, stored: StoredArrays, features: ItemFeatures) -> "ContentInterest":
        mix = ContentMix(*stored.take("mix", np.float64, len(ContentMix._fields)).tolist())
        penalties = stored.take("penalties", np.float64, len(features.encoders))
        if min(mix.half, *penalties) <= 0:
            raise ModelFileError("its features have a penalty that is not positive")
        popular = stored.take("popular", np.float32, features.width)
        ridge = FeatureRidge.load(stored, features.width)
        counts = np.abs(stored.take("counts", np.int64, features.matrix.n_rows))
        gains = stored.take("gains", np.float32, len(counts))
        return cls(mix, penalties, features, ridge, popular, counts, gains)


def by_feature(penalties: Doubles, features: ItemFeatures) -> Doubles:
    """The constant, whose owner is the last entry here, is all but free."""
    spread: Doubles = np.append(penalties, 0.1)[features.owners]
    return spread


def taken_sums(histories: RatingMatrix, features: RatingMatrix) -> Floats:
    sums = np.zeros((histories.n_rows, features.n_columns), np.float32)
    add_product(triple(histories), np.arange(len(sums), dtype=np.int32), triple(features), sums)
    return sums


def linked_sums(histories: RatingMatrix, links: Links, features: RatingMatrix) -> Floats:
    sums = np.zeros((histories.n_rows, features.n_columns), np.float32)
    size = max(_BLOCK_CELLS // histories.n_columns, 1)
    for first in range(0, len(sums), size):
        scores = links.scores(histories.slice_rows(first, min(first + size, len(sums))))
        add_projection(scores, triple(features), sums[first : first + size])
    return sums


def popular_sums(matrix: RatingMatrix, features: RatingMatrix) -> Floats:
    """Scaled, as every part of interest is, so that the top items score 1."""
    totals = np.bincount(matrix.indices, matrix.values, matrix.n_columns)
    sums: Floats = (totals / np.sort(totals)[-20:].mean() @ features.csr()).astype(np.float32)
    return sums
