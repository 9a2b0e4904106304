import pytest

import lreap
from lreap import CofiRank

FLOORS = {
    **dict.fromkeys(("bias", "bpmf", "pmf", "rsvd", "lcr"), 0.70),
    "nmf": 0.69,
    **dict.fromkeys(("cofirank", CofiRank(loss="ndcg"), CofiRank(loss="regression")), 0.68),
    "rank-density": 0.66,
}


@pytest.mark.parametrize("model", FLOORS, ids=lambda model: getattr(model, "loss", model))
def test_defaults_reach_their_floor_on_movielens(model, real_data):
    evaluation = lreap.evaluate(real_data / "ml-100k", model, given=20, threads=1)
    assert evaluation.results.ndcg[0] >= FLOORS[model]
