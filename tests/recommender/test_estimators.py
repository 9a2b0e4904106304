import pytest

import lreap
from lreap.recommender.estimators import MODELS, algorithm_named


def test_a_name_may_be_typed_loosely():
    assert algorithm_named(" BPMF ") == lreap.BPMF()


def test_a_wrong_name_gets_a_suggestion_and_the_list():
    with pytest.raises(lreap.LreapError, match=r"Did you mean rank-density\? .*popularity"):
        algorithm_named("rank_density")


def test_the_public_classes_are_those_that_have_the_names():
    public = [getattr(lreap, name) for name in lreap.__all__]
    models = [kind for kind in public if hasattr(kind, "declared")]
    assert len(models) >= 14
    assert all(type(MODELS[kind.name]) is kind for kind in models)
