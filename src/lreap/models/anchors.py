"""Anchors, and how close each user and item is to them."""

from dataclasses import dataclass, replace

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.folding import GAUSSIAN_FLOOR, TRIANGLE_FLOOR
from lreap.kernels.simd import aligned, aligned_zeros, padded
from lreap.kernels.sparse import mixture_scores, narrow_product, pair_dots
from lreap.models.svd import item_scales, normalised_svd
from lreap.storage import StoredArrays
from lreap.training.scorer import Scorer

KERNELS = ("gaussian", "triangular")

_RANK = 5
# A point shorter than this share of the longest has no direction worth the name.
_NEGLIGIBLE = 1e-6


def kernel_values(directions: Doubles, anchors: Doubles, kernel: str, width: float) -> Floats:
    """K(distance) of each row from each anchor, with zero columns up to a multiple of `LANES`.

    Rows are unit vectors, or zero for an id with no ratings.
    """
    # Not BLAS, whose rounding of a row depends on how many others there are.
    cosine = np.clip(np.einsum("rk,ak->ra", directions, anchors), -1, 1)
    distance = np.arccos(cosine) * (2 / np.pi) / width
    closeness = aligned_zeros(len(directions), padded(len(anchors)))
    if kernel == "gaussian":
        closeness[:, : len(anchors)] = np.maximum(np.exp(-0.5 * distance**2), GAUSSIAN_FLOOR)
    else:
        closeness[:, : len(anchors)] = np.maximum(1 - distance, 0) + TRIANGLE_FLOOR
    return closeness


def normalisers(users: Floats, items: Floats, matrix: RatingMatrix) -> Floats:
    """1 / Σ_t K_t(u,i) for each rating, given the users' and the items' closeness."""
    return np.reciprocal(pair_dots(users, matrix.rows(), items, matrix.indices))


@dataclass(frozen=True, eq=False)
class Anchors:
    """The neighbourhoods of a trained model.

    `projection` (items, rank) takes a user's ratings to that user's point. `user_anchors`
    (anchors, rank) are directions among those points, and a point shorter than `least_norm` has
    none. `item_closeness` ends with a row for an unknown item.
    """

    kernel: str
    width: float
    projection: Doubles
    user_anchors: Doubles
    least_norm: float
    item_closeness: Floats

    @classmethod
    def draw(
        cls,
        matrix: RatingMatrix,
        count: int,
        kernel: str,
        width: float,
        random: np.random.Generator,
    ) -> "Anchors":
        """Embed users and items by a truncated SVD, and take `count` rated pairs as anchors."""
        values, vectors = normalised_svd(matrix, matrix.values, _RANK, random)
        projection = vectors * item_scales(matrix)[:, None]
        user_points = _user_points(matrix, projection)
        item_points = np.vstack([vectors * values, np.zeros(len(values))])
        least_norm = _least_norm(user_points)
        item_directions = _directions(item_points, _least_norm(item_points))

        entries = random.choice(len(matrix), count, replace=len(matrix) < count)
        users = np.searchsorted(matrix.indptr, entries, side="right") - 1
        item_anchors = item_directions[matrix.indices[entries]]
        return cls(
            kernel,
            width,
            projection,
            _directions(user_points[users], least_norm),
            least_norm,
            kernel_values(item_directions, item_anchors, kernel, width),
        )

    def user_closeness(self, histories: RatingMatrix) -> Floats:
        """The closeness of each row of `histories`, and then that of an unknown user."""
        points = _user_points(histories, self.projection)
        directions = _directions(np.vstack([points, np.zeros(points.shape[1])]), self.least_norm)
        return kernel_values(directions, self.user_anchors, self.kernel, self.width)

    def reindexed(self, old_items: Indices) -> "Anchors":
        """The same neighbourhoods for another list of items. New ones are near none."""
        projection = np.where(old_items[:, None] == UNKNOWN, 0, self.projection[old_items])
        closeness = self.item_closeness[np.append(old_items, UNKNOWN)]
        return replace(self, projection=projection, item_closeness=closeness)

    def arrays(self) -> dict[str, Array]:
        arrays = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return arrays | {"least_norm": np.array([self.least_norm])}

    @classmethod
    def load(
        cls, stored: StoredArrays, n_items: int, count: int, kernel: str, width: float
    ) -> "Anchors":
        projection = stored.take("projection", np.float64, n_items, None)
        return cls(
            kernel,
            width,
            projection,
            stored.take("user_anchors", np.float64, count, projection.shape[1]),
            float(stored.take("least_norm", np.float64, 1)[0]),
            aligned(stored.take("item_closeness", np.float32, n_items + 1, padded(count))),
        )


@dataclass(frozen=True, eq=False)
class MixtureScorer(Scorer):
    """f = <user row, item row> / <user closeness, item closeness> + item offset.

    The kernel is separable, so a row holds each local model's factors times its closeness to that
    model's anchor. Every table ends with a row for an unknown id.
    """

    anchors: Anchors
    user_table: Floats
    user_closeness: Floats
    item_table: Floats
    item_offsets: Floats

    def score_pairs(self, users: Indices, items: Indices) -> Floats:
        return self._with_factors(users, items, self.user_table[:0], self.item_table[:0])

    def _with_factors(
        self, users: Indices, items: Indices, user_factors: Floats, item_factors: Floats
    ) -> Floats:
        by_user = users, self.user_table, self.user_closeness, user_factors
        by_item = items, self.item_table, self.anchors.item_closeness, item_factors
        return mixture_scores(*by_user, *by_item, self.item_offsets)

    def score_users(self, users: Indices) -> Floats:
        scores: Floats = self.user_table[users] @ self.item_table[:-1].T
        scores /= self.user_closeness[users] @ self.anchors.item_closeness[:-1].T
        scores += self.item_offsets[:-1]
        return scores


def _user_points(matrix: RatingMatrix, projection: Doubles) -> Doubles:
    sums = narrow_product(matrix.indptr, matrix.indices, matrix.values, projection)
    points: Doubles = sums / np.sqrt(np.maximum(matrix.row_counts, 1))[:, None]
    return points


def _least_norm(points: Doubles) -> float:
    return _NEGLIGIBLE * float(np.linalg.norm(points, axis=1).max())


def _directions(points: Doubles, least_norm: float) -> Doubles:
    norms = np.linalg.norm(points, axis=1, keepdims=True)
    return points / np.where(norms > least_norm, norms, np.inf)
