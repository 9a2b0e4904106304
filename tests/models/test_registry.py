import pytest

import lreap
from lreap.recommender.estimators import MODELS, algorithm_named


def test_a_name_may_be_typed_loosely():
    assert algorithm_named(" BPMF ") == lreap.BPMF()


def test_a_wrong_name_gets_a_suggestion_and_the_list():
    with pytest.raises(lreap.LreapError, match=r"Did you mean rank-density\? .*popularity"):
        algorithm_named("rank_density")


def test_every_model_is_a_public_class_or_a_preset_of_one():
    for algorithm in MODELS.values():
        public = [kind for kind in type(algorithm).__mro__ if kind.__name__ in lreap.__all__]
        assert getattr(lreap, public[0].__name__) is public[0]
