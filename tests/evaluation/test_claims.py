"""The claims, judged on made-up findings whose truth is known."""

import numpy as np
import pytest

from lreap.evaluation.jobs import Result
from lreap.evaluation.paper.claims import BASELINES, CLAIMS, RATING_MODELS, judge
from lreap.evaluation.paper.experiment import Cell, Design, Findings

AS_CLAIMED = {
    **dict.fromkeys(BASELINES, 0.70),
    **dict.fromkeys(RATING_MODELS, 0.68),
    **dict.fromkeys(("lcr", "lreap"), 0.72),
}


def outcomes(levels, gain=lambda model, n: n / 500, given=(5, 10, 15), noise=0.01):
    random = np.random.default_rng(0)
    ease = random.normal(0, 0.1, 300)

    def result(mean):
        names = ("ndcg", "ap", "panel_ndcg", "panel_ap")
        return Result({}, {name: ease + random.normal(mean, noise, 300) for name in names})

    cells = {
        Cell("films", n, model): [result(level + gain(model, n)) for _ in range(2)]
        for model, level in levels.items()
        for n in given
    }
    findings = Findings(Design({"films": None}, levels, given, (0, 1), 0), cells, {}, {})
    return [judge(claim, findings, "lreap").outcome for claim in CLAIMS]


def failing(*numbers):
    return ["not supported" if number in numbers else "supported" for number in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, failing()),
        ({"lreap": 0.718}, failing()),
        ({"lreap": 0.71}, failing(4)),
        ({"lcr": 0.70}, failing(4)),
        ({"bpmf": 0.725}, failing(3, 4)),
        (dict.fromkeys(RATING_MODELS, 0.714), failing(2)),
    ],
)
def test_each_claim_fails_for_its_own_reason(changes, expected):
    assert outcomes(AS_CLAIMED | changes) == expected


def test_one_dip_or_one_flat_model_fails_the_claim_about_n():
    dip = outcomes(AS_CLAIMED, lambda model, n: n / 500 - 0.02 * ((model, n) == ("nmf", 10)))
    flat = outcomes(AS_CLAIMED, lambda model, n: 0.02 if model == "nmf" else n / 500)
    assert dip == flat == failing(1)


def test_noise_supports_nothing():
    assert outcomes(AS_CLAIMED, noise=1.0) == failing(1, 2, 3, 4)


def test_a_claim_without_its_models_or_sizes_is_not_tested():
    some = {name: AS_CLAIMED[name] for name in (*RATING_MODELS, "lreap")}
    assert outcomes(some) == ["not tested", "not tested", "supported", "not tested"]
    assert outcomes(AS_CLAIMED, given=(5,))[0] == "not tested"
