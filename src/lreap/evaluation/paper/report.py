"""The experiment's findings, as tables of data and as a report."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from lreap._version import __version__
from lreap.evaluation import definitions, documents, plots
from lreap.evaluation.aggregates import by_split, figures
from lreap.evaluation.documents import Block, Figure, Heading, Table, cell, p_cell
from lreap.evaluation.paper.claims import (
    CLAIMS,
    COLUMNS,
    GLOBAL_RANKING_MODELS,
    METRICS,
    RATING_MODELS,
    judge,
)
from lreap.evaluation.paper.experiment import DEFAULT, PAPER, Findings
from lreap.evaluation.significance import estimate

FRAMES = ("results", "runs", "fixed-users", "effects", "claims")
_TITLES = {metric: definitions.title(metric) for metric in METRICS}
_SYMBOLS = {
    "anchors": "anchors (q)",
    "hidden": "hidden (k)",
    "reconstruction": "reconstruction (α)",
}
_ROLES = {
    **dict.fromkeys(RATING_MODELS, "A rating model"),
    **dict.fromkeys(GLOBAL_RANKING_MODELS, "A global ranking model"),
    "lcr": "A local ranking model",
    PAPER: "The paper's LREAP, a local ranking model. The verdicts are on it",
    DEFAULT: "This library's default, judged beside the paper's",
}
_HOW_JUDGED = (
    "A claim is supported if all its tests hold, for both metrics on every data set. Each is a "
    "paired t-test over users, pooled over the splits and, for claims 2 to 4, over all N, with "
    "errors clustered by user. Above means significantly above at 5%. A test is unclear when the "
    "data neither bears it out nor contradicts it. Holm's correction, which makes each of many "
    "tests stricter, is applied within each claim, and not across claims."
)
# A claim with more tests than this shows only those that do not hold, and folds the rest away.
_OPEN_ROWS = 12


class PaperReport:
    """Everything that `reproduce` writes."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._verdicts = {
            number: {name: judge(claim, findings, name) for name in (PAPER, DEFAULT)}
            for number, claim in enumerate(CLAIMS, 1)
        }
        cells = findings.cells.items()
        self._results = pd.DataFrame([at._asdict() | figures(found) for at, found in cells])
        self._panel = pd.DataFrame([at._asdict() | figures(found, "panel_") for at, found in cells])
        self._effects = pd.DataFrame(self._effect_rows())

    def frames(self) -> dict[str, pd.DataFrame]:
        """The tables of data, by name."""
        tests = [
            {"claim": number, "lreap": name, **row}
            for number, verdicts in self._verdicts.items()
            for name, verdict in verdicts.items()
            for row in verdict.tests.to_dict("records")
        ]
        runs = pd.DataFrame(self._run_rows())
        claims = pd.DataFrame(tests, columns=["claim", "lreap", *COLUMNS])
        frames = (self._results, runs, self._panel, self._effects, claims)
        return dict(zip(FRAMES, frames, strict=True))

    def verdicts(self) -> Table:
        rows = [
            [f"{number}. {CLAIMS[number - 1].text}"]
            + [f"{verdict.outcome.capitalize()}: {verdict.reason}" for verdict in verdicts.values()]
            for number, verdicts in self._verdicts.items()
        ]
        header = ["Claim", f"Verdict, on {PAPER}", f"With {DEFAULT} in its place"]
        return Table(header, rows, "The paper's claims.", text_columns=3)

    def write(self, folder: Path) -> None:
        """Write the page, the Markdown, the LaTeX tables and the main plot."""
        plot = self._against_given(
            self._results,
            plots.clusters,
            "Both metrics at each N, with 95% intervals over users. Each N has its own users and "
            "test ratings, so compare models within one N. Claim 1 is judged on the fixed users.",
        )
        main: list[Block] = [
            self._summary(),
            definitions.HOW_TO_READ,
            self._protocol(),
            self.verdicts(),
            _HOW_JUDGED,
            *self._models_section(),
            *self._panel_section(),
            Heading("Accuracy on all users (claims 2 to 4)"),
            plot,
            *_by_given(self._results, "Results"),
            self._time_figure(),
            *self._effects_section(),
        ]
        appendix = [*self._tests_section(), *self._definitions_section()]
        documents.write_html(folder / "report.html", "The LREAP experiment", main + appendix)
        documents.write_text(folder / "report.md", documents.markdown(main))
        tables = [*_by_given(self._results, "Results"), *_by_given(self._panel, "Fixed users")]
        documents.write_text(folder / "tables.tex", documents.latex(tables))
        documents.write_text(folder / "accuracy.svg", plot.svg)

    def _run_rows(self) -> Iterator[dict[str, object]]:
        for at, results in self._findings.cells.items():
            for seed, result in zip(self._findings.design.seeds, results, strict=True):
                chosen = json.dumps(result.facts["settings"], sort_keys=True)
                yield {**at._asdict(), "seed": seed, **figures([result]), "settings": chosen}

    def _effect_rows(self) -> Iterator[dict[str, object]]:
        effects = self._findings.effects
        for at, results in effects.items():
            if at.setting:
                unchanged = effects[at._replace(setting="", value=0)]
                change = estimate(by_split(results, "ndcg") - by_split(unchanged, "ndcg"))
                changes = {"ndcg_change": change.mean, "ndcg_change_ci": change.margin}
                yield {**at._asdict(), **figures(results), **changes}

    def _summary(self) -> str:
        by_outcome: dict[str, list[str]] = {}
        for number, verdicts in self._verdicts.items():
            by_outcome.setdefault(verdicts[PAPER].outcome, []).append(str(number))
        outcomes = " ".join(
            f"{outcome.capitalize()}: {'claims' if len(numbers) > 1 else 'claim'} "
            f"{', '.join(numbers)}."
            for outcome, numbers in by_outcome.items()
        )
        return (
            f"The paper makes {len(CLAIMS)} claims. These are the verdicts on its model. "
            f"{outcomes} Each model learns from N ratings a user, and then orders that user's "
            "other ratings."
        )

    def _protocol(self) -> str:
        design = self._findings.design
        tuning = f"tuned in {design.trials} trials on each" if design.trials else "not tuned"
        return (
            f"Given-N on {' and '.join(design.data)}, for N = {', '.join(map(str, design.given))}. "
            f"Splits: {len(design.seeds)}, from seed {design.seeds[0]}. Models are {tuning}. "
            f"Made by lreap {__version__}."
        )

    def _models_section(self) -> list[Block]:
        rows = [
            [
                name,
                str(model.__doc__).splitlines()[0].replace("`", ""),
                _ROLES.get(name, "Shown, but not judged"),
            ]
            for name, model in self._findings.design.models.items()
        ]
        return [
            Heading("The models"),
            Table(["Model", "What it is", "In the claims"], rows, text_columns=3),
        ]

    def _plotted(self, results: pd.DataFrame) -> pd.DataFrame:
        """Models that ignore stars lie so far below the rest that they would squeeze them flat."""
        rating = [
            name for name, model in self._findings.design.models.items() if not model.implicit
        ]
        return results[results["model"].isin(rating)] if rating else results

    def _against_given(self, results: pd.DataFrame, draw: plots.Draw, caption: str) -> Figure:
        panels = [
            plots.Panel(part, {"given": "Training ratings a user (N)", metric: title}, str(data))
            for metric, title in _TITLES.items()
            for data, part in self._plotted(results).groupby("data", sort=False)
        ]
        design = self._findings.design
        return plots.figure(caption, draw, panels, max(len(design.data), 2), design.models)

    def _time_figure(self) -> Figure:
        by_model = self._plotted(self._results).groupby(["data", "model"], sort=False)
        means = by_model[["ndcg", "fit_seconds"]].mean()
        labels = {"fit_seconds": "Seconds to fit", "ndcg": "NDCG@10"}
        data = self._findings.design.data
        panels = [plots.Panel(means.loc[[name]].reset_index(), labels, name) for name in data]
        caption = "Means over all N. Time is one fit's, in CPU seconds on one thread."
        return plots.figure(
            caption, plots.points, panels, len(panels), self._findings.design.models
        )

    def _effects_section(self) -> list[Block]:
        if self._effects.empty:
            return []
        changes = self._effects.assign(
            change=[
                cell(row["ndcg_change"], row["ndcg_change_ci"], "+.4f")
                if row["ndcg_change"]
                else "0"
                for row in self._effects.to_dict("records")
            ],
            column=self._effects["model"] + ", " + self._effects["data"],
        ).pivot(index=["setting", "value"], columns="column", values="change")
        rows = [
            [f"{_SYMBOLS[setting]} = {value:g}", *cells]
            for setting, value, *cells in changes.reset_index().to_numpy()
        ]
        where = f"at N = {self._findings.design.effects_given}, untuned"
        change = {"ndcg_change": "Change in NDCG@10"}
        panels = [
            plots.Panel(part, {"value": _SYMBOLS[str(setting)]} | change, str(data))
            for (data, setting), part in self._effects.groupby(["data", "setting"], sort=False)
        ]
        return [
            Heading("The effect of q, k and α"),
            "In the paper, q is the number of local models, k the number of hidden units in each, "
            "and α the weight of the loss for reconstructing the ratings.",
            plots.figure(
                f"One setting at a time, {where}.",
                plots.lines,
                panels,
                3,
                self._findings.design.models,
            ),
            Table(
                ["Setting", *changes.columns],
                rows,
                f"Change in NDCG@10 from the default settings, {where}, with paired 95% intervals.",
            ),
        ]

    def _panel_section(self) -> list[Block]:
        return [
            Heading("Accuracy on fixed users (claim 1)"),
            "Every N has the users and test ratings of the largest, and only the training ratings "
            "grow. So this shows what more ratings do for a model.",
            self._against_given(
                self._panel, plots.lines, "Both metrics against N, with 95% intervals over users."
            ),
            *_by_given(self._panel, "Fixed users"),
        ]

    def _tests_section(self) -> Iterator[Block]:
        yield Heading("How the claims were judged")
        header = ["Test", "Result", "Data", "Metric", "Difference", "Adjusted p"]
        for number, claim in enumerate(CLAIMS, 1):
            yield f"{number}. {claim.text}. {claim.rule}"
            for name, verdict in self._verdicts[number].items():
                rows = [*map(_test_row, verdict.tests.to_dict("records"))]
                caption, shown = f"On {name}: {verdict.reason}.", rows
                if len(rows) > _OPEN_ROWS:
                    shown = [row for row in rows if row[1] != "holds"]
                    caption += " These are the tests that do not hold." if shown else ""
                yield Table(header, shown, caption, 4) if shown else caption
                if shown != rows:
                    yield Table(header, rows, f"All {len(rows)} tests on {name}", 4, folded=True)

    def _definitions_section(self) -> Iterator[Block]:
        yield Heading("What was measured")
        yield (
            "Given-N trains on N random ratings of each user who has at least N + 10, and tests on "
            "their others. Tuning sees only the training ratings."
        )
        stated: dict[str, None] = {}
        for ratings in self._findings.design.data.values():
            meanings = definitions.metric_definitions(ratings, 10)
            stated |= {f"{title}: {meanings[metric]}": None for metric, title in _TITLES.items()}
        yield from (*stated, definitions.UNKNOWN_IDS, definitions.INTERVALS)
        counts = {at: pd.DataFrame(each).mean() for at, each in self._findings.counts.items()}
        names = next(iter(counts.values())).index
        yield Table(
            ["Data", *(name.replace("_", " ").capitalize() for name in names)],
            [
                [f"{data}, N = {n}", *map("{:,.0f}".format, mean)]
                for (data, n), mean in counts.items()
            ],
            "Means over the splits.",
        )


def _by_given(results: pd.DataFrame, subject: str) -> Iterator[Table]:
    """A table for each data set and metric, with a row for each model and a column for each N."""
    for data, part in results.groupby("data", sort=False):
        for metric, title in _TITLES.items():
            grid = part.pivot(index="model", columns="given", values=metric)
            grid = grid.loc[part["model"].unique()].round(4)
            best = grid.eq(grid.max()).to_numpy().nonzero()
            yield Table(
                ["Model", *(f"N={n}" for n in grid.columns)],
                [[model, *map(cell, values)] for model, *values in grid.reset_index().to_numpy()],
                f"{title}. {subject} on {data}. The best of each column is bold. 95% intervals "
                f"over users are at most ± {part[f'{metric}_ci'].max():.3f}.",
                bold={(row, column + 1) for row, column in zip(*best, strict=True)},
            )


def _test_row(test: Mapping[Any, Any]) -> list[str]:
    return [
        f"{test['first']} {test['relation']} {test['second']}",
        test["result"],
        test["data"],
        _TITLES[test["metric"]],
        cell(test["difference"], test["ci"], "+.4f"),
        p_cell(test["p"]),
    ]
