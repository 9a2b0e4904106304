"""An evaluation for a reader: tables with marks, and sentences that say what they show."""

from collections.abc import Sequence

import pandas as pd

from lreap.evaluation.aggregates import Aggregates
from lreap.evaluation.definitions import GROUPS, title, user_count
from lreap.evaluation.documents import Table, cell
from lreap.evaluation.notes import WARNINGS

MARKS = "* marks an NDCG or AP that is significantly below the best."
_RANKING = ("ndcg", "ap", "pairwise", "rmse")
_LISTS = ("list_ndcg", "recall", "unaided_ndcg", "disliked", "coverage")
# How many models the opening of a report speaks of.
_LEADERS = 2
_PLAIN = {
    "recall": "Of the items that a user took or liked in the test, a list of {k} held on average",
    "pairwise": "Of two items that a user rated differently, the better one came first",
}


def tables(found: Aggregates) -> list[Table]:
    """One for ranking and one for lists, of those that were measured. The best model is first."""
    ranking, lists = (
        [name for kind in kinds for name in found.results if _kind(str(name)) == kind]
        for kinds in (_RANKING, _LISTS)
    )
    time = list(found.results.filter(["fit_seconds"]))
    if "ndcg" not in ranking:
        return [_table(found, lists + ranking + time, "Lists from the whole catalogue.")]
    first = _table(found, ranking + time, "Ranking each user's test items.")
    return [first, _table(found, lists, "Lists from the whole catalogue.")] if lists else [first]


def conclusions(found: Aggregates) -> list[str]:
    """Which model to use for ranking, and for lists if they were scored."""
    scored = found.results.filter(["ndcg", "list_ndcg", "unaided_ndcg"])
    return [_conclusion(found, str(name)) for name in scored if scored[name].count() > 1]


def in_plain_terms(found: Aggregates) -> list[str]:
    """The leading models' results, as shares that need no definition."""
    leaders = _leaders(found)
    lines = []
    for metric, meaning in _PLAIN.items():
        scored = leaders.dropna(subset=metric) if metric in leaders else leaders[:0]
        if len(scored):
            shares = (f"{row['model']} {row[metric]:.1%}" for row in scored.to_dict("records"))
            lines.append(f"{meaning.format(k=found.k)}: {', '.join(shares)}.")
    return lines


def explanations(found: Aggregates, warnings: bool = True) -> list[str]:
    """The definitions, each as a paragraph that stands alone."""
    return [
        f"{title(name, found.k)}: {text}" if name in found.results else text
        for name, text in found.definitions.items()
        if warnings or name not in WARNINGS
    ]


def group_lines(found: Aggregates) -> list[str]:
    """A line for each group that has users."""
    lines = []
    for group, part in _groups(found):
        means = zip(part["model"], part[found.headline], strict=True)
        lines.append(
            f"{GROUPS[group]}, {user_count(part['users'].max())} scored. "
            f"{title(found.headline, found.k)}: "
            f"{', '.join(f'{model} {cell(mean)}' for model, mean in means)}."
        )
    return lines


def groups_table(found: Aggregates) -> Table:
    metric, parts = found.headline, _groups(found)
    columns = [map(cell, part[metric], part[f"{metric}_ci"]) for _, part in parts]
    return Table(
        [
            "Model",
            *(f"{GROUPS[group]} ({user_count(part['users'].max())})" for group, part in parts),
        ],
        list(zip(found.results["model"], *columns, strict=True)) if parts else [],
        f"{title(metric, found.k)} on parts of the test.",
    )


def examples_table(found: Aggregates) -> Table:
    shown = found.examples[found.examples["model"].isin(_leaders(found)["model"])]
    rows = [
        [f"User {user}, by {model}", ", ".join(part["item"].mask(part["hit"], "✓ " + part["item"]))]
        for (user, model), part in shown.groupby(["user", "model"], sort=False)
    ]
    caption = "The start of a few users' lists. ✓ marks an item that the user took in the test."
    return Table(["User", "List"], rows, caption, 2)


def _leaders(found: Aggregates) -> pd.DataFrame:
    """The results of the best models, the best first."""
    return found.results.sort_values(found.headline, ascending=False, kind="stable")[:_LEADERS]


def _groups(found: Aggregates) -> list[tuple[str, pd.DataFrame]]:
    parts = found.groups.groupby("group", sort=False) if len(found.groups) else ()
    return [(str(group), part) for group, part in parts if part["users"].any()]


def _kind(column: str) -> str:
    return "" if column.endswith("_ci") else column.partition("@")[0]


def _table(found: Aggregates, metrics: Sequence[object], caption: str) -> Table:
    names = list(map(str, metrics))
    results = found.results.sort_values(names[0], ascending=False, kind="stable")
    columns, bold = {"Model": list(results["model"])}, set()
    for metric in names:
        best, below = _standing(found, metric)
        form = ".2f" if metric == "fit_seconds" else ".4f"
        cells: list[str] = []
        for row in results.to_dict("records"):
            if below and row["model"] == best:
                bold.add((len(cells), len(columns)))
            mark = "* " if row["model"] in below else ""
            cells.append(mark + cell(row[metric], row.get(f"{metric}_ci"), form))
        columns[title(metric, found.k)] = cells
        if metric == "list_ndcg":
            columns["Lists from"] = list(results["lists_from"])
            caption += ' "Lists from" says what made each model\'s lists.'
    rows = list(zip(*columns.values(), strict=True))
    return Table(list(columns), rows, f"{caption} {MARKS}", bold=bold)


def _standing(found: Aggregates, metric: str) -> tuple[str, list[str]]:
    """The best model on a tested metric, and those that are significantly below it."""
    tests = found.comparisons[found.comparisons["metric"] == metric]
    if tests.empty:
        return "", []
    best = tests["model"].iloc[0]
    return best, list(tests.loc[(tests["model"] == best) & tests["significant"], "against"])


def _conclusion(found: Aggregates, metric: str) -> str:
    (best, below), name = _standing(found, metric), title(metric, found.k)
    if not below:
        return f"No model leads on {name}: the highest is not significantly above any other."
    others = found.results.dropna(subset=metric).sort_values(metric, ascending=False, kind="stable")
    rivals = ", ".join(model for model in others["model"] if model not in (best, *below))
    lead = f"but not significantly above {rivals}" if rivals else "significantly above all others"
    return f"{best} has the highest {name}, {lead}."
