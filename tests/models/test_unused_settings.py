"""Settings that help and the tuner leave out have no effect, and are still accepted."""

import numpy as np
import pytest

from lreap.errors import LreapError
from lreap.evaluation.tuning import search_space
from lreap.recommender.estimators import MODELS
from tests.long_tailed import long_tailed

RATINGS = long_tailed(400, 30, 20)
PAIRS = list(RATINGS.users)[:9], list(RATINGS.items)[:9]
OTHER_VALUES = {
    "boldness": 2,
    "validation": False,
    "kernel": "triangular",
    "width": 0.3,
    "user_context": 9,
    "item_context": 9,
    "offset_penalty": 0.01,
    "tolerance": 1,
    "list_size": 2,
    "passes": 1,
    "head_sweeps": 3,
}
CASES = [
    *(MODELS[name] for name in ("lreap-paper", "reap", "lreap-fast")),
    MODELS["cofirank"].with_settings({"loss": "regression", "offsets": False}),
]


@pytest.mark.parametrize("algorithm", CASES, ids=lambda each: each.name)
def test_an_unused_setting_changes_no_score(algorithm):
    assert algorithm.unused()
    changed = algorithm.with_settings({name: OTHER_VALUES[name] for name in algorithm.unused()})
    before, after = (
        each.fit(RATINGS, threads=1, interest=False).predict(*PAIRS)
        for each in (algorithm, changed)
    )
    np.testing.assert_allclose(before, after, rtol=1e-3)
    assert not algorithm.unused() & set(search_space(algorithm))


def test_a_message_lists_only_the_settings_that_have_an_effect():
    with pytest.raises(LreapError, match="Its settings are: anchors, hidden"):
        MODELS["lreap-paper"].with_settings({"colour": 1})
