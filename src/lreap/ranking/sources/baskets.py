"""What shares a basket, as a source for lists that go with a cart."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from lreap.arrays import UNKNOWN, Array, Floats, Mask
from lreap.data.matrix import RatingMatrix
from lreap.data.views import basket_matrix
from lreap.kernels.neighbours import nearest_items
from lreap.models.content.features import ItemFeatures
from lreap.models.implicit.sparse_ridge import Neighbours, triple
from lreap.models.implicit.strongest import from_padded, strongest_total
from lreap.ranking.candidates import Candidates
from lreap.ranking.features import feature, soft_log
from lreap.ranking.people import People
from lreap.ranking.source import Source, TableScores, Training
from lreap.storage import StoredArrays
from lreap.training.threads import Threads, spans

# A log has baskets if this share of its events shares one with another item.
LEAST_SHARE = 0.3
NEIGHBOURS = 100
# Pseudo-counts of baskets that hold an item and nothing else.
PRIOR_BASKETS = 5
# The work grows with the square of a basket's size, and a larger one says little of any pair.
LARGEST_BASKET = 500


@dataclass(frozen=True, eq=False)
class BasketSource(Source):
    """For each item, the share of its baskets that hold each of its neighbours."""

    name = "baskets"
    share = 2.0
    depth = 1.5
    for_carts = True
    together: Neighbours

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        baskets = training.matrix.parts.map(_weighed_baskets)
        shared, entries, squares = baskets.total(_sums)
        if not entries or shared < LEAST_SHARE * entries:
            return None
        counts = squares + PRIOR_BASKETS
        # Best sellers are in every basket, and would crowd out what is particular to an item.
        scales = (counts**-0.25).astype(np.float32)
        table = strongest_total(baskets, _products, scales, training.run.threads, room=NEIGHBOURS)
        links = table.tocoo()
        shares = links.data / (scales[links.row] * scales[links.col] * counts[links.row])
        return cls(Neighbours(RatingMatrix.from_entries(links.row, links.col, shares, table.shape)))

    def scores(self, people: People, others: dict[str, Any]) -> TableScores:
        return TableScores(people, self.together.scores(people.cart))

    def arrays(self) -> dict[str, Array]:
        return self.together.arrays()

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int, features: ItemFeatures | None) -> Self:
        return cls(Neighbours.load(stored, n_items))


class _Sums(NamedTuple):
    """The entries that share a basket, all entries, and each item's sum of squares."""

    shared: int
    entries: int
    squares: Array


def _weighed_baskets(matrix: RatingMatrix) -> RatingMatrix:
    baskets = basket_matrix(matrix)
    if baskets is None:
        return matrix.plain().slice_rows(0, 0)
    sizes = baskets.row_counts.repeat(baskets.row_counts)
    return baskets.with_values(baskets.values * sizes.astype(np.float32) ** -0.25)


def _are_shared(baskets: RatingMatrix) -> Mask:
    sizes = baskets.row_counts
    return ((sizes > 1) & (sizes <= LARGEST_BASKET)).repeat(sizes)


def _sums(baskets: RatingMatrix) -> _Sums:
    squares = np.bincount(baskets.indices, baskets.values**2, baskets.n_columns)
    return _Sums(int(_are_shared(baskets).sum()), len(baskets), squares)


def _products(baskets: RatingMatrix, scales: Floats, threads: Threads) -> sparse.csr_array:
    """Each item's largest products with another, times the scales of both."""
    baskets = baskets.select(_are_shared(baskets))
    n_items = baskets.n_columns
    by_item = baskets.transposed()
    items = np.full((n_items, min(NEIGHBOURS, n_items)), UNKNOWN, np.int32)
    products = np.zeros(items.shape, np.float32)
    undamped = np.zeros((n_items, 0), np.float32), np.zeros(n_items, np.float32)
    tables = triple(by_item), triple(baskets), *undamped, scales
    threads.map(nearest_items, spans(by_item.indptr), *tables, items, products)
    return from_padded(items, products)


@feature("baskets", width=3)
def bought_together(people: People, candidates: Candidates) -> Array:
    """How often the item shares a basket with those of the cart."""
    relative = candidates.relative("baskets")
    return np.array([relative, soft_log(relative), soft_log(candidates.score("baskets"), 0.005)])


@feature("baskets")
def cart_size(people: People, candidates: Candidates) -> Array:
    return np.log1p(people.cart.row_counts)[:, None]
