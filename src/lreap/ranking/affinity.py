"""What clicks say of taste, where they are many and stars are few.

Taste sees only the stars. Here users and items are placed by all events, and a bilinear form of
the two places is fitted to the stars.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.kernels.simd import LANES
from lreap.kernels.sparse import narrow_product, pair_dots
from lreap.models.svd import item_scales, normalised_svd, offset_residuals
from lreap.storage import StoredArrays

PENALTY = 15.0
# The form has `LANES` squared weights. Fewer stars cannot tell them, and more add little.
FEWEST_STARS, MOST_STARS = 1_000, 50_000


@dataclass(frozen=True, eq=False)
class Affinity:
    """Stars to add = <the direction of history @ `projection`, less `centre`, a row of `items`>.

    `items` ends with zeros for an unknown item.
    """

    projection: Doubles
    centre: Doubles
    items: Floats

    @classmethod
    def fit(cls, matrix: RatingMatrix, random: np.random.Generator) -> "Affinity | None":
        starred = matrix.starred
        if starred is None or starred.all() or starred.sum() < FEWEST_STARS:
            return None
        sizes, vectors = normalised_svd(matrix, 1.0, LANES + 1, random)
        # The first vector is only popularity.
        places = np.zeros((matrix.n_columns, LANES))
        places[:, : len(sizes) - 1] = vectors[:, 1:] * sizes[1:]
        projection = places * item_scales(matrix)[:, None]
        stars, sample = matrix.select(starred), random.permutation(starred.sum())[:MOST_STARS]
        users, items = _users(matrix, projection)[stars.rows()[sample]], _directions(places)
        centre = users.mean(axis=0)
        items -= items[stars.indices].mean(axis=0)
        products = (users - centre)[:, :, None] * items[stars.indices[sample], None]
        design = products.reshape(len(sample), -1)
        gram = design.T @ design + PENALTY * np.eye(LANES**2)
        form = np.linalg.solve(gram, offset_residuals(stars)[sample] @ design).reshape(LANES, LANES)
        # The more events have stars, the more of this taste has learnt by itself.
        table = items @ form.T * (1 - starred.mean()) * (matrix.column_counts > 0)[:, None]
        return cls(projection, centre, np.pad(table, [(0, 1), (0, 0)]).astype(np.float32))

    def of(self, histories: RatingMatrix) -> "UserAffinities":
        users = _users(histories, self.projection) - self.centre
        users[histories.row_counts == 0] = 0
        return UserAffinities(users.astype(np.float32), self.items)

    def widened(self, n_items: int) -> "Affinity":
        more = [(0, n_items - len(self.projection)), (0, 0)]
        return Affinity(np.pad(self.projection, more), self.centre, np.pad(self.items, more))

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "Affinity":
        return cls(
            stored.take("projection", np.float64, n_items, LANES),
            stored.take("centre", np.float64, LANES),
            stored.take("items", np.float32, n_items + 1, LANES),
        )


class UserAffinities(NamedTuple):
    users: Floats
    items: Floats

    def of_rows(self, rows: Indices) -> Floats:
        return self.users[rows] @ self.items[:-1].T

    def of_pairs(self, rows: Indices, items: Indices) -> Floats:
        return pair_dots(self.users, rows, self.items, items)


def _users(histories: RatingMatrix, projection: Doubles) -> Doubles:
    ones = np.ones(len(histories), np.float32)
    return _directions(narrow_product(histories.indptr, histories.indices, ones, projection))


def _directions(points: Doubles) -> Doubles:
    return np.asarray(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12))
