"""Loops over candidates: a row of items for each person, in which UNKNOWN is an empty place."""

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices, Mask, Offsets
from lreap.kernels.compile import kernel, ordered_kernel
from lreap.kernels.rows import dot
from lreap.kernels.simd import LANES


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
def with_references(
    items: Indices, references: Indices, n_items: int
) -> tuple[Indices, Indices, int]:
    """Each row's items and then the references that it lacks, and the place of each reference.

    Also, the width that holds them all in whole vectors. An UNKNOWN reference has an UNKNOWN place.
    """
    size = items.shape[1]
    filled = np.full((len(items), size + references.shape[1] + LANES), UNKNOWN, np.int32)
    places = np.full(references.shape, UNKNOWN, np.int32)
    # One more than each item's place. The last is for UNKNOWN.
    after, most = np.zeros(n_items + 1, np.int32), 1
    for row in range(len(items)):
        for place in range(size):
            filled[row, place] = items[row, place]
            after[items[row, place]] = place + 1
        count = size
        for at in range(references.shape[1]):
            item = references[row, at]
            if item != UNKNOWN:
                if not after[item]:
                    filled[row, count] = item
                    count += 1
                    after[item] = count
                places[row, at] = after[item] - 1
        for place in range(count):
            after[filled[row, place]] = 0
        most = max(most, count)
    return filled, places, -(-most // LANES) * LANES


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
def row_cosines(vectors: Floats, table: Floats, items: Indices) -> Floats:
    """Each vector's products, and then its cosines, with its items' rows of the table.

    An item that has no row gets 0.
    """
    out, width = np.zeros((2, *items.shape), np.float32), table.shape[1]
    for row in range(len(items)):
        square = dot(vectors, row * width, vectors, row * width)
        for place in range(items.shape[1]):
            start = np.int64(items[row, place]) * width
            if 0 <= start < table.size:
                product = dot(vectors, row * width, table, start)
                out[0, row, place] = product
                out[1, row, place] = product / np.sqrt(
                    square * dot(table, start, table, start) + 1e-12
                )
    return out


@kernel
def best_by_dots(
    vectors: Floats, table: Floats, items: Indices, places: Indices, k: int
) -> Indices:
    """Of each row's `items` at `places`, the `k` with the highest products, best first.

    Ties go to the earlier item. It is quick if the places are nearly in that order.
    """
    best, width = np.full((len(places), k), UNKNOWN, np.int32), table.shape[1]
    order, products = np.empty(places.shape[1], np.int32), np.empty(places.shape[1], np.float32)
    for row in range(len(places)):
        count = 0
        for place in places[row]:
            if place == UNKNOWN:
                break
            item, rank = items[place], count
            product = dot(vectors, row * width, table, np.int64(item) * width)
            while rank and (product, -item) > (products[rank - 1], -order[rank - 1]):
                products[rank], order[rank] = products[rank - 1], order[rank - 1]
                rank -= 1
            products[rank], order[rank] = product, item
            count += 1
        for rank in range(min(count, k)):
            best[row, rank] = order[rank]
    return best


@ordered_kernel
def weighted_rows(indptr: Offsets, indices: Indices, weights: Floats, table: Floats) -> Floats:
    """A CSR matrix times a table. It is quick where most of the weights are 0."""
    out = np.zeros((len(indptr) - 1, table.shape[1]), np.float32)
    for row in range(len(out)):
        for entry in range(indptr[row], indptr[row + 1]):
            if weights[entry]:
                for at in range(table.shape[1]):
                    out[row, at] += weights[entry] * table[indices[entry], at]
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
    """For each row of a CSR matrix, the first `k` allowed items of `order` that it lacks."""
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
    hits = np.empty(items.shape[1] + 1, np.uint64)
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
            # Links to candidates are gathered first, since a branch on each would be mispredicted.
            count = 0
            for link in range(np.uint64(starts[source]), np.uint64(starts[source + 1])):
                hits[count] = link
                count = min(count + (places[np.uint32(targets[link])] != 0), len(hits) - 1)
            for way in range(len(pulls)):
                pull = pulls[way, entry]
                for at in range(weights.shape[1] if pull else 0):
                    sums = out[way, at, row]
                    for hit in range(count):
                        link = hits[hit]
                        place = places[np.uint32(targets[link])] - 1
                        sums[np.uint32(place)] += pull * weights[link, at]
        for place in range(items.shape[1]):
            if 0 <= items[row, place] < n_items:
                places[items[row, place]] = 0
    return out


@ordered_kernel
def head_scores(
    indptr: Offsets,
    indices: Indices,
    pulls: Floats,
    head: tuple[Indices, Floats, Array],
    items: Indices,
) -> Floats:
    """Like `linked_scores`, through a dense table among the items that have slots.

    `head` is each item's slot, each slot's unit, and the table. Shaped (ways, rows, places).
    """
    slots, units, table = head
    out = np.zeros((len(pulls), *items.shape), np.float32)
    places, columns = np.empty(items.shape[1], np.uint32), np.empty(items.shape[1], np.uint32)
    for row in range(len(items)):
        count = 0
        for place in range(items.shape[1]):
            if 0 <= items[row, place] < len(slots) and slots[items[row, place]] != UNKNOWN:
                places[count], columns[count] = place, slots[items[row, place]]
                count += 1
        for entry in range(indptr[row], indptr[row + 1]):
            slot = slots[indices[entry]]
            for way in range(len(pulls)):
                if pulls[way, entry] and slot != UNKNOWN:
                    pull, line, sums = pulls[way, entry] * units[slot], table[slot], out[way, row]
                    for at in range(count):
                        sums[places[at]] += pull * line[columns[at]]
    return out


@ordered_kernel
def positive_means(scores: Floats, floor: float) -> Floats:
    """`floor` plus each row's mean, as a column. A score below zero counts as zero."""
    means = np.full((len(scores), 1), floor, np.float32)
    for row in range(len(scores)):
        for score in scores[row]:
            means[row, 0] += max(score, 0) / scores.shape[1]
    return means


@ordered_kernel
def floored_sum(parts: Floats, weights: Floats, floor: float) -> Floats:
    """`floor` plus the weighted sum over the first axis, where a sum below zero counts as zero."""
    sums = np.empty(parts.shape[1:], np.float32)
    for row in range(parts.shape[1]):
        for place in range(parts.shape[2]):
            total = np.float32(0)
            for part in range(len(parts)):
                total += weights[part] * parts[part, row, place]
            sums[row, place] = (total if total > 0 else 0) + floor
    return sums
