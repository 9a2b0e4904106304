"""The ranker's layers. A candidate has the same bits wherever it stands in a batch."""

import numpy as np

from lreap.arrays import Floats
from lreap.kernels.compile import kernel
from lreap.kernels.simd import LANES, at_least, at_most, load, log, splat, store

# A layer's width is a multiple of this many units, whose sums stay in registers together.
UNITS = 4


@kernel
def network_scores(
    inputs: Floats,
    bounds: Floats,
    first: Floats,
    second: Floats,
    linear: Floats,
    outputs: Floats,
) -> Floats:
    """linear · x + outputs · relu(second · relu(first · x)), for each column x of `inputs`.

    Each row of `inputs` is first held within its row of `bounds`, and their length is a multiple of
    `LANES`. The last row of a layer is its bias.
    """
    n_inputs, size = inputs.shape
    scores = np.empty(size, np.float32)
    clipped = np.empty((n_inputs, LANES), np.float32)
    middle = np.empty((first.shape[1], LANES), np.float32)
    last = np.empty((second.shape[1], LANES), np.float32)
    for start in range(0, size, LANES):
        score = splat(0)
        for row in range(n_inputs):
            values = at_least(load(inputs, row * size + start), splat(bounds[row, 0]))
            values = at_most(values, splat(bounds[row, 1]))
            store(clipped, row * LANES, values)
            score = score + linear[row] * values
        _layer(clipped, first, middle)
        _layer(middle, second, last)
        for unit in range(len(last)):
            score = score + outputs[unit] * load(last, unit * LANES)
        store(scores, start, score)
    return scores


@kernel
def soft_logs(values: Floats, knee: float) -> Floats:
    """ln(1 + |x| / knee) with the sign of x, for each x."""
    out = np.zeros(len(values) + LANES, np.float32)
    for at in range(len(values)):
        out[at] = np.float32(1) + abs(values[at]) / np.float32(knee)
    for start in range(0, len(values), LANES):
        store(out, start, log(load(out, start)))
    for at in range(len(values)):
        out[at] = -out[at] if values[at] < 0 else out[at]
    return out[: len(values)]


@kernel
def _layer(inputs: Floats, weights: Floats, out: Floats) -> None:
    zero = splat(0)
    for unit in range(0, len(out), UNITS):
        a, b = splat(weights[-1, unit]), splat(weights[-1, unit + 1])
        c, d = splat(weights[-1, unit + 2]), splat(weights[-1, unit + 3])
        for row in range(len(inputs)):
            values = load(inputs, row * LANES)
            a, b = a + weights[row, unit] * values, b + weights[row, unit + 1] * values
            c, d = c + weights[row, unit + 2] * values, d + weights[row, unit + 3] * values
        store(out, unit * LANES, at_least(a, zero))
        store(out, (unit + 1) * LANES, at_least(b, zero))
        store(out, (unit + 2) * LANES, at_least(c, zero))
        store(out, (unit + 3) * LANES, at_least(d, zero))
