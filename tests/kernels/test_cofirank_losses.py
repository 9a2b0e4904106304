from inspect import unwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, linear_sum_assignment

from lreap.kernels.cofirank import cheapest_assignment, ndcg_bound, ordinal_loss
from tests.reference.cofirank import list_loss

KERNELS = {"ndcg": ndcg_bound, "ordinal": ordinal_loss}


def evaluate(loss, ratings, scores):
    gradients = np.empty(len(ratings))
    return KERNELS[loss](np.array(ratings, np.float32), np.array(scores), gradients), gradients


def random_list(seed, size):
    random = np.random.default_rng(seed)
    return -np.sort(-random.integers(1, 6, size)), random.standard_normal(size)


def test_the_ndcg_bounds_check_value():
    loss, gradients = evaluate("ndcg", [5, 3, 1], [0.2, 0.1, 0.9])
    assert loss == pytest.approx(0.585750, abs=1e-6)
    assert_allclose(gradients, [-0.240164, 0, 0.240164], atol=1e-6)


@pytest.mark.parametrize("loss", KERNELS)
@given(seed=st.integers(0, 999), size=st.integers(1, 6))
def test_losses_match_their_definitions(loss, seed, size):
    ratings, scores = random_list(seed, size)
    assert evaluate(loss, ratings, scores)[0] == pytest.approx(
        list_loss(loss, ratings, scores), abs=1e-9
    )


@pytest.mark.parametrize("loss", KERNELS)
@given(seed=st.integers(0, 999), size=st.integers(1, 25))
def test_gradients_match_finite_differences(loss, seed, size):
    ratings, scores = random_list(seed, size)
    numeric = approx_fprime(scores, lambda moved: evaluate(loss, ratings, moved)[0])
    assert_allclose(evaluate(loss, ratings, scores)[1], numeric, atol=1e-5)


@given(seed=st.integers(0, 999), size=st.integers(1, 25))
def test_the_ndcg_bound_bounds_the_loss_at_ten(seed, size):
    ratings, scores = random_list(seed, size)
    gains, discounts = 2.0**ratings - 1, 1 / np.log2(np.arange(2, min(size, 10) + 2))
    ndcg = gains[np.argsort(-scores)][:10] @ discounts / (gains[:10] @ discounts)
    assert evaluate("ndcg", ratings, scores)[0] >= 1 - ndcg - 1e-9


@given(seed=st.integers(0, 999), size=st.integers(1, 30), values=st.sampled_from([2, 1000]))
def test_assignments_cost_what_scipys_do(seed, size, values):
    cost = np.random.default_rng(seed).integers(values, size=(size, size)).astype(float)
    rows = cheapest_assignment(cost)
    assert sorted(rows) == list(range(size))
    assert cost[rows, np.arange(size)].sum() == cost[linear_sum_assignment(cost)].sum()


def test_an_assignment_of_nan_still_ends():
    assert sorted(cheapest_assignment(np.full((4, 4), np.nan))) == [0, 1, 2, 3]


@given(seed=st.integers(0, 1000), size=st.integers(10, 60))
def test_sums_keep_their_order_so_that_memory_layout_cannot_change_a_fit(seed, size):
    random = np.random.default_rng(seed)
    ratings, scores = -np.sort(-random.uniform(1, 5, size)), random.normal(size=size)
    compiled, plain = np.empty(size), np.empty(size)
    assert ordinal_loss(ratings, scores, compiled) == unwrap(ordinal_loss)(ratings, scores, plain)
    assert (compiled == plain).all()
