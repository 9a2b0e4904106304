"""What `evaluate` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from lreap.arrays import Array
from lreap.data.scale import Scale
from lreap.evaluation import definitions
from lreap.evaluation.documents import Block, Figure, Heading, Table, cell, p_cell, write_html
from lreap.evaluation.jobs import Result
from lreap.evaluation.significance import LEVEL, estimate, holm
from lreap.storage import PathLike

_BY_USER = ("ndcg", "ap", "pairwise", "list_ndcg", "recall")
_OVERALL = ("rmse", "disliked", "coverage", "fit_seconds")
_TESTED = ("ndcg", "ap", "list_ndcg")
_COMPARISON_COLUMNS = ["metric", "model", "against", "difference", "ci", "p", "significant"]


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """Models' figures on the same splits.

    `results` has a row for each model; `ndcg_ci` and its like are half-widths of 95% intervals.
    `comparisons` has a row for each metric and pair of models, the better first, with Holm's
    adjusted `p`. `counts` has a row for each split. `settings` gives each model's on each split.
    `definitions` says what was measured, and `k` is the cut-off.
    """

    results: pd.DataFrame
    comparisons: pd.DataFrame
    counts: pd.DataFrame
    settings: dict[str, list[dict[str, Any]]]
    definitions: dict[str, str]
    k: int

    def __repr__(self) -> str:
        return "\n".join([self.results.round(4).to_string(index=False), *conclusions(self)])

    def save_report(self, path: PathLike) -> None:
        """Write one self-contained HTML page."""
        write_html(path, "Evaluation of ranking models", _page(self))


def by_split(results: Sequence[Result], metric: str) -> Array:
    """A metric's values, shaped (splits, users)."""
    return np.stack([result.arrays[metric] for result in results if metric in result.arrays])


def figures(results: Sequence[Result], prefix: str = "") -> dict[str, float]:
    """A model's means over its splits, of the metrics that are stored with the `prefix`."""
    row: dict[str, float] = {}
    facts = pd.DataFrame([result.facts for result in results])
    for metric in _BY_USER + _OVERALL:
        if any(prefix + metric in result.arrays for result in results):
            found = estimate(by_split(results, prefix + metric))
            row |= {metric: found.mean, f"{metric}_ci": found.margin}
        elif prefix + metric in facts:
            row[metric] = float(facts[prefix + metric].mean())
    return row


def summarise(
    by_model: Mapping[str, Sequence[Result]],
    counts: list[dict[str, int]],
    how: str,
    scale: Scale,
    k: int,
) -> Evaluation:
    results = pd.DataFrame([{"model": name, **figures(found)} for name, found in by_model.items()])
    # A model without RMSE may come first, and must not change the order of the columns.
    for name in _OVERALL:
        if name in results:
            results[name] = results.pop(name)
    tests = [row for metric in _TESTED if metric in results for row in _tests(by_model, metric)]
    meanings = definitions.metric_definitions(scale, k)
    return Evaluation(
        results,
        pd.DataFrame(tests, columns=_COMPARISON_COLUMNS),
        pd.DataFrame(counts),
        {name: [each.facts["settings"] for each in found] for name, found in by_model.items()},
        {
            "split": how,
            "counts": definitions.describe_counts(counts),
            **{metric: meaning for metric, meaning in meanings.items() if metric in results},
            "unknown_ids": definitions.UNKNOWN_IDS,
            "intervals": definitions.INTERVALS,
        },
        k,
    )


def conclusions(evaluation: Evaluation) -> list[str]:
    """Which model to use for ranking, and for lists if they were scored."""
    scored = evaluation.results.filter(["ndcg", "list_ndcg"]).dropna(axis=1, how="all")
    return [_conclusion(evaluation, str(metric)) for metric in scored if len(scored) > 1]


def _conclusion(evaluation: Evaluation, metric: str) -> str:
    results, tests = evaluation.results, evaluation.comparisons
    best = str(results.set_index("model")[metric].idxmax())
    tests = tests[(tests["metric"] == metric) & tests[["model", "against"]].eq(best).any(axis=1)]
    level = tests.loc[~tests["significant"], ["model", "against"]].to_numpy().ravel()
    rivals = ", ".join(name for name in level if name != best)
    lead = f"but not significantly above {rivals}" if rivals else "significantly above all others"
    return f"{best} has the highest {definitions.title(metric, evaluation.k)}, {lead}."


def results_table(evaluation: Evaluation) -> Table:
    """The results for a reader, best first."""
    results = _best_first(evaluation.results)
    metrics = [name for name in results if name in _BY_USER + _OVERALL]
    rows = [
        [row["model"]]
        + [cell(row[metric], row.get(f"{metric}_ci")) for metric in metrics[:-1]]
        + [f"{row['fit_seconds']:.2f}"]
        for row in results.to_dict("records")
    ]
    return Table(["Model", *(definitions.title(m, evaluation.k) for m in metrics)], rows)


def explanations(evaluation: Evaluation) -> list[str]:
    """The definitions, each as a paragraph that stands alone."""
    return [
        f"{definitions.title(name, evaluation.k)}: {text}" if name in evaluation.results else text
        for name, text in evaluation.definitions.items()
    ]


def _best_first(results: pd.DataFrame) -> pd.DataFrame:
    metric = "ndcg" if "ndcg" in results else "list_ndcg"
    return results.sort_values(metric, ascending=False, kind="stable")


def _tests(by_model: Mapping[str, Sequence[Result]], metric: str) -> list[tuple[Any, ...]]:
    values = {name: by_split(results, metric) for name, results in by_model.items()}
    best_first = sorted(values, key=lambda name: -estimate(values[name]).mean)
    pairs = list(combinations(best_first, 2))
    gaps = [estimate(values[model] - values[against]) for model, against in pairs]
    return [
        (metric, *pair, gap.mean, gap.margin, p, p < LEVEL)
        for pair, gap, p in zip(pairs, gaps, holm([gap.p_value() for gap in gaps]), strict=True)
    ]


def _page(evaluation: Evaluation) -> list[Block]:
    from lreap.evaluation import plots  # matplotlib is slow to import

    results, k = evaluation.results, evaluation.k
    metrics = {metric: definitions.title(metric, k) for metric in _TESTED if metric in results}
    tests = [
        [metrics[metric], model, against, cell(difference, margin, "+.4f"), p_cell(p)]
        for metric, model, against, difference, margin, p, _ in evaluation.comparisons.to_numpy()
    ]
    settings = [
        [name, str(repeat), ", ".join(f"{key} = {value}" for key, value in chosen.items())]
        for name, each in evaluation.settings.items()
        for repeat, chosen in enumerate(each, 1)
        if chosen
    ]
    ranked = _best_first(results)
    means = [plots.Panel(ranked, {name: title, "model": ""}) for name, title in metrics.items()]
    first = next(iter(metrics))
    speed = plots.Panel(results, {"fit_seconds": "Seconds to fit", first: metrics[first]})
    return [
        *conclusions(evaluation),
        results_table(evaluation),
        Figure(
            "Means, with 95% intervals over users.", plots.svg(plots.intervals, means, len(means))
        ),
        Figure("Accuracy against fit time.", plots.svg(plots.points, [speed], 1)),
        Heading("What was measured"),
        *explanations(evaluation),
        Heading("Paired tests"),
        Table(["Metric", "Model", "Against", "Difference", "Adjusted p"], tests, text_columns=3),
        Heading("Settings"),
        Table(["Model", "Repeat", "Settings"], settings, text_columns=3),
    ]
