"""Which items are taken shortly after which."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lreap.arrays import Array, Floats, Indices, Offsets
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.errors import ModelFileError
from lreap.kernels.sequence import near_items
from lreap.models.implicit.strongest import links_table, strongest_total
from lreap.storage import StoredArrays
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.threads import Threads, spans

# Two events of a user are linked up to `REACH` places apart, by e^(-places between / `DECAY`).
REACH, DECAY = 12, 4.0
# The most links that an item keeps.
MOST_LINKS = 100
_CLOSENESS = np.exp(-(np.arange(6 * REACH) / 2 - 1) / DECAY).astype(np.float32)


class Chronology(NamedTuple):
    """A matrix's events in the order of row and time, as their `entries`.

    Each is one of a run of `ties` events of one row and time, which `starts` there.
    """

    entries: Offsets
    starts: Offsets
    ties: Offsets

    @classmethod
    def of(cls, matrix: RatingMatrix) -> "Chronology":
        events = matrix.pair_events()
        entries = events.entries()
        times = np.zeros(len(entries)) if events.times is None else events.times
        order = np.lexsort((times, matrix.rows()[entries]))
        times = times[order]
        breaks = np.zeros(len(entries) + 1, np.bool_)
        breaks[1:-1] = times[1:] != times[:-1]
        breaks[events.indptr[matrix.indptr]] = True
        bounds = breaks.nonzero()[0]
        ties = bounds[1:] - bounds[:-1]
        return cls(entries[order], bounds[:-1].repeat(ties), ties.repeat(ties))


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
    def fit(cls, matrix: PartitionedMatrix, threads: Threads) -> "Transitions":
        counts = matrix.column_counts
        table = strongest_total(matrix.parts, _near, counts, threads, room=MOST_LINKS)
        lengths = np.diff(table.indptr)
        linked = table.indices.astype(np.int32, copy=False)
        weights = table.data.view(np.float32).reshape(-1, 2)
        sources = np.arange(len(counts)).repeat(lengths)
        strongest = np.zeros(len(counts), np.float32)
        weights /= np.sqrt(counts + 1, dtype=np.float32)[sources, None]
        np.maximum.at(strongest, sources, weights[:, 0] + weights[:, 1])
        weights /= np.float32(max(float(np.average(strongest, weights=counts)), 1e-3))
        return cls(indptr_of(lengths), linked, weights)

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


def _near(matrix: RatingMatrix, counts: Offsets, threads: Threads) -> sparse.csr_array:
    """One partition's links. Each has its two weights as one complex number, for SciPy to add."""
    entries, starts, ties = Chronology.of(matrix)
    items = matrix.indices[entries]
    item_indptr = indptr_of(np.bincount(items, minlength=matrix.n_columns))
    # However often a user goes between two items, that is one user's word.
    shares = (matrix.pair_events().counts ** -0.5).astype(np.float32)[entries]
    blocks = threads.distribute(
        near_items,
        spans(item_indptr, max(16_384, matrix.n_columns)),
        *(item_indptr, np.argsort(items, kind="stable")),
        *(matrix.rows()[entries], items, 2 * starts + ties, ties.astype(np.int32), shares),
        *(_CLOSENESS, ((counts + 1) ** -0.25).astype(np.float32), REACH, MOST_LINKS),
    )
    lengths, linked, weights = map(np.concatenate, zip(*blocks, strict=True))
    return links_table(lengths, linked, weights.view(np.complex64).ravel())
