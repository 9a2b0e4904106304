"""Loops over candidates: a row of items for each person, in which UNKNOWN is an empty place."""

import numpy as np

from lreap.arrays import UNKNOWN, Floats, Indices, Mask, Offsets
from lreap.kernels.compile import kernel, ordered_kernel
from lreap.kernels.rows import dot


@kernel
def distinct(offers: Indices, n_items: int) -> tuple[Indices, int]:
    """Each row's distinct items, in the order that they come, and the most that any row has."""
    items = np.full(offers.shape, UNKNOWN, np.int32)
    met, most = np.zeros(n_items, np.bool_), 0
    for row in range(len(offers)):
        count = 0
        for item in offers[row]:
            if item != UNKNOWN and not met[item]:
                met[item] = True
                items[row, count] = item
                count += 1
        for place in range(count):
            met[items[row, place]] = False
        most = max(most, count)
    return items, most


@kernel
def gathered(scores: Floats, items: Indices) -> Floats:
    """Each row's scores of its items. An item that `scores` has no column for gets 0."""
    out = np.zeros(items.shape, np.float32)
    for row in range(len(items)):
        for place in range(items.shape[1]):
            if 0 <= items[row, place] < scores.shape[1]:
                out[row, place] = scores[row, items[row, place]]
    return out


@kernel
def row_dots(vectors: Floats, table: Floats, items: Indices) -> Floats:
    """Each vector's product with its items' rows of the table. An item with no row gets 0."""
    out, width = np.zeros(items.shape, np.float32), table.shape[1]
    for row in range(len(items)):
        for place in range(items.shape[1]):
            item = np.int64(items[row, place])
            if 0 <= item < len(table):
                out[row, place] = dot(vectors, row * width, table, item * width)
    return out


@kernel
def entries_of(indptr: Offsets, indices: Indices, items: Indices) -> Offsets:
    """Where each row's items stand among the entries of a CSR matrix, or UNKNOWN."""
    entries = np.full(items.shape, UNKNOWN, np.int64)
    for row in range(len(items)):
        for place in range(items.shape[1]):
            low, high, item = indptr[row], indptr[row + 1], items[row, place]
            while low < high:
                middle = (low + high) >> 1
                if indices[middle] < item:
                    low = middle + 1
                else:
                    high = middle
            if low < indptr[row + 1] and indices[low] == item:
                entries[row, place] = low
    return entries


@kernel
def first_unseen(order: Indices, allowed: Mask, indptr: Offsets, seen: Indices, k: int) -> Indices:
    """For each row of a CSR matrix, the first `k` items of `order` that are allowed and not in it."""
    items = np.full((len(indptr) - 1, k), UNKNOWN, np.int32)
    is_seen = np.zeros(len(allowed), np.bool_)
    for row in range(len(items)):
        for entry in range(indptr[row], indptr[row + 1]):
            is_seen[seen[entry]] = True
        count = 0
        for item in order:
            if allowed[item] and not is_seen[item]:
                items[row, count] = item
                count += 1
                if count == k:
                    break
        for entry in range(indptr[row], indptr[row + 1]):
            is_seen[seen[entry]] = False
    return items


@ordered_kernel
def linked_scores(
    indptr: Offsets,
    indices: Indices,
    pulls: Floats,
    table: tuple[Offsets, Indices, Floats],
    items: Indices,
) -> Floats:
    """What histories give their candidates through a table of item-item weights.

    `pulls` has a row of weights on the histories' entries for each way of weighing them. The table
    is CSR, with one or more weights an entry. The result is shaped (ways, weights, rows, places).
    """
    starts, targets, weights = table
    n_items = len(starts) - 1
    out = np.zeros((len(pulls), weights.shape[1], *items.shape), np.float32)
    places = np.zeros(n_items, np.int32)
    for row in range(len(items)):
        for place in range(items.shape[1]):
            if 0 <= items[row, place] < n_items:
                places[items[row, place]] = place + 1
        for entry in range(indptr[row], indptr[row + 1]):
            source, pulled = indices[entry], False
            for way in range(len(pulls)):
                pulled |= pulls[way, entry] != 0
            if not pulled or source >= n_items:
                continue
            for link in range(np.uint64(starts[source]), np.uint64(starts[source + 1])):
                place = places[np.uint32(targets[link])]
                if place:
                    for way in range(len(pulls)):
                        for at in range(weights.shape[1]):
                            out[way, at, row, place - 1] += pulls[way, entry] * weights[link, at]
        for place in range(items.shape[1]):
            if 0 <= items[row, place] < n_items:
                places[items[row, place]] = 0
    return out
