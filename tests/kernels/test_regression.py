"""The rows' Bayesian regressions against dense NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lreap.kernels.regression import PACKED, gram_rows, sample_rows
from lreap.models.lreap.head import RANK, regression_table


@given(st.sampled_from([0, 1, 20, 128, 300]), st.floats(0, 0.9), st.integers(0, 99))
def test_a_rows_mean_draw_and_squared_error(count, relaxation, seed):
    random = np.random.default_rng(seed)
    others = random.standard_normal((50, RANK + 1), np.float32)
    weights = random.uniform(0.5, 2, 50).astype(np.float32)
    indices, targets = random.integers(0, 50, count, np.int32), random.random(count, np.float32)
    table = regression_table(others) * np.sqrt(weights)[:, None]
    grams = np.full((1, PACKED), np.nan, np.float32)
    for band, ends in enumerate(([0, count // 3], [count // 3, count])):
        gram_rows(0, 1, np.array(ends), band > 0, indices, targets, table, grams)

    precisions = random.uniform(1, 9, RANK + 1).astype(np.float32)
    prior, noise, last = random.standard_normal((3, 1, RANK + 1), np.float32)
    mean, draw, squares = prior.copy(), last.copy(), np.empty(1, np.float32)
    sample_rows(0, 1, grams, np.float32([1.5]), precisions, relaxation, noise, mean, draw, squares)

    x = np.column_stack([others[indices, :RANK], np.ones(count)])
    y, w = targets - others[indices, RANK], weights[indices]
    system = 1.5 * (x.T * w) @ x + np.diag(precisions)
    expected = np.linalg.solve(system, 1.5 * (x.T * w) @ y + precisions * prior[0])
    assert_allclose(mean[0], expected, atol=1e-4)
    deviation = np.sqrt(1 - relaxation**2) * np.linalg.solve(np.linalg.cholesky(system).T, noise[0])
    assert_allclose(draw[0], expected + relaxation * (expected - last[0]) + deviation, atol=1e-4)
    assert_allclose(squares[0], w @ (x @ draw[0] - y) ** 2, rtol=1e-3, atol=1e-3)


def test_a_rows_draw_does_not_depend_on_the_rows_beside_it():
    random, count = np.random.default_rng(0), 37
    table = regression_table(random.standard_normal((50, RANK + 1)))
    ratings = random.integers(0, 50, 9 * count, np.int32), random.random(9 * count, np.float32)
    grams = np.empty((count, PACKED), np.float32)
    gram_rows(0, count, 9 * np.arange(count + 1), False, *ratings, table, grams)
    grams[5] = np.nan
    noise, *rows = random.standard_normal((3, count, RANK + 1), np.float32)
    rule = 1 + random.random(count, np.float32), np.ones(RANK + 1, np.float32), 0.5, noise
    together, alone = ([*np.copy(rows), np.empty(count, np.float32)] for _ in range(2))
    sample_rows(0, count, grams, *rule, *together)
    for row in range(count):
        sample_rows(row, row + 1, grams, *rule, *alone)
    for ours, theirs in zip(together, alone, strict=True):
        assert_array_equal(ours, theirs)
        assert np.isfinite(np.delete(ours, 5, axis=0)).all()
