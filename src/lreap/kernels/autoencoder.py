"""The local autoencoders of one side, users or items.

A row holds [hidden][models] floats, with the models padded to a multiple of `LANES`. So the local
models fill the lanes, and each one's dot products and sigmoids need no sum across lanes.
`closeness` is (rows, models): each row's kernel value in each neighbourhood, and 0 in the padding.
"""

import numpy as np

from lreap.arrays import Floats
from lreap.kernels.compile import kernel
from lreap.kernels.simd import LANES, load, sigmoid, store


@kernel
def activate(
    first: int,
    last: int,
    row_scales: Floats,
    features: Floats,
    dense: Floats,
    closeness: Floats,
    centre: float,
    codes: Floats,
    vectors: Floats,
) -> None:
    """Turn the encoder's sums in `codes` into codes, and those into the `vectors` that score.

    `features @ dense` joins each sum. The first feature is 1, so `dense` starts with the bias.
    """
    width, models = codes.shape[1], closeness.shape[1]
    hidden = width // models
    for row in range(first, last):
        for group in range(0, models, LANES):
            near = load(closeness, row * models + group)
            for unit in range(hidden):
                lane = unit * models + group
                at = row * width + lane
                logit = row_scales[row] * load(codes, at)
                for feature in range(len(dense)):
                    logit += features[row, feature] * load(dense, feature * width + lane)
                code = sigmoid(logit)
                store(codes, at, code)
                store(vectors, at, (code - centre) * near)


@kernel
def scale_by_closeness(first: int, last: int, closeness: Floats, rows: Floats) -> None:
    """Multiply each local model's part of a row by the row's closeness to its anchor."""
    width, models = rows.shape[1], closeness.shape[1]
    for row in range(first, last):
        for group in range(0, models, LANES):
            near = load(closeness, row * models + group)
            for at in range(row * width + group, (row + 1) * width, models):
                store(rows, at, load(rows, at) * near)


@kernel
def backpropagate(
    first: int, last: int, row_scales: Floats, features: Floats, codes: Floats, gradients: Floats
) -> Floats:
    """Turn the `gradients` of the codes into those of the encoder's sums. Returns `dense`'s."""
    width = codes.shape[1]
    dense_gradient = np.zeros((features.shape[1], width), np.float32)
    for row in range(first, last):
        for lane in range(0, width, LANES):
            at = row * width + lane
            code = load(codes, at)
            gradient = load(gradients, at) * code * (1 - code)
            for feature in range(features.shape[1]):
                cell = feature * width + lane
                term = features[row, feature] * gradient
                store(dense_gradient, cell, load(dense_gradient, cell) + term)
            store(gradients, at, gradient * row_scales[row])
    return dense_gradient
