"""From each job's arrays to tables: means with intervals, paired tests, groups and users."""

import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from lreap.arrays import Array
from lreap.evaluation.definitions import GROUPS
from lreap.evaluation.jobs import Result
from lreap.evaluation.significance import LEVEL, estimate, holm
from lreap.evaluation.split import Split

ByModel = Mapping[str, Sequence[Result]]

_BY_USER = ("ndcg", "ap", "pairwise", "list_ndcg", "recall")
_OVERALL = ("rmse", "disliked", "coverage", "fit_seconds")
_TESTED = ("ndcg", "ap", "list_ndcg", "unaided_ndcg")
_COMPARISON_COLUMNS = ["metric", "model", "against", "difference", "ci", "p", "significant"]


@dataclass(frozen=True, repr=False, eq=False)
class Aggregates:
    """The fields of an `Evaluation`."""

    results: pd.DataFrame
    comparisons: pd.DataFrame
    counts: pd.DataFrame
    settings: dict[str, list[dict[str, Any]]]
    definitions: dict[str, str]
    k: int
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    per_user: pd.DataFrame = field(default_factory=pd.DataFrame)
    examples: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def headline(self) -> str:
        """The metric that matters most: that of lists, if they were scored."""
        return "list_ndcg" if "list_ndcg" in self.results else "ndcg"


def by_split(results: Sequence[Result], metric: str) -> Array:
    """A metric's values, shaped (splits, users), on the splits that have it."""
    found = [result.arrays[metric] for result in results if metric in result.arrays]
    return np.stack(found) if found else np.empty((0, 1))


def users_scored(results: Sequence[Result], metric: str) -> int:
    """As a mean over the splits, rounded up."""
    return math.ceil(np.count_nonzero(~np.isnan(by_split(results, metric))) / len(results))


def figures(results: Sequence[Result], prefix: str = "") -> dict[str, float]:
    """A model's means over its splits, of the metrics that are stored with the `prefix`."""
    row: dict[str, float] = {}
    facts, names = pd.DataFrame([result.facts for result in results]), _metrics(results, prefix)
    for metric in _in_order([*names, *_OVERALL]):
        if metric in names:
            found = estimate(by_split(results, prefix + metric))
            row |= {metric: found.mean, f"{metric}_ci": found.margin}
        elif prefix + metric in facts:
            row[metric] = float(facts[metric].mean())
    return row


def results_table(by_model: ByModel) -> pd.DataFrame:
    table = pd.DataFrame([figures(results) for results in by_model.values()])
    # A model without RMSE may come first, and must not change the order of the columns.
    table = table[_in_order(table.columns)]
    table.insert(0, "model", list(by_model))
    if "list_ndcg" in table:
        table["lists_from"] = [results[-1].facts["lists_from"] for results in by_model.values()]
    return table


def comparisons_table(by_model: ByModel) -> pd.DataFrame:
    names = _metrics([result for results in by_model.values() for result in results])
    tested = [name for name in _in_order(names) if name.partition("@")[0] in _TESTED]
    rows = [row for metric in tested for row in _tests(by_model, metric)]
    return pd.DataFrame(rows, columns=_COMPARISON_COLUMNS)


def groups_table(by_model: ByModel, metric: str, groups: Container[str]) -> pd.DataFrame:
    """`users` counts those who have a `metric` in the group."""
    return pd.DataFrame(
        {"group": group, "model": name, "users": users_scored(results, f"{group}/{metric}")}
        | figures(results, f"{group}/")
        for group in GROUPS
        if group in groups
        for name, results in by_model.items()
    )


def per_user_table(by_model: ByModel, splits: Sequence[Split]) -> pd.DataFrame:
    parts = []
    for at, split in enumerate(splits):
        data = split.ratings
        users = np.unique(data.rows[split.tested])
        history = np.append(split.matrix.row_counts, 0)[split.train.users.positions(data.users)]
        history = history[users]
        who = {"split": at + 1, "user": data.users.names[users], "history": history}
        for name, results in by_model.items():
            arrays, columns = results[at].arrays, {}
            for metric in _in_order(_metrics([results[at]])):
                # Lists of users with no history are scored apart from the others'.
                own = arrays[metric][users]
                new = arrays.get(f"no_history/{metric}", arrays[metric])[users]
                columns[metric] = np.where(np.isnan(own), new, own)
            parts.append(pd.DataFrame({"model": name} | who | columns))
    return pd.concat(parts, ignore_index=True)


def examples_table(by_model: ByModel) -> pd.DataFrame:
    """The start of a few users' lists on the last split, by user."""
    rows = [
        (name, *row)
        for name, found in by_model.items()
        for row in found[-1].facts.get("examples", ())
    ]
    table = pd.DataFrame(rows, columns=["model", "user", "item", "hit"])
    return table.sort_values("user", kind="stable", ignore_index=True)


def _metrics(results: Sequence[Result], prefix: str = "") -> list[str]:
    stored = dict.fromkeys(name for result in results for name in result.arrays)
    names = (name.removeprefix(prefix) for name in stored if name.startswith(prefix))
    return [name for name in names if name.partition("@")[0] in (*_BY_USER, *_TESTED)]


def _in_order(names: Iterable[str]) -> list[str]:
    """Further cut-offs and the like come last, so that the usual columns keep their places."""
    places = {name: place for place, name in enumerate(_BY_USER + _OVERALL)}
    return sorted(names, key=lambda name: places.get(name.removesuffix("_ci"), len(places)))


def _tests(by_model: ByModel, metric: str) -> Iterator[tuple[Any, ...]]:
    values = {name: by_split(results, metric) for name, results in by_model.items()}
    having = [name for name in values if len(values[name])]
    pairs = list(combinations(sorted(having, key=lambda name: -estimate(values[name]).mean), 2))
    gaps = [estimate(values[model] - values[against]) for model, against in pairs]
    for pair, gap, p in zip(pairs, gaps, holm([gap.p_value() for gap in gaps]), strict=True):
        yield (metric, *pair, gap.mean, gap.margin, p, p < LEVEL)
