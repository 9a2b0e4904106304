"""From a user's ratings to all that LREAP needs to score for them, in one call.

Every part depends on the ratings only through sums over them. So leaving one rating out is a
subtraction, and costs the same in a history of any length.
"""

from typing import TypeAlias

import numpy as np

from lreap.arrays import Doubles, Floats, Indices, Offsets
from lreap.kernels.compile import inline, kernel
from lreap.kernels.regression import add_gram, gram_scratch, substitute, triangularise
from lreap.kernels.rows import AHEAD, prefetch_row
from lreap.kernels.simd import LANES, load, prefetch, sigmoid, splat, store

# The number of ratings at which row scaling and user weights are 1.
TYPICAL_COUNT = 10
# A user's mean is shrunk as if by so many average ratings.
MEAN_SHRINKAGE = 2
# Keep a pair outside every triangular neighbourhood, or far from a narrow Gaussian, in some.
TRIANGLE_FLOOR, GAUSSIAN_FLOOR = 0.01, 1e-9
# Ratings are rounded to this many grades a star, to find their normal scores.
GRADES = 8

# The encoder, the dense inputs' weights, the spectral projection, and then the mean rating and
# the settings contrast, midpoint, row_scaling and centre.
Encoder: TypeAlias = tuple[Floats, Floats, Doubles, float, float, float, float, float]
# The projection, the anchors, the least norm, the width, and whether the kernel is Gaussian.
Neighbourhoods: TypeAlias = tuple[Doubles, Doubles, float, float, bool]
# The item table, normal scores, prior weights and prior precisions. The table may be empty.
Head: TypeAlias = tuple[Floats, Floats, Floats, Floats]


@kernel
def encode_users(
    first: int,
    last: int,
    indptr: Offsets,
    indices: Indices,
    values: Floats,
    encoder: Encoder,
    neighbourhoods: Neighbourhoods,
    head: Head,
    whole: Floats,
    out: tuple[Floats, Floats, Floats],
) -> Floats:
    """Write each row's vector, closeness and head factors. Returns the last row's sums.

    Unless it is empty, `whole` holds a history's sums, and a row stands for that history without
    the row's own ratings. The row after the matrix's last has no ratings.
    """
    weights, dense, spectral, mean, contrast, midpoint, row_scaling, centre = encoder
    projection, (table, normal_scores, prior_weights, precisions) = neighbourhoods[0], head
    vectors, closeness, factors = out
    width, models, rank = weights.shape[1], closeness.shape[1], projection.shape[1]
    # The items' encoder rows, plain and times the deviation, come first.
    sums = np.empty(2 * width + LANES * LANES + 2 + rank + spectral.shape[1], np.float32)
    gram, rest = sums[2 * width : 2 * width + LANES * LANES], sums[2 * width + LANES * LANES :]
    point, features = rest[2 : 2 + rank], rest[2 + rank :]
    scaled, targets = np.empty(len(features), np.float32), np.empty(256, np.float32)
    scratch, system = gram_scratch(), np.empty((LANES - 1, LANES), np.float32)
    zeros = np.zeros(LANES, np.float32)
    for row in range(first, last):
        sums[:] = 0
        end = indptr[min(row + 1, len(indptr) - 1)]
        for start in range(indptr[row], end, len(targets)):
            batch = indices[start : min(start + len(targets), end)]
            for n in range(len(batch)):
                item, value = np.uint32(batch[n]), values[start + n]
                ahead = batch[min(n + AHEAD, len(batch) - 1)]
                prefetch_row(weights, ahead * width)
                prefetch(projection, ahead * rank)
                prefetch(spectral, ahead * len(features))
                deviation = value - np.float32(mean)
                rest[0], rest[1] = rest[0] + 1, rest[1] + deviation
                for lane in range(0, width, LANES):
                    weight = load(weights, item * width + lane)
                    store(sums, lane, load(sums, lane) + weight)
                    store(sums, width + lane, load(sums, width + lane) + deviation * weight)
                for k in range(rank):
                    point[k] += value * projection[item, k]
                for k in range(len(features)):
                    features[k] += spectral[item, k]
                targets[n] = normal_scores[int(min(max(value - 1, 0), 4) * GRADES + 0.5)]
            if len(table):
                add_gram(batch, targets, table, scratch, gram)
        for k in range(len(whole)):
            sums[k] = whole[k] - sums[k]

        count = max(rest[0], 1)
        _closeness(point, count, neighbourhoods, closeness[row])
        shrink = 1 / (count * np.sqrt(_norm(features) / count + 1e-12))
        for k in range(len(features)):
            scaled[k] = features[k] * shrink
        # An input is constant + slope * deviation, where the constant holds the user's mean.
        scale = (count / TYPICAL_COUNT) ** -row_scaling
        constant = (mean - contrast * rest[1] / (rest[0] + MEAN_SHRINKAGE)) / 5 - midpoint
        for lane in range(0, width, LANES):
            inputs = constant * load(sums, lane) + (1 + contrast) / 5 * load(sums, width + lane)
            logit = scale * inputs + load(dense, lane)
            for k in range(len(scaled)):
                logit += scaled[k] * load(dense, (k + 1) * width + lane)
            near = load(closeness, row * models + lane % models)
            store(vectors, row * width + lane, (sigmoid(logit) - centre) * near)
        if len(table):
            prior_mean = splat(0)
            for k in range(len(scaled)):
                prior_mean += scaled[k] * load(prior_weights, k * LANES)
            store(factors, row * LANES, prior_mean)
            triangularise(gram, 1.0, factors[row], precisions, system)
            substitute(system, zeros, factors[row])
            # A score takes the item's offset. The user's own changes no order.
            factors[row, LANES - 2], factors[row, LANES - 1] = 0, -1
    return sums


@inline
def _norm(vector: Floats) -> float:
    square = 0.0
    for k in range(len(vector)):
        square += np.float64(vector[k]) * vector[k]
    return float(np.sqrt(square))


@inline
def _closeness(point: Floats, count: float, neighbourhoods: Neighbourhoods, out: Floats) -> None:
    _, anchors, least_norm, width, gaussian = neighbourhoods
    norm = _norm(point)
    inverse = 1 / norm if norm > least_norm * np.sqrt(count) else 0.0
    for anchor in range(len(anchors)):
        cosine = 0.0
        for k in range(len(point)):
            cosine += point[k] * inverse * anchors[anchor, k]
        distance = np.arccos(min(max(cosine, -1.0), 1.0)) * (2 / np.pi) / width
        if gaussian:
            out[anchor] = max(np.exp(-0.5 * distance * distance), GAUSSIAN_FLOOR)
        else:
            out[anchor] = max(1 - distance, 0.0) + TRIANGLE_FLOOR
