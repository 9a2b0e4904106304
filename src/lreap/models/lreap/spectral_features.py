"""Each user's and item's place among the others, judged only by who rated what.

An encoder has one weight for each rating that it sees. These few dense inputs let rows that are
alike share what is learnt, even if they have no rating in common.
"""

from dataclasses import dataclass

import numpy as np

from lreap.arrays import UNKNOWN, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.sparse import narrow_product
from lreap.models.svd import item_scales, normalised_svd
from lreap.storage import StoredArrays


@dataclass(frozen=True, eq=False)
class SpectralFeatures:
    """A user's point is the mean `projection` of the items that the user rated.

    `item_features` ends with a row of zeros for an unknown item.
    """

    projection: Doubles
    item_features: Floats

    @classmethod
    def find(
        cls,
        matrix: RatingMatrix,
        size: int,
        lengths: tuple[float, float],
        random: np.random.Generator,
    ) -> "SpectralFeatures":
        """`size` features a row, with the given root-mean-square `lengths` for users and items."""
        points = np.zeros((matrix.n_columns + 1, size))
        if size:
            # The first direction is little but popularity.
            vectors = normalised_svd(matrix, 1.0, size + 1, random)[1][:, 1:]
            points[:-1, : vectors.shape[1]] = vectors * item_scales(matrix)[:, None]
        unscaled = cls(points[:-1], _sqrt_length(points))
        # Lengths pass through a square root, so the factor on the projection is squared.
        return cls(
            unscaled.projection * _factor(unscaled.user_features(matrix), lengths[0]) ** 2,
            unscaled.item_features * _factor(unscaled.item_features, lengths[1]),
        )

    def user_features(self, histories: RatingMatrix) -> Floats:
        """The features of each row of `histories`, and then those of an unknown user."""
        points = np.zeros((histories.n_rows + 1, self.projection.shape[1]))
        ones = np.ones_like(histories.values)
        sums = narrow_product(histories.indptr, histories.indices, ones, self.projection)
        points[:-1] = sums / np.maximum(histories.row_counts, 1)[:, None]
        return _sqrt_length(points)

    def reindexed(self, old_items: Indices) -> "SpectralFeatures":
        """The same features for another list of items. New ones have none."""
        projection = np.where(old_items[:, None] == UNKNOWN, 0, self.projection[old_items])
        return SpectralFeatures(projection, self.item_features[np.append(old_items, UNKNOWN)])

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int, size: int) -> "SpectralFeatures":
        return cls(
            stored.take("projection", np.float64, n_items, size),
            stored.take("item_features", np.float32, n_items + 1, size),
        )


def _sqrt_length(points: Doubles) -> Floats:
    """Each row at the square root of its length, so that a few outliers do not dominate."""
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return np.asarray(points / np.sqrt(lengths + 1e-12), np.float32)


def _factor(features: Floats, wanted: float) -> float:
    """What gives the rows a root-mean-square length of `wanted`."""
    length = float(np.linalg.norm(features[:-1].astype(np.float64))) / (len(features) - 1) ** 0.5
    return wanted / length if length > 1e-4 else 0.0
