"""What `evaluate` returns, and its report."""

from dataclasses import dataclass

from lreap.evaluation import summary
from lreap.evaluation.aggregates import Aggregates
from lreap.evaluation.definitions import HOW_TO_READ, title
from lreap.evaluation.documents import Block, Figure, Heading, Table, cell, p_cell, write_html
from lreap.evaluation.notes import WARNINGS
from lreap.storage import PathLike

# The definitions that a reader needs before any figure.
_TEST = ("run", "split", "horizon", "repeats", "scored")


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Aggregates):
    """Models' figures on the same splits.

    - `results`: a row for each model. A column such as `ndcg_ci` is half of a 95% interval.
    - `comparisons`: a row for each metric and pair of models, the better first. `p` is adjusted
      for the number of pairs, by Holm's method.
    - `groups`: each model's figures on parts of the test: `history`, `no_history` and `new_items`.
      A log with repeats adds `repeats` and `new_to_user`.
    - `per_user`: a row for each model, split and test user.
    - `examples`: the start of a few users' lists, with each `hit` marked.
    - `counts`: a row for each split.
    - `settings`: each model's settings on each split.
    - `definitions`: what was measured, in words.
    - `k`: how many places of a list were scored.
    """

    def __repr__(self) -> str:
        table = self.results.round(4).to_string(index=False)
        return "\n".join([table, *summary.group_lines(self), *summary.conclusions(self)])

    def save_report(self, path: PathLike) -> None:
        """Write one self-contained HTML page."""
        write_html(path, "Evaluation of ranking models", _page(self))


def _page(found: Evaluation) -> list[Block]:
    opening = [found.definitions[name] for name in (*_TEST, *WARNINGS) if name in found.definitions]
    tests = [
        [
            f"{model} against {against}",
            title(metric, found.k),
            cell(difference, margin, "+.4f"),
            p_cell(p),
        ]
        for metric, model, against, difference, margin, p, _ in found.comparisons.to_numpy()
    ]
    settings = [
        [name, str(split), ", ".join(f"{key} = {value}" for key, value in chosen.items())]
        for name, each in found.settings.items()
        for split, chosen in enumerate(each, 1)
        if chosen
    ]
    return [
        *summary.conclusions(found),
        *summary.in_plain_terms(found),
        *(found.definitions[name] for name in WARNINGS if name in found.definitions),
        HOW_TO_READ,
        *([summary.examples_table(found)] if len(found.examples) else []),
        Heading("The test"),
        *(found.definitions[name] for name in _TEST if name in found.definitions),
        Heading("Results"),
        *summary.tables(found),
        summary.groups_table(found),
        *_figures(found),
        Heading("What was measured"),
        *(text for text in summary.explanations(found) if text not in opening),
        Heading("Paired tests"),
        Table(
            ["Models", "Metric", "Difference", "Adjusted p"],
            tests,
            "Each pair of models, the better first. Holm's correction is within each metric.",
            text_columns=2,
            folded=len(tests) > 20,
        ),
        Heading("Settings"),
        Table(
            ["Model", "Split", "Settings"],
            settings,
            "The settings of each fit.",
            3,
            folded=len(settings) > 8,
        ),
    ]


def _figures(found: Evaluation) -> list[Figure]:
    from lreap.evaluation import plots  # matplotlib is slow to import

    results, headline = found.results, found.headline
    ranked = results.sort_values(headline, ascending=False)
    means = [
        plots.Panel(ranked, {name: title(name, found.k), "model": ""})
        for name in ("ndcg", "ap", "list_ndcg")
        if name in results
    ]
    models, caption = results["model"], "Means, with 95% intervals over users."
    figures = [plots.figure(caption, plots.intervals, means, len(means), models)]
    if "fit_seconds" in results:
        labels = {"fit_seconds": "Seconds to fit", headline: title(headline, found.k)}
        speed = [plots.Panel(results.dropna(subset="fit_seconds"), labels)]
        figures.append(plots.figure("Accuracy against fit time.", plots.points, speed, 1, models))
    return figures
