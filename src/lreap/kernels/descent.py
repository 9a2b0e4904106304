"""Updates of flat parameter arrays. Each adds the gradient of `penalty` |values|² itself."""

import numpy as np

from lreap.arrays import Floats
from lreap.kernels.compile import kernel

MOMENTUM_DECAY, VARIANCE_DECAY, EPSILON = 0.9, 0.99, 1e-8


@kernel
def adam(
    first: int,
    last: int,
    values: Floats,
    gradient: Floats,
    momentum: Floats,
    variance: Floats,
    penalty: float,
    rate: float,
    step: int,
) -> None:
    """Adam (Kingma and Ba 2015), for step number `step`, counted from 1."""
    decay, epsilon = np.float32(2 * penalty), np.float32(EPSILON)
    momentum_share, variance_share = np.float32(1 - MOMENTUM_DECAY), np.float32(1 - VARIANCE_DECAY)
    step_size = np.float32(rate / (1 - MOMENTUM_DECAY ** np.float64(step)))
    unbias = np.float32(1 / (1 - VARIANCE_DECAY ** np.float64(step)))
    for n in range(np.uint64(first), np.uint64(last)):
        total = gradient[n] + decay * values[n]
        momentum[n] += momentum_share * (total - momentum[n])
        variance[n] += variance_share * (total * total - variance[n])
        values[n] -= step_size * momentum[n] / (np.sqrt(variance[n] * unbias) + epsilon)


@kernel
def blend(first: int, last: int, target: Floats, keep: float, source: Floats, add: float) -> None:
    """target = keep * target + add * source."""
    for n in range(np.uint64(first), np.uint64(last)):
        target[n] = np.float32(keep) * target[n] + np.float32(add) * source[n]
