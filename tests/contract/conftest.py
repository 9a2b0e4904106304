"""Every test here that takes `algorithm` runs on every registered model."""

import pytest

from lreap.recommender.estimators import MODELS
from tests.contract.planted import low_rank

ALGORITHMS = MODELS | {
    f"cofirank-{loss}": MODELS["cofirank"].with_settings({"loss": loss})
    for loss in ("ndcg", "regression")
}
# A test whose name starts in one of these ways runs on only some of them.
SUBSETS = {
    "test_personalised_models": lambda algorithm: (
        not algorithm.implicit and algorithm.name != "bias"
    ),
    "test_implicit_models": lambda algorithm: algorithm.name in ("als", "ease", "item-knn"),
    "test_rating_models": lambda algorithm: algorithm.predicts_ratings,
}


def pytest_generate_tests(metafunc):
    if "algorithm" in metafunc.fixturenames:
        test = metafunc.function.__name__
        rules = [rule for start, rule in SUBSETS.items() if test.startswith(start)]
        chosen = {name: each for name, each in ALGORITHMS.items() if all(r(each) for r in rules)}
        metafunc.parametrize("algorithm", chosen.values(), ids=chosen)


@pytest.fixture(scope="session")
def planted():
    return low_rank()


@pytest.fixture(scope="session")
def fitted_models():
    return {}


@pytest.fixture
def model(algorithm, planted, fitted_models):
    """The algorithm with its defaults, fitted once on the planted ratings."""
    if algorithm not in fitted_models:
        fitted_models[algorithm] = algorithm.fit(planted[0], threads=1)
    return fitted_models[algorithm]
