"""Products with the items' features. A row has the same bits in any batch."""

import numpy as np

from lreap.arrays import UNKNOWN, Floats, Indices
from lreap.kernels.compile import kernel, ordered_kernel
from lreap.kernels.links import Rows, add_row, row_dot


@ordered_kernel
def add_projection(scores: Floats, features: Rows, out: Floats) -> None:
    """Add `scores @ features` to `out`. Quick if most of the scores are zero."""
    for row in range(len(scores)):
        for item in range(scores.shape[1]):
            if scores[row, item]:
                add_row(features, item, scores[row, item], out[row])


@ordered_kernel
def dense_product(left: Floats, right: Floats) -> Floats:
    """`left @ right`, summed in one order whatever the number of rows."""
    out = np.zeros((len(left), right.shape[1]), np.float32)
    # A slab of `right` stays in the cache while every row passes over it.
    for first in range(0, len(right), 64):
        for row in range(len(left)):
            line = out[row]
            for inner in range(first, min(first + 64, len(right))):
                weight, other = left[row, inner], right[inner]
                if weight != 0:
                    for k in range(len(line)):
                        line[k] += weight * other[k]
    return out


@kernel
def add_feature_scores(
    profiles: Floats, rows: Indices, features: Rows, gains: Floats, out: Floats
) -> None:
    """Add gains · (features @ profile) to a row of `out`, for each of the given profiles."""
    for n, row in enumerate(rows):
        profile, line = profiles[row], out[n]
        for item in range(len(gains)):
            if gains[item]:
                line[item] += gains[item] * row_dot(features, item, profile)


@kernel
def feature_scores_at(
    profiles: Floats, rows: Indices, features: Rows, gains: Floats, items: Indices
) -> Floats:
    """What `add_feature_scores` adds, for some pairs. An UNKNOWN item gets 0."""
    out = np.zeros(len(rows), np.float32)
    for n, item in enumerate(items):
        if item != UNKNOWN:
            out[n] = gains[item] * row_dot(features, item, profiles[rows[n]])
    return out


@kernel
def feature_scores(profiles: Floats, features: Rows, items: Indices) -> Floats:
    """Each profile's product with the features of its row of items. An UNKNOWN item gets 0."""
    out = np.zeros(items.shape, np.float32)
    for row in range(len(items)):
        profile = profiles[row]
        for place in range(items.shape[1]):
            if items[row, place] != UNKNOWN:
                out[row, place] = row_dot(features, items[row, place], profile)
    return out
