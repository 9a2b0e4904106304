"""Sparse item-to-item weights: learning them, and adding them up over a history."""

import numpy as np

from lreap.arrays import UNKNOWN, Floats, Indices, Offsets
from lreap.kernels.compile import inline, kernel, ordered_kernel

Rows = tuple[Offsets, Indices, Floats]


@inline
def add_row(matrix: Rows, row: int, weight: float, line: Floats) -> None:
    indptr, indices, values = matrix
    for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
        line[np.uint32(indices[entry])] += np.float32(weight) * values[entry]


@inline
def _clear_row(matrix: Rows, row: int, line: Floats) -> None:
    indptr, indices, _ = matrix
    for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
        line[np.uint32(indices[entry])] = 0


@inline
def row_dot(matrix: Rows, row: int, line: Floats) -> float:
    indptr, indices, values = matrix
    total = np.float32(0)
    for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
        total += values[entry] * line[np.uint32(indices[entry])]
    return total  # type: ignore[return-value]


@kernel
def nearest_sources(
    first: int, last: int, targets: Rows, rows: Rows, norms: Floats, room: Offsets, found: Indices
) -> None:
    """Write each target's best sources, best first, in `found[room[target]:room[target + 1]]`.

    `targets` holds a target in each row, and `rows` a source in each column. A source is as good
    as its product with the target over its norm. None is its own; spare room is left as it is.
    """
    indptr, indices, values = rows
    products, met = np.zeros(len(norms), np.float32), np.empty(len(norms) + 1, np.int32)
    last_met = np.full(len(norms), UNKNOWN, np.int32)
    for target in range(first, last):
        if room[target] == room[target + 1]:
            continue
        count, last_met[target] = 0, target
        for entry in range(targets[0][target], targets[0][target + 1]):
            row, value = targets[1][entry], targets[2][entry]
            for place in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                source = np.uint32(indices[place])
                met[count] = source
                count += last_met[source] != target
                last_met[source] = target
                products[source] += value * values[place]
        wanted = min(room[target + 1] - room[target], count)
        best, merits = found[room[target] :], np.full(wanted + 1, -np.inf, np.float32)
        for source in met[:count]:
            merit, rank = products[source] / norms[source], wanted - 1
            products[source] = 0
            if merit > merits[rank]:
                while rank and merit > merits[rank - 1]:
                    merits[rank], best[rank] = merits[rank - 1], best[rank - 1]
                    rank -= 1
                merits[rank], best[rank] = merit, source
        products[target] = 0


@ordered_kernel
def descend_weights(
    first: int,
    last: int,
    targets: Rows,
    sources: Rows,
    n_rows: int,
    penalties: Floats,
    curvatures: Floats,
    room: Offsets,
    found: Indices,
    sweeps: int,
    weights: Floats,
) -> None:
    """Coordinate descent on |target - Σ w source|² + Σ penalty w², over each target's `found`.

    `curvatures` are the sources' squared norms plus their penalties.
    """
    residual = np.zeros(n_rows, np.float32)
    for target in range(first, last):
        add_row(targets, target, 1, residual)
        for _ in range(sweeps):
            for place in range(room[target], room[target + 1]):
                source = found[place]
                if source != UNKNOWN:
                    pull = row_dot(sources, source, residual) - penalties[source] * weights[place]
                    weights[place] += pull / curvatures[source]
                    add_row(sources, source, -pull / curvatures[source], residual)
        _clear_row(targets, target, residual)
        for source in found[room[target] : room[target + 1]]:
            if source != UNKNOWN:
                _clear_row(sources, source, residual)


@ordered_kernel
def add_product(left: Rows, rows: Indices, right: Rows, out: Floats) -> None:
    """Add the given rows of `left @ right` to the rows of `out`."""
    indptr, indices, values = left
    for n, row in enumerate(rows):
        for entry in range(indptr[row], indptr[row + 1]):
            if values[entry]:
                add_row(right, indices[entry], values[entry], out[n])


@ordered_kernel
def product_at(left: Rows, right: Rows, width: int, rows: Indices, columns: Indices) -> Floats:
    """Some cells of `left @ right`, with 0 for an UNKNOWN column. Quick if `rows` come in runs."""
    indptr, indices, values = left
    line, out = np.zeros(width, np.float32), np.zeros(len(rows), np.float32)
    for n, row in enumerate(rows):
        if n == 0 or rows[n - 1] != row:
            for entry in range(indptr[row], indptr[row + 1]):
                add_row(right, indices[entry], values[entry], line)
        if columns[n] != UNKNOWN:
            out[n] = line[columns[n]]
        if n + 1 < len(rows) and rows[n + 1] != row:
            for entry in range(indptr[row], indptr[row + 1]):
                _clear_row(right, indices[entry], line)
    return out
