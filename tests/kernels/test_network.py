import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lreap.kernels.network import UNITS, network_scores, soft_logs
from lreap.kernels.simd import LANES

SEEDS = st.integers(0, 10**6)


def plain_score(column, bounds, first, second, linear, outputs):
    inputs = np.clip(column, bounds[:, 0], bounds[:, 1]).astype(float)
    middle = np.maximum(np.append(inputs, 1) @ first, 0)
    last = np.maximum(np.append(middle, 1) @ second, 0)
    return inputs @ linear + last @ outputs


@given(SEEDS, st.integers(1, 9), st.integers(1, 3), st.integers(1, 3))
def test_the_network_scores_each_column_alone(seed, size, wide, narrow):
    random = np.random.default_rng(seed)
    wide, narrow = wide * UNITS, narrow * UNITS
    inputs = random.standard_normal((size, 3 * LANES), np.float32)
    shapes = (size, 2), (size + 1, wide), (wide + 1, narrow), size, narrow
    bounds, *weights = (random.standard_normal(shape, np.float32) for shape in shapes)
    bounds.sort()
    scores = network_scores(inputs, bounds, *weights)
    assert_allclose(scores, [plain_score(each, bounds, *weights) for each in inputs.T], atol=1e-4)
    some = random.permutation(3 * LANES)[:LANES]
    assert_array_equal(network_scores(inputs.take(some, axis=1), bounds, *weights), scores[some])


@given(SEEDS, st.integers(0, 3 * LANES), st.floats(0.002, 1))
def test_soft_logs_keep_the_sign(seed, size, knee):
    random = np.random.default_rng(seed)
    values = (random.integers(-3, 4, size) * 10 ** random.uniform(-4, 6, size)).astype(np.float32)
    logs = soft_logs(values, knee)
    assert_allclose(logs, np.sign(values) * np.log1p(np.abs(values) / knee), 1e-5, 1e-6)
    assert_array_equal(soft_logs(values[3:], knee), logs[3:])
