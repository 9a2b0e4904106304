"""Sums of item-item tables over partitions, in which each item keeps only its strongest links.

A partition sends an item's best links, and not all. So a link that is weak in some partitions
lacks their part. With one partition, nothing is lost.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import indptr_of
from lreap.training.partitions import Partitions

# On its way to the total, a row keeps this many times as many links as at the end.
_SLACK = 2


def strongest_total(
    parts: Partitions[Any],
    function: Callable[..., sparse.csr_array],
    *arguments: Any,
    room: Array | int,
    scales: Array | None = None,
) -> sparse.csr_array:
    """The sum of the parts' tables, with at most `room` links in each row.

    A link is as strong as its size times its column's scale.
    """
    add = partial(_pruned_sum, room=_SLACK * room, scales=scales)
    return strongest(parts.total(function, *arguments, add=add), room, scales)


def _pruned_sum(
    tables: Sequence[sparse.csr_array], room: Array | int, scales: Array | None
) -> sparse.csr_array:
    return strongest(sum(tables[1:], start=tables[0]), room, scales)


def strongest(table: sparse.csr_array, room: Array | int, scales: Array | None) -> sparse.csr_array:
    """Each row's `room` strongest links. Of links that tie for the last places, the first stay."""
    counts = np.diff(table.indptr)
    if (counts <= room).all():
        return table
    room = np.minimum(counts, room)
    # A complex link is two numbers that share a place.
    sizes = np.abs(table.data.real + table.data.imag)
    if scales is not None:
        sizes *= scales[table.indices]
    # Positive floats are in the order of their bits, and one sort of keys is quicker than argsort.
    keys = (np.arange(len(counts), dtype=np.int64) << 32).repeat(counts)
    keys -= sizes.astype(np.float32).view(np.int32)
    bars = np.sort(keys)[np.maximum(table.indptr[:-1] + room - 1, 0)].repeat(counts)
    kept = keys < bars
    spare = room - np.diff(indptr_of(kept)[table.indptr])
    tied = np.flatnonzero(keys == bars)
    rows = table.indptr.searchsorted(tied, side="right") - 1
    kept[tied[np.arange(len(tied)) - rows.searchsorted(rows) < spare[rows]]] = True
    kept &= (room > 0).repeat(counts)
    links = table.data[kept], table.indices[kept], indptr_of(room).astype(table.indptr.dtype)
    return sparse.csr_array(links, shape=table.shape)


def links_table(counts: Array, items: Indices, weights: Array) -> sparse.csr_array:
    """A square table from each row's number of links, and then all the links."""
    indptr = indptr_of(counts)
    # SciPy would otherwise copy the items to match the 64-bit starts.
    starts = indptr.astype(np.int32) if indptr[-1] < 2**31 else indptr
    return sparse.csr_array((weights, items, starts), shape=(len(counts),) * 2)


def from_padded(items: Indices, weights: Floats) -> sparse.csr_array:
    """The table of rows of one width, whose spare places hold `UNKNOWN`."""
    linked = items != UNKNOWN
    return links_table(linked.sum(axis=1), items[linked], weights[linked])


def to_padded(table: sparse.csr_array, width: int) -> tuple[Indices, Floats]:
    """The reverse of `from_padded`, with each row's heaviest link first."""
    linked = np.arange(width) < np.diff(table.indptr)[:, None]
    items = np.full(linked.shape, UNKNOWN, np.int32)
    weights = np.zeros(linked.shape, np.float32)
    items[linked] = table.indices
    weights[linked] = table.data
    order = np.argsort(-weights, axis=1, kind="stable")
    return np.take_along_axis(items, order, 1), np.take_along_axis(weights, order, 1)
