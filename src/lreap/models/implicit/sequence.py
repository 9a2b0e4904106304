"""Which items are taken shortly after which, and how recent each entry of a history is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Floats, Indices, Offsets
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.data.windows import times_of
from lreap.errors import ModelFileError
from lreap.kernels.sequence import Links, add_transitions, near_items, transitions_of_pairs
from lreap.storage import StoredArrays
from lreap.training.threads import Threads, spans

# Two events of a user are linked up to `REACH` places apart, by e^(-places between / `DECAY`).
REACH, DECAY = 12, 4.0
# The most links that an item keeps.
MOST_LINKS = 100
_CLOSENESS = np.exp(-(np.arange(6 * REACH) / 2 - 1) / DECAY).astype(np.float32)


class Chronology(NamedTuple):
    """A matrix's entries in the `order` of row and time.

    In that order, each is one of a run of `ties` entries of one time, which `starts` there.
    """

    order: Offsets
    starts: Offsets
    ties: Offsets

    @classmethod
    def of(cls, matrix: RatingMatrix) -> "Chronology":
        rows, times = matrix.rows(), times_of(matrix)
        order = np.lexsort((times, rows))
        times, breaks = times[order], np.zeros(len(matrix) + 1, np.bool_)
        breaks[1:-1] = times[1:] != times[:-1]
        breaks[matrix.indptr] = True
        bounds = breaks.nonzero()[0]
        ties = bounds[1:] - bounds[:-1]
        return cls(order, bounds[:-1].repeat(ties), ties.repeat(ties))


def recency(histories: RatingMatrix, decays: Floats) -> Floats:
    """e^(-later entries / decay), shaped (decays, entries). Entries of one time share the mean."""
    order, starts, ties = Chronology.of(histories)
    later = histories.indptr[1:].repeat(histories.row_counts) - starts - ties
    rates, sizes = -1 / decays[:, None], ties.astype(np.float32)
    # A bound keeps the far past out of the slow subnormal numbers.
    nearest = np.exp(np.maximum(rates * later.astype(np.float32), -30))
    weights = np.empty_like(nearest)
    weights[:, order] = nearest * np.expm1(rates * sizes) / (np.expm1(rates) * sizes)
    return weights


@dataclass(frozen=True, eq=False)
class Transitions:
    """For each item, as CSR, the `items` that are taken near it.

    `weights` has two columns: how often the other comes after it, and how often before. They are
    scaled down for common items, and so that a typical item's strongest link sums to 1.
    """

    indptr: Offsets
    items: Indices
    weights: Floats

    @classmethod
    def fit(cls, matrix: RatingMatrix, threads: Threads) -> "Transitions":
        order, starts, ties = Chronology.of(matrix)
        items, counts = matrix.indices[order], matrix.column_counts
        item_indptr = indptr_of(counts)
        blocks = threads.distribute(
            near_items,
            spans(item_indptr, max(16_384, matrix.n_columns)),
            *(item_indptr, np.argsort(items, kind="stable")),
            *(matrix.rows(), items, 2 * starts + ties, ties.astype(np.int32)),
            *(_CLOSENESS, ((counts + 1) ** -0.25).astype(np.float32), REACH, MOST_LINKS),
        )
        lengths, linked, weights = map(np.concatenate, zip(*blocks, strict=True))
        sources = np.arange(len(counts)).repeat(lengths)
        strongest = np.zeros(len(counts), np.float32)
        weights /= np.sqrt(counts + 1, dtype=np.float32)[sources, None]
        np.maximum.at(strongest, sources, weights[:, 0] + weights[:, 1])
        weights /= np.float32(max(float(np.average(strongest, weights=counts)), 1e-3))
        return cls(indptr_of(lengths), linked, weights)

    def add_scores(self, pulls: Links, rows: Indices, scores: Floats) -> None:
        """Add the rows' scores for every item. `pulls` are histories, with two weights an entry."""
        add_transitions(rows, pulls, (self.indptr, self.items, self.weights), scores)

    def pair_scores(self, pulls: Links, rows: Indices, items: Indices) -> Floats:
        return transitions_of_pairs(rows, items, pulls, (self.indptr, self.items, self.weights))

    def resized(self, n_items: int) -> "Transitions":
        """With further items, which have no links."""
        indptr = np.pad(self.indptr, (0, n_items + 1 - len(self.indptr)), "edge")
        return Transitions(indptr, self.items, self.weights)

    def arrays(self) -> dict[str, Array]:
        return {"indptr": self.indptr, "items": self.items, "weights": self.weights}

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "Transitions":
        indptr = stored.take("indptr", np.int64, n_items + 1)
        items = stored.take("items", np.int32, None)
        spans_items = indptr[0] == 0 and indptr[-1] == len(items)
        ordered = (indptr[1:] >= indptr[:-1]).all()
        if not (spans_items and ordered and ((items >= 0) & (items < n_items)).all()):
            raise ModelFileError("its transitions do not match its items")
        return cls(indptr, items, stored.take("weights", np.float32, len(items), 2))
