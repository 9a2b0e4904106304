"""Taste for an item from its features: how such items are rated, by everyone and by this user."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Offsets
from lreap.data.matrix import RatingMatrix
from lreap.kernels.links import add_product
from lreap.models.content.features import ItemFeatures
from lreap.models.content.ridge import FeatureScores, fading
from lreap.models.implicit.sparse_ridge import triple
from lreap.storage import StoredArrays

# The number of ratings at which an item's features count for half.
HALF = 2.0
# Imagined average ratings, which pull in a user's mean, an item's mean and a liking for a feature.
USER_PRIOR, ITEM_PRIOR, FEATURE_PRIOR = 3, 5, 5
PENALTY = 4.0
FOLDS, MOST_USERS = 3, 1_000


@dataclass(frozen=True, eq=False)
class ContentTaste:
    """Stars to add = features @ (`merits` + `personal` · the user's liking for each feature).

    `mean` is that of all stars, and `offsets` are by how much each item's differ from their
    raters' own. `counts` are each item's stars.
    """

    features: ItemFeatures
    merits: Floats
    personal: float
    mean: float
    offsets: Floats
    counts: Offsets

    @classmethod
    def fit(
        cls, features: ItemFeatures, stars: RatingMatrix, random: np.random.Generator
    ) -> "ContentTaste":
        """Each part weighs what it explains of the stars of items that it was not shown."""
        counts, mean = stars.column_counts, float(stars.values.mean(dtype=np.float64))
        totals = np.bincount(stars.indices, _centred(stars, mean), stars.n_columns)
        offsets = (totals / (counts + ITEM_PRIOR)).astype(np.float32)
        means, beliefs = totals / np.maximum(counts, 1), counts / (counts + ITEM_PRIOR)
        whole = cls(features, _merits(features, means, beliefs), 1.0, mean, offsets, counts)
        folds = random.integers(FOLDS, size=stars.n_columns)
        users = random.permutation(np.flatnonzero(stars.row_counts))[:MOST_USERS]
        sample, parts, targets, weights = stars.take_rows(users), [], [], []
        for fold in range(FOLDS):
            merits = _merits(features, means, beliefs * (folds != fold))
            hide = folds[sample.indices] == fold
            shown, hidden = sample.select(~hide), sample.select(hide)
            liked = FeatureScores(whole._likings(shown), features.matrix, np.ones_like(offsets))
            shared = (features.matrix.csr() @ merits)[hidden.indices]
            parts.append([shared, liked.of_pairs(hidden.rows(), hidden.indices), shared * 0 + 1])
            targets.append(hidden.values - _levels(shown, mean).repeat(hidden.row_counts))
            # Otherwise the luck of a few popular items would decide.
            weights.append(counts[hidden.indices] ** -0.25)
        roots = np.concatenate(weights)
        fitted = np.linalg.lstsq((np.hstack(parts) * roots).T, np.concatenate(targets) * roots)[0]
        shared_weight, personal = np.clip(fitted[:2], 0, [1, 2]).tolist()
        return replace(whole, merits=whole.merits * shared_weight, personal=personal)

    @cached_property
    def gains(self) -> Floats:
        return fading(self.counts, HALF)

    def of(self, stars: RatingMatrix, unit: float) -> FeatureScores:
        """For users with these histories, on a scale where a star is `unit`."""
        profiles = (self._likings(stars) * self.personal + self.merits) * np.float32(unit)
        return FeatureScores(profiles, self.features.matrix, self.gains)

    def widened(self, features: ItemFeatures) -> "ContentTaste":
        more = (0, features.matrix.n_rows - len(self.counts))
        offsets, counts = np.pad(self.offsets, more), np.pad(self.counts, more)
        return replace(self, features=features, offsets=offsets, counts=counts)

    def arrays(self) -> dict[str, Array]:
        values = np.array([self.personal, self.mean])
        return {
            "merits": self.merits,
            "values": values,
            "offsets": self.offsets,
            "counts": self.counts,
        }

    @classmethod
    def load(cls, stored: StoredArrays, features: ItemFeatures) -> "ContentTaste":
        counts = np.abs(stored.take("counts", np.int64, features.matrix.n_rows))
        personal, mean = stored.take("values", np.float64, 2).tolist()
        merits = stored.take("merits", np.float32, features.width)
        offsets = stored.take("offsets", np.float32, len(counts))
        return cls(features, merits, personal, mean, offsets, counts)

    @cached_property
    def _squares(self) -> RatingMatrix:
        return replace(self.features.matrix, values=self.features.matrix.values**2)

    def _likings(self, stars: RatingMatrix) -> Floats:
        """For each user and feature, by how much they rate such items above their due."""
        surprises = (_centred(stars, self.mean) - self.offsets[stars.indices]).astype(np.float32)
        sums, sizes = np.zeros((2, stars.n_rows, self.features.width), np.float32)
        rows, rated = np.arange(stars.n_rows, dtype=np.int32), (stars.indptr, stars.indices)
        add_product((*rated, surprises), rows, triple(self.features.matrix), sums)
        add_product((*rated, np.ones_like(surprises)), rows, triple(self._squares), sizes)
        sums[:, 0] = 0  # the constant would only repeat the user's mean
        likings: Floats = sums / (sizes + FEATURE_PRIOR)
        return likings


def _levels(stars: RatingMatrix, mean: float) -> Doubles:
    totals = np.bincount(stars.rows(), stars.values, stars.n_rows)
    return (totals + USER_PRIOR * mean) / (stars.row_counts + USER_PRIOR)


def _centred(stars: RatingMatrix, mean: float) -> Doubles:
    return stars.values - _levels(stars, mean).repeat(stars.row_counts)


def _merits(features: ItemFeatures, means: Doubles, beliefs: Doubles) -> Floats:
    """A weighted ridge regression of the items' means, such that the average item gets 0."""
    from scipy.sparse.linalg import lsqr  # slow to import, and a loaded model does without it

    matrix, roots, total = features.matrix, np.sqrt(beliefs), max(beliefs.sum(), 1e-9)
    weighted = matrix.csr(matrix.values * roots.repeat(matrix.row_counts))
    targets = roots * (means - beliefs @ means / total)
    merits = lsqr(weighted, targets, PENALTY**0.5, atol=1e-4, btol=1e-4, iter_lim=100)[0]
    merits[0] -= beliefs @ (matrix.csr() @ merits) / total
    return np.asarray(merits, np.float32)
