"""The loops of implicit ALS and of EASE."""

import numpy as np
from numpy.typing import NDArray

from lreap.arrays import UNKNOWN, Floats, Indices, Offsets
from lreap.kernels.compile import inline, kernel
from lreap.kernels.rows import longest_row
from lreap.kernels.simd import (
    LANES,
    load,
    splat,
    store,
    total,
)

Bytes = NDArray[np.int8]


@inline
def _add_outer_products(
    table: Floats, places: Offsets, weights: Floats, pulls: Floats, count: int, work: Floats
) -> None:
    """Set `work[2]` to Σ (weight · <y, work[1]> - pull) y, over the rows y at flat `places`.

    Four rows at a time, which are still in the nearest cache when they are added.
    """
    width, reach = table.shape[1], 0
    for lane in range(0, width, LANES):
        store(work, 2 * width + lane, splat(0))
    for k in range(width):
        reach = width if work[1, k] else reach  # a new user starts from zeros
    for n in range(0, count, 4):
        a, b, c, d = places[n], places[n + 1], places[n + 2], places[n + 3]
        on_a = on_b = on_c = on_d = splat(0)
        for lane in range(0, reach, LANES):
            x = load(work, width + lane)
            on_a, on_b = on_a + x * load(table, a + lane), on_b + x * load(table, b + lane)
            on_c, on_d = on_c + x * load(table, c + lane), on_d + x * load(table, d + lane)
        of_a = weights[n] * total(on_a) - pulls[n]
        of_b = weights[n + 1] * total(on_b) - pulls[n + 1]
        of_c = weights[n + 2] * total(on_c) - pulls[n + 2]
        of_d = weights[n + 3] * total(on_d) - pulls[n + 3]
        for lane in range(0, width, LANES):
            sums = load(work, 2 * width + lane) + of_a * load(table, a + lane)
            sums = sums + of_b * load(table, b + lane) + of_c * load(table, c + lane)
            store(work, 2 * width + lane, sums + of_d * load(table, d + lane))


@kernel
def refine_rows(
    first: int,
    last: int,
    indptr: Offsets,
    indices: Indices,
    stars: Floats,
    confidence: float,
    others: Floats,
    spectrum: Floats,
    steps: int,
    vectors: Floats,
) -> None:
    """Move each row's vector x towards the solution of (S + Σ (c - 1) y yᵀ) x = Σ c y.

    The sums run over the row's entries, with y in `others` and c = `confidence` · stars / 5.
    S is the penalised Gram matrix of `others`, which the caller has rotated to the diagonal
    `spectrum`. It then costs nothing to apply and is a close preconditioner, so a few `steps` of
    conjugate gradients are enough. The width is a multiple of `LANES`. Negative stars have the
    target -1 in place of 1, so that c - 1 becomes |c| - 1.
    """
    width, longest = others.shape[1], longest_row(first, last, indptr) + 4
    places, work = np.empty(longest, np.int64), np.empty((3, width), np.float32)
    weights, pulls = np.empty(longest, np.float32), np.empty(longest, np.float32)
    residual, direction, image = work[0], work[1], work[2]
    per_star, one = np.float32(confidence / 5), np.float32(1)
    for row in range(first, last):
        start, count = indptr[row], indptr[row + 1] - indptr[row]
        for n in range(count):
            places[n], pulls[n] = np.int64(indices[start + n]) * width, per_star * stars[start + n]
            weights[n] = abs(pulls[n]) - one
        for n in range(count, count + 4):
            places[n], weights[n], pulls[n] = 0, 0, 0
        for k in range(width):
            direction[k] = vectors[row, k]
        error = np.float32(0)
        # Pass 0 applies the matrix to x itself, to find the first residual.
        for step in range(steps + 1):
            _add_outer_products(others, places, weights, pulls, count, work)
            curvature = np.float32(0)
            for k in range(width):
                image[k] += spectrum[k] * direction[k]
                curvature += direction[k] * image[k]
            if step == 0:
                for k in range(width):
                    residual[k] = -image[k]
                for n in range(count):
                    pulls[n] = 0
            else:
                length = error / curvature
                for k in range(width):
                    vectors[row, k] += length * direction[k]
                    residual[k] -= length * image[k]
            previous, error = error, np.float32(0)
            for k in range(width):
                error += residual[k] * residual[k] / spectrum[k]
            if error < 1e-14:
                break
            carried = error / previous if step else np.float32(0)
            for k in range(width):
                direction[k] = residual[k] / spectrum[k] + carried * direction[k]


@kernel
def apply_rows(
    first: int,
    last: int,
    indptr: Offsets,
    indices: Indices,
    stars: Floats,
    confidence: float,
    others: Floats,
    pull: float,
    vectors: Floats,
    images: Floats,
) -> None:
    """Set each row of `images` to Σ ((c - 1) <y, x> - `pull` · c) y, in `refine_rows`' terms.

    It is the part of one of that kernel's passes that can be summed over partitions of `others`.
    """
    width, longest = others.shape[1], longest_row(first, last, indptr) + 4
    places, work = np.empty(longest, np.int64), np.empty((3, width), np.float32)
    weights, pulls = np.empty(longest, np.float32), np.empty(longest, np.float32)
    per_star, one = np.float32(confidence / 5), np.float32(1)
    for row in range(first, last):
        start, count = indptr[row], indptr[row + 1] - indptr[row]
        for n in range(count):
            places[n] = np.int64(indices[start + n]) * width
            weights[n] = abs(per_star * stars[start + n]) - one
            pulls[n] = np.float32(pull) * per_star * stars[start + n]
        for n in range(count, count + 4):
            places[n], weights[n], pulls[n] = 0, 0, 0
        for k in range(width):
            work[1, k] = vectors[row, k]
        _add_outer_products(others, places, weights, pulls, count, work)
        for k in range(width):
            images[row, k] = work[2, k]


@kernel
def upper_gram(
    first: int,
    last: int,
    item_indptr: Offsets,
    raters: Indices,
    item_values: Floats,
    indptr: Offsets,
    indices: Indices,
    values: Floats,
    gram: Floats,
) -> None:
    """Add rows `first` to `last` of the upper triangle of XᵀX, from X by columns and by rows."""
    for item in range(first, last):
        line = gram[item]
        for place in range(item_indptr[item], item_indptr[item + 1]):
            value, entry = item_values[place], np.uint64(indptr[raters[place] + 1])
            other = item + 1
            # The user's row holds this item, so the walk back from its end stops there.
            while other > item:
                entry -= np.uint64(1)
                other = indices[entry]
                line[np.uint32(other)] += value * values[entry]


@kernel
def follow_links(
    indptr: Offsets, indices: Indices, stars: Floats, slots: Indices, units: Floats, table: Bytes
) -> Floats:
    """Each row's sum of stars · units[slot] · table[slot], over the items that have a slot."""
    n_rows, longest = len(indptr) - 1, longest_row(0, len(indptr) - 1, indptr)
    places, weights = np.empty(longest + 4, np.uint32), np.empty(longest + 4, np.float32)
    sums = np.zeros((n_rows, table.shape[1]), np.float32)
    for row in range(n_rows):
        count, line = 0, sums[row]
        for entry in range(indptr[row], indptr[row + 1]):
            slot = slots[indices[entry]]
            if slot != UNKNOWN:
                places[count], weights[count] = slot, stars[entry] * units[slot]
                count += 1
        places[count : count + 4], weights[count : count + 4] = 0, 0
        # Four items at a time, so that the sums are read and written less often.
        for n in range(0, count, 4):
            a, b = table[places[n]], table[places[n + 1]]
            c, d = table[places[n + 2]], table[places[n + 3]]
            wa, wb, wc, wd = weights[n], weights[n + 1], weights[n + 2], weights[n + 3]
            for k in range(len(line)):
                line[k] += wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k]
    return sums
