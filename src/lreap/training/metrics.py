"""What fits and evaluation share of NDCG."""

import numpy as np

from lreap.arrays import Array, Doubles


def discounts(places: Array, k: int) -> Doubles:
    """1 / log2(position + 1) for the first `k` places, which count from 0, and 0 after them."""
    return np.where(places < k, 1 / np.log2(places + 2), 0.0)
