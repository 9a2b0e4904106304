import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from lreap.kernels.pairs import LONG_ROW, pair_gradients, pair_scratch
from lreap.kernels.simd import LANES


def tuned(scores, gains, margin=0.0):
    count = len(scores)
    padded = np.full((3, count + LANES), np.nan, np.float32)
    padded[:2, :count] = scores, gains
    scratch = np.full_like(pair_scratch.py_func(count), np.nan)
    loss = pair_gradients(padded[0], padded[1], count, margin, True, padded[2], scratch)
    return loss, padded[2, :count]


def plain(scores, gains, margin=0.0):
    gaps = np.maximum(gains[:, None] - gains, 0)
    upsets = margin - scores[:, None] + scores
    forces = gaps * expit(upsets)
    return (gaps * np.logaddexp(0, upsets)).sum(), forces.sum(0) - forces.sum(1)


@given(
    count=st.integers(1, 40) | st.integers(LONG_ROW - 2, 3 * LONG_ROW),
    levels=st.sampled_from([1, 2, 5, 10_000]),
    span=st.sampled_from([0.0, 0.1, 9.9, 19.9, 60.0]),
    margin=st.sampled_from([0.0, 1.0, 10.0]),
    seed=st.integers(0, 99),
)
def test_short_and_long_rows_match_the_plain_sum_over_pairs(count, levels, span, margin, seed):
    random = np.random.default_rng(seed)
    gains = np.sort(1 + 4 * random.integers(0, levels, count) / levels).astype(np.float32)
    scores = (7 + span * random.random(count)).astype(np.float32)
    loss, gradients = tuned(scores, gains, margin)
    plain_loss, plain_gradients = plain(scores.astype(float), gains.astype(float), margin)
    assert loss == pytest.approx(plain_loss, rel=1e-4, abs=1e-5)
    assert np.abs(gradients - plain_gradients).max() <= 3e-4 * np.abs(plain_gradients).max() + 1e-6


@pytest.mark.parametrize("count", [30, 2 * LONG_ROW])
def test_gradients_match_finite_differences(count):
    random = np.random.default_rng(0)
    scores, direction = random.standard_normal((2, count))
    gains = np.sort(random.integers(1, 6, count)).astype(float)
    above, below = (plain(scores + step * direction, gains)[0] for step in (1e-6, -1e-6))
    assert tuned(scores, gains)[1] @ direction == pytest.approx((above - below) / 2e-6, rel=1e-4)


@pytest.mark.parametrize("count", [30, 2 * LONG_ROW])
def test_wild_scores_stay_finite_and_nan_is_not_hidden(count):
    gains = np.linspace(1, 5, count)
    scores = np.linspace(1e30, -1e30, count)
    assert np.isfinite(tuned(scores, gains)[1]).all()
    for broken in (np.nan, np.inf):
        scores[count // 2] = broken
        assert np.isnan(tuned(scores, gains)[1]).any()
