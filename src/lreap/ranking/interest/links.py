"""Item-to-item links for the whole catalogue.

EASE covers the most rated items, where it is best. Each other item is regressed on its nearest
neighbours. Long histories count for less and common items are penalised more, as in DAN (Park et
al. 2025).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Floats, Mask
from lreap.data.matrix import RatingMatrix
from lreap.data.tails import modelled_items
from lreap.models.implicit.ease import ItemWeights, default_penalty, fit_ease
from lreap.models.implicit.sparse_ridge import Neighbours, sparse_ridge
from lreap.training.threads import Threads

# EASE's table takes this squared in space and cubed in time.
LARGEST_HEAD = 4096
# An item needs this many ratings to get all its neighbours, and with fewer gets its share.
RATINGS_FOR_ALL = 12
# The mean square of stars / 5, at which EASE's usual penalty holds.
_USUAL_SQUARE = 0.55


class Linking(NamedTuple):
    """How links are fitted.

    With `head` 1, EASE takes the most rated items. A history of n items weighs n^-`damping`. The
    rest is for the `neighbours`: a source's penalty grows by `stiffness` times its squared norm,
    and a weight is scaled by the source's count over the target's, to the power `norming`.
    """

    head: float = 1
    damping: float = 0.3
    neighbours: float = 50
    stiffness: float = 1
    norming: float = 0


# For a catalogue with no head to speak of. Wide neighbourhoods need long histories.
PLAIN, WIDE, DAMPED = Linking(0, 0.3, 100), Linking(0, 0.3, 300, 3, 0.2), Linking(0, 0.6, 100)


@dataclass(frozen=True, eq=False)
class Links:
    """`ease` scores the items of its head, and `neighbours` all the others."""

    ease: ItemWeights
    neighbours: Neighbours

    @classmethod
    def none(cls, n_items: int) -> "Links":
        return cls(ItemWeights.none(n_items), Neighbours.none(n_items))

    @cached_property
    def in_tail(self) -> Mask:
        """The items that have neighbours, and then an unknown one."""
        return np.append(self.neighbours.weights.column_counts, 0) > 0

    def scaled(self, weight: float) -> "Links":
        return Links(self.ease.scaled(weight), self.neighbours.scaled(weight))

    def scores(self, histories: RatingMatrix) -> Floats:
        scores = self.ease.scores(histories)
        self.neighbours.add_scores(histories, np.arange(len(scores), dtype=np.int32), scores)
        return scores

    def widened(self, n_items: int) -> "Links":
        weights = self.neighbours.weights
        indptr = np.pad(weights.indptr, (0, n_items - weights.n_rows), "edge")
        weights = replace(weights, indptr=indptr, n_columns=n_items)
        return Links(replace(self.ease, n_items=n_items), Neighbours(weights))


def head_size(matrix: RatingMatrix) -> int:
    """How many items EASE can take: about 1,300 for 100,000 ratings, and 2,000 for a million."""
    rated = int(np.count_nonzero(matrix.column_counts))
    return min(64 * round(2 * float(len(matrix) ** 0.2)), LARGEST_HEAD, rated)


def head_share(matrix: RatingMatrix) -> float:
    """The share of the ratings that EASE's head would hold."""
    return float(np.sort(matrix.column_counts)[-head_size(matrix) :].sum() / len(matrix))


def fit_links(
    matrix: RatingMatrix, how: Linking, threads: Threads, with_tail: bool = True
) -> Links:
    counts, links = matrix.row_counts, Links.none(matrix.n_columns)
    weights = np.maximum(counts, 1.0) ** -how.damping
    weights /= np.average(weights, weights=counts)
    values = matrix.values * np.sqrt(weights, dtype=np.float32).repeat(counts)
    damped = RatingMatrix(matrix.indptr, matrix.indices, values, matrix.n_columns)
    squares = np.bincount(matrix.indices, values**2, matrix.n_columns)
    typical = squares.sum() / len(matrix)
    if how.head:
        penalties = (0.6 * default_penalty(matrix) * typical / _USUAL_SQUARE + 0.3 * squares) / 25
        links = replace(links, ease=fit_ease(damped, head_size(matrix), penalties, threads))
    linked = (links.ease.slots == UNKNOWN) & ((matrix.column_counts > 1) | modelled_items(matrix))
    if not (with_tail and linked.any()):
        return links
    shares = np.minimum(matrix.column_counts / RATINGS_FOR_ALL, 1) * linked
    room = (how.neighbours * shares).astype(np.int64)
    table = sparse_ridge(damped, damped, 50 * typical + how.stiffness * squares, room, threads)
    norms = ((matrix.column_counts + 1.0) ** how.norming).astype(np.float32)
    values = table.values * norms.repeat(table.row_counts) / (5 * norms)[table.indices]
    return replace(links, neighbours=Neighbours(replace(table, values=values)))
