"""The paper's four claims, each turned into paired tests and judged by them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from lreap.arrays import Array
from lreap.evaluation.aggregates import by_split
from lreap.evaluation.paper.experiment import Cell, Findings
from lreap.evaluation.significance import LEVEL, estimate, holm

RATING_MODELS = ("nmf", "pmf", "bpmf")
GLOBAL_RANKING_MODELS = ("rsvd", "cofirank", "rank-density")
BASELINES = (*RATING_MODELS, *GLOBAL_RANKING_MODELS, "lcr")
METRICS = ("ndcg", "ap")
# How far below another model one may be, and still be level with it.
TOLERANCE = 0.005

ABOVE, LEVEL_WITH, NOT_BELOW = "above", "level with or above", "not below"
SUPPORTED, NOT_SUPPORTED, NOT_TESTED = "supported", "not supported", "not tested"
COLUMNS = ["data", "metric", "first", "relation", "second", "difference", "ci", "p", "result"]


class _Values(NamedTuple):
    """One metric on one data set."""

    findings: Findings
    data: str
    metric: str

    def pooled(self, *models: str) -> Array:
        """The models' mean for each user, with a row for every N and split."""
        cells = [[Cell(self.data, n, m) for n in self.findings.design.given] for m in models]
        results = [[each for cell in row for each in self.findings.cells[cell]] for row in cells]
        return np.asarray(np.mean([by_split(row, self.metric) for row in results], axis=0))

    def on_panel(self, model: str, n: int) -> Array:
        return by_split(self.findings.cells[Cell(self.data, n, model)], f"panel_{self.metric}")


class _Test(NamedTuple):
    first: str
    relation: str
    second: str
    differences: Array


def _more_ratings_help(values: _Values, lreap: str) -> Iterator[_Test]:
    given = values.findings.design.given
    steps = [(given[0], given[-1], ABOVE), *((*step, NOT_BELOW) for step in pairwise(given))]
    for model, (fewer, more, relation) in product((*BASELINES, lreap), steps):
        gain = values.on_panel(model, more) - values.on_panel(model, fewer)
        yield _Test(f"{model} at N = {more}", relation, f"N = {fewer}", gain)


def _ranking_beats_rating(values: _Values, lreap: str) -> Iterator[_Test]:
    lead = values.pooled(*GLOBAL_RANKING_MODELS, "lcr", lreap) - values.pooled(*RATING_MODELS)
    yield _Test("ranking models", ABOVE, "rating models", lead)


def _lreap_beats_rating(values: _Values, lreap: str) -> Iterator[_Test]:
    for model in RATING_MODELS:
        yield _Test(lreap, ABOVE, model, values.pooled(lreap) - values.pooled(model))


def _local_models_lead(values: _Values, lreap: str) -> Iterator[_Test]:
    for local, model in product((lreap, "lcr"), RATING_MODELS + GLOBAL_RANKING_MODELS):
        yield _Test(local, ABOVE, model, values.pooled(local) - values.pooled(model))
    yield _Test(lreap, LEVEL_WITH, "lcr", values.pooled(lreap) - values.pooled("lcr"))


class Claim(NamedTuple):
    """What the paper says, the `rule` that it is judged by, and the baselines that this `needs`."""

    text: str
    rule: str
    needs: Sequence[str]
    tests: Callable[[_Values, str], Iterator[_Test]]
    least_sizes: int = 1


CLAIMS = (
    Claim(
        "Every model improves with N",
        "On one fixed set of users and test ratings, each of the paper's models is above at the "
        "largest N what it is at the smallest, and at no step up in N does it fall significantly.",
        BASELINES,
        _more_ratings_help,
        least_sizes=2,
    ),
    Claim(
        "Ranking models beat rating models",
        "The mean of rsvd, cofirank, rank-density, lcr and LREAP is above the mean of nmf, pmf and "
        "bpmf, over all N.",
        BASELINES,
        _ranking_beats_rating,
    ),
    Claim(
        "LREAP is clearly above NMF, PMF and BPMF",
        "LREAP is above each of the three, over all N.",
        RATING_MODELS,
        _lreap_beats_rating,
    ),
    Claim(
        "The local models lead, with LREAP level with LCR or above",
        "Over all N, LREAP and lcr are each above each of the paper's six other models, and LREAP "
        f"is significantly above lcr less {TOLERANCE}.",
        BASELINES,
        _local_models_lead,
    ),
)


class Verdict(NamedTuple):
    """A claim's `outcome` with one model as LREAP, the `reason`, and a row for each test."""

    outcome: str
    reason: str
    tests: pd.DataFrame


def judge(claim: Claim, findings: Findings, lreap: str) -> Verdict:
    """A claim is supported if all its tests hold, on both metrics and on every data set."""
    design = findings.design
    if missing := [name for name in (*claim.needs, lreap) if name not in design.models]:
        return Verdict(NOT_TESTED, f"needs {', '.join(missing)}", pd.DataFrame())
    if len(design.given) < claim.least_sizes:
        return Verdict(NOT_TESTED, "needs two values of N", pd.DataFrame())
    rows = []
    for data, metric in product(design.data, METRICS):
        for test in claim.tests(_Values(findings, data, metric), lreap):
            gap = estimate(test.differences)
            null = -TOLERANCE if test.relation == LEVEL_WITH else 0.0
            figures = gap.mean, gap.margin, gap.p_value(null), gap.mean > null
            rows.append((data, metric, test.first, test.relation, test.second, *figures))
    tests = pd.DataFrame(rows, columns=[*COLUMNS[:-1], "ahead"])
    tests["p"] = holm(tests["p"].tolist())
    ahead, significant = tests.pop("ahead"), tests["p"] < LEVEL
    tests["result"] = np.select(
        [significant & ~ahead, significant | (tests["relation"] == NOT_BELOW)],
        ["contradicted", "holds"],
        "unclear",
    )
    tally = tests["result"].value_counts()
    reason = f"{tally.get('holds', 0)} of {len(tests)} tests hold" + "".join(
        f", {tally[result]} {result}" for result in ("unclear", "contradicted") if result in tally
    )
    return Verdict(SUPPORTED if tally.get("holds") == len(tests) else NOT_SUPPORTED, reason, tests)
