import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from lreap.arrays import UNKNOWN
from lreap.kernels.candidates import floored_sum
from lreap.kernels.scores import best_few, levelled, loved_scores, signed_feedback

SEEDS = st.integers(0, 10**6)


@given(SEEDS)
def test_signed_feedback_interpolates_the_ratings(seed):
    random = np.random.default_rng(seed)
    stars, signed = np.array([1.0, 2, 3, 5]), np.array([-1, -0.1, 3, 5])
    rated = random.random(12) < 0.7
    values = np.where(rated, random.integers(2, 11, 12) / 2, random.choice([-1, 1.25], 12))
    values = values.astype(np.float32)
    out, likes = signed_feedback(np.arange(0, 13, 2), values, rated, stars, signed)
    assert_allclose(out, np.where(rated, np.interp(values, stars, signed), values), 1e-6)
    liked = np.where(rated, values >= 3, values > 0)
    assert likes.tolist() == liked.reshape(-1, 2).any(axis=1).tolist()


@given(SEEDS, st.floats(0, 1))
def test_love_weighs_taking_against_liking(seed, love):
    random = np.random.default_rng(seed)
    logits, tastes = random.standard_normal((2, 3, 5), np.float32)
    offsets = random.normal(size=3)
    liking = expit(1.5 * tastes - offsets[:, None])
    expected = np.exp(logits) ** (1 - love) * liking**love
    assert_allclose(loved_scores(logits, tastes, offsets, 1.5, love), expected, 1e-5)


@given(SEEDS, st.integers(1, 12))
def test_the_best_few_are_the_top_of_a_sort(seed, size):
    random = np.random.default_rng(seed)
    items = random.permutation(30).reshape(3, 10).astype(np.int32)
    items[random.random(items.shape) < 0.3] = UNKNOWN
    scores = random.integers(-2, 2, items.shape).astype(float)
    best, values = best_few(items, scores, size)
    for row in range(3):
        listed = items[row] != UNKNOWN
        plain = sorted(zip(-scores[row, listed], items[row, listed], strict=True))
        plain += [(np.inf, UNKNOWN)] * size
        assert list(zip(-values[row], best[row], strict=True)) == plain[:size]


@given(SEEDS)
def test_a_floored_sum_is_never_below_its_floor(seed):
    random = np.random.default_rng(seed)
    parts, weights = random.standard_normal((4, 3, 5), np.float32), random.random(4, np.float32)
    expected = np.maximum(np.tensordot(weights, parts, 1), 0) + 0.01
    assert_allclose(floored_sum(parts, weights, 0.01), expected, atol=1e-5)


def test_levelled_rows_sum_to_one_over_their_distinct_references():
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, (6, 16)).astype(np.float32)
    references = random.integers(-1, 16, (6, 9)).astype(np.int32)
    found = levelled(logits, references)
    for row, places in enumerate(references):
        level = np.logaddexp.reduce(logits[row, sorted(set(places) - {-1})])
        np.testing.assert_allclose(found[row], logits[row] - level, atol=1e-5)
