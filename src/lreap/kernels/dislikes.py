"""What low ratings count as in a history."""

import numpy as np

from lreap.arrays import Doubles, Floats, Offsets
from lreap.kernels.compile import kernel, ordered_kernel


@ordered_kernel
def interpolated(values: Floats, knots: Doubles, heights: Doubles) -> Floats:
    """As `np.interp`, whose search for each value's piece is slower than trying every piece."""
    out = np.empty(len(values), np.float32)
    for n in range(len(values)):
        out[n] = heights[0]
    for piece in range(len(knots) - 1):
        low, high, height = knots[piece], knots[piece + 1], heights[piece]
        slope = (heights[piece + 1] - height) / (high - low)
        for n in range(len(values)):
            on_piece = np.float32(height + slope * (min(values[n], high) - low))
            out[n] = on_piece if values[n] >= low else out[n]
    return out


@kernel
def shortfalls(indptr: Offsets, values: Floats, enough: float) -> Floats:
    """The share of `enough` that each row's positive values lack, or 0 if it has no others."""
    out = np.empty(len(indptr) - 1, np.float32)
    for row in range(len(out)):
        liking, dislikes = 0.0, False
        for entry in range(indptr[row], indptr[row + 1]):
            liking, dislikes = liking + max(values[entry], 0), dislikes or values[entry] <= 0
            if liking >= enough:
                break
        out[row] = max(1 - liking / enough, 0) * dislikes
    return out
