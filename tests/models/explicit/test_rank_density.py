import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lreap import RankDensity
from tests.models.small import random_matrix, trained
from tests.reference.kendall_density import kendall_scores
from tests.reference.rank_density import kendall_distance, kendall_score, spearman_score


def histories_of(matrix):
    return [{i: r for i, r in enumerate(row) if r} for row in matrix.csr().toarray().tolist()]


@settings(max_examples=10)
@given(
    seed=st.integers(0, 99),
    neighbours=st.sampled_from([1, 6, 500]),
    sharpness=st.sampled_from([1, 100]),
)
def test_scores_match_the_definition(seed, neighbours, sharpness):
    matrix = random_matrix(15, 12, 7, seed)
    algorithm = RankDensity(neighbours=neighbours, bandwidth=0.3, sharpness=sharpness)
    scorer, everyone = trained(algorithm, matrix), histories_of(matrix)
    for user, history in ((0, everyone[0]), (-1, {})):
        items = np.array([item for item in range(-1, 12) if item not in history], np.int32)
        names = "neighbours", "bandwidth", "sharpness", "smoothing"
        own = {name: getattr(algorithm, name) for name in names}
        plain = [spearman_score(history, item, everyone, **own) for item in items]
        found = scorer.score_pairs(np.full_like(items, user), items)
        assert found == pytest.approx(plain, abs=1e-4)


def test_the_expected_kendall_distances_check_value():
    assert kendall_distance({0: 5, 1: 3, 2: 3}, {1: 4, 2: 2, 3: 5}, 5) == pytest.approx(4.5625)


def test_the_vectorised_kendall_form_matches_its_definition():
    matrix = random_matrix(6, 7, 4)
    everyone, scores = histories_of(matrix), kendall_scores(matrix.csr().toarray())
    for item in set(range(7)) - set(everyone[0]):
        assert scores[0, item] == pytest.approx(kendall_score(everyone[0], item, everyone, 7, 21))
