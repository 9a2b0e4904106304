import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from lreap.arrays import UNKNOWN
from lreap.kernels.blend import LEAST_INTEREST, best_blends, blend_scores


@given(st.integers(0, 10**6), st.integers(1, 40), st.sampled_from([3, 1000]), st.floats(0, 1))
def test_the_best_blends_are_the_top_of_a_sort(seed, n, levels, love):
    random, size, slope = np.random.default_rng(seed), 30, 1.7
    interests, tastes = (random.integers(-1, levels, (2, 4 * size)) / levels).astype(np.float32)
    offsets, rows = random.normal(size=4), np.arange(4, dtype=np.int32).repeat(size)
    bounds = np.maximum(interests, LEAST_INTEREST, dtype=float) ** (1 - love)
    scores = blend_scores(rows, interests, tastes, offsets, slope, love)
    assert scores == pytest.approx(bounds * expit(slope * tastes - offsets[rows]) ** love)

    candidates = random.permutation(4 * size).astype(np.int32).reshape(4, size)
    candidates[0], candidates[1, 20:] = UNKNOWN, UNKNOWN
    items, values = np.empty((4, n), np.int32), np.empty((4, n))
    unsure = best_blends(candidates, interests, tastes, offsets, slope, love, items, values)
    for row, own in enumerate(candidates):
        ranked = sorted(zip(-scores[rows == row], own, strict=True))
        expected = [(-score, item) for score, item in ranked if item != UNKNOWN]
        expected += [(-np.inf, UNKNOWN)] * n
        assert [*zip(values[row], items[row], strict=True)] == expected[:n]
        room = bounds[rows == row][-1] / max(values[row, -1], 1e-99)
        if own[-1] == UNKNOWN or room < 0.999 or room >= 1:
            assert unsure[row] == (own[-1] != UNKNOWN and room >= 1)
