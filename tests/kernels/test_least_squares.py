import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lreap.data.matrix import RatingMatrix
from lreap.kernels.least_squares import multiply_rows, score_factor_pairs, solve_rows

problems = given(seed=st.integers(0, 99), rank=st.integers(1, 9), count=st.integers(0, 300))


def one_row(random, count):
    columns = random.choice(300, count, replace=False)
    row = RatingMatrix.from_entries(
        np.zeros(count, int), columns, random.uniform(1, 5, count), (1, 300)
    )
    return row.indptr, row.indices, row.values


@problems
def test_solve_rows_gives_the_posteriors_mean_and_a_draw_from_it(seed, rank, count):
    random = np.random.default_rng(seed)
    indptr, columns, values = one_row(random, count)
    others = random.standard_normal((300, rank), np.float32)
    root, pull = random.standard_normal((rank, rank)), random.standard_normal(rank)
    prior = root @ root.T + np.eye(rank)
    noise = random.standard_normal((1, rank), np.float32)
    means, draws = np.empty_like(noise), noise.copy()
    solve_rows(0, 1, indptr, columns, values, others, prior, pull, means, draws)

    features = np.column_stack([others[columns, :-1], np.ones(count)])
    precision = prior + features.T @ features
    mean = np.linalg.solve(precision, pull + features.T @ (values - others[columns, -1]))
    assert_allclose(means[0], mean, atol=1e-5)
    draw = mean + np.linalg.solve(np.linalg.cholesky(precision).T, noise[0])
    assert_allclose(draws[0], draw, atol=1e-5)


@problems
def test_multiply_rows_is_lee_and_seungs_update_and_never_raises_the_loss(seed, rank, count):
    random = np.random.default_rng(seed)
    indptr, columns, values = one_row(random, count)
    others, rows = np.split(random.uniform(0.1, 1, (301, rank + 1)).astype(np.float32), [300])
    others[:, -1] = rows[:, -1] = 0
    features, weights = others[columns, :-1].astype(float), rows[0, :-1].astype(float)
    multiply_rows(
        0, 1, indptr, columns, values, others, 2 * np.eye(rank + 1), np.ones(rank + 1), 3, rows
    )

    def loss():
        return np.sum((features @ weights - values) ** 2) + 2 * np.sum((weights - 0.5) ** 2)

    for _ in range(3):
        before = loss()
        weights *= (values @ features + 1) / (features @ weights @ features + 2 * weights)
        assert loss() <= before + 1e-9
    assert_allclose(rows[0], [*weights, 0], rtol=1e-5)


def test_score_factor_pairs_reads_unknown_as_the_last_row():
    left, right = np.random.default_rng(0).standard_normal((2, 4, 20), np.float32)
    users, items = np.array([[0, -1, 2], [1, 2, -1]], np.int32)
    plain = left[:, :-1] @ right[:, :-1].T + left[:, -1:] + right[:, -1]
    assert_allclose(score_factor_pairs(left, right, users, items), plain[users, items], atol=1e-5)
