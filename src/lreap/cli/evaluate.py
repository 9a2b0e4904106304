"""`lreap evaluate`."""

from __future__ import annotations

import json
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lreap.cli import options
from lreap.cli.choosing import chosen_models, set_option
from lreap.cli.clustering import Cluster, cluster_options
from lreap.cli.output import output_options, write_table
from lreap.cli.progress import progress_bar
from lreap.cli.reading import read, reading_options
from lreap.limits import MAX_ITEMS, MAX_REPEATS, MAX_TRIALS

if TYPE_CHECKING:
    from lreap.data.dataset import Dataset
    from lreap.evaluation.outcome import Evaluation
    from lreap.training.algorithm import Algorithm

log = logging.getLogger(__name__)

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_TRIALS = 8
_JSON_KEYS = ("results", "comparisons", "counts", "settings", "definitions", "k")


@click.command("evaluate")
@click.argument("source", metavar="RATINGS")
@click.option(
    "--given",
    type=click.IntRange(1, MAX_ITEMS),
    metavar="N",
    help="Train on N random ratings of each user who has at least N + 10, and test on the rest.",
)
@click.option(
    "--holdout", type=_SHARE, metavar="SHARE", help="Test on a random share, such as 0.2."
)
@click.option("--by-time", type=_SHARE, metavar="SHARE", help="Test on the latest share.")
@click.option("--test", metavar="FILE", help="Test on this file, read with the same flags.")
@click.option(
    "--models",
    metavar="A,B",
    help="The models to compare, or all.  [default: lreap,bpmf,rsvd,bias,popularity; "
    "without stars, lreap,ease,als,item-knn,popularity]",
)
@click.option(
    "--settings",
    "settings_files",
    type=options.FILE,
    multiple=True,
    metavar="TOML",
    help="Add the model in this settings file, under the file's name. May be repeated.",
)
@set_option("Change a setting, in each model that has it. May be repeated.")
@click.option(
    "--repeats",
    type=click.IntRange(1, MAX_REPEATS),
    default=1,
    show_default=True,
    metavar="R",
    help="Average over this many seeds, each with its own split and fits.",
)
@click.option(
    "-k",
    "--k",
    type=click.IntRange(1, MAX_ITEMS),
    default=10,
    show_default=True,
    metavar="K",
    help="The cut-off for NDCG, and the length of lists.",
)
@click.option("--lists", is_flag=True, help="Also score top-K lists from the whole catalogue.")
@click.option("--tune", is_flag=True, help="First tune each model on the training ratings.")
@click.option(
    "--trials",
    type=click.IntRange(1, MAX_TRIALS),
    metavar="N",
    help=f"Tune with this many trials.  [default with --tune: {_TRIALS}]",
)
@click.option("--json", "as_json", is_flag=True, help="Print results, tests and counts as JSON.")
@click.option("--report", type=options.FILE, metavar="HTML", help="Also write a page with plots.")
@output_options
@options.seed_option
@options.threads_option
@cluster_options
@reading_options
def command(
    source: str,
    test: str | None,
    models: str | None,
    settings_files: tuple[Path, ...],
    changes: dict[str, str],
    tune: bool,
    trials: int | None,
    as_json: bool,
    report: Path | None,
    output: Path | None,
    raw: bool,
    threads: int | None,
    cluster: Cluster,
    reading: dict[str, Any],
    **protocol: Any,
) -> None:
    """Compare models on held-out ratings.

    RATINGS is a file, or the name of a data set such as ml-100k. Split it in one way: --given,
    --holdout, --by-time or --test.
    """
    if sum(map(bool, [test, *map(protocol.get, ("given", "holdout", "by_time"))])) != 1:
        raise click.UsageError(
            "Choose exactly one of --given, --holdout, --by-time and --test. "
            "--holdout 0.2 is a usual choice."
        )
    options.refuse_overwriting(report, output)
    for path in filter(None, (report, output)):
        options.refuse_overwriting(path, source, test, *settings_files)
        options.refuse_unwritable(path)

    from lreap.evaluation.comparison import Plan, compare
    from lreap.evaluation.outcome import conclusions, explanations, results_table

    budget = trials or (_TRIALS if tune else 0)
    with cluster.runner(threads) as runner, progress_bar() as progress:
        ratings, held_out = read(source, reading), None if test is None else read(test, reading)
        algorithms = _algorithms(models, settings_files, changes, ratings)
        plan = Plan(**protocol, test=held_out, trials=budget, fixed=(*changes,))
        evaluation = compare(algorithms, ratings, plan, runner(progress=progress))
    for note in explanations(evaluation):
        log.info("%s", note)
    if report:
        evaluation.save_report(report)
    if as_json:
        click.echo(_as_json(evaluation))
    if output or not as_json:
        for_reading = not output and sys.stdout.isatty()
        write_table(
            [results_table(evaluation).frame() if for_reading else evaluation.results], output, raw
        )
    for note in conclusions(evaluation):
        log.info("%s", note)


def _algorithms(
    names: str | None, files: tuple[Path, ...], changes: dict[str, str], ratings: Dataset
) -> dict[str, Algorithm]:
    from lreap.evaluation.comparison import default_models
    from lreap.recommender.settings_file import read_settings

    if names is None and not files:
        names = ",".join(default_models(ratings))
    chosen = {} if names is None else chosen_models(names)
    if str(names).strip().lower() == "all" and not ratings.has_stars:
        chosen = {name: m for name, m in chosen.items() if m.implicit or not m.needs_stars}
    chosen |= {str(path): read_settings(path) for path in files}
    for key, value in changes.items():
        having = {name: model for name, model in chosen.items() if key in model.declared()}
        # If no model has the setting, the first refuses it, and lists those that it does have.
        for name, model in list(having.items()) or list(chosen.items())[:1]:
            chosen[name] = model.with_settings({key: value})
    return chosen


def _as_json(evaluation: Evaluation) -> str:
    fields = {name: getattr(evaluation, name) for name in _JSON_KEYS}
    return json.dumps(fields, indent=2, default=_records)


def _records(table: Any) -> Any:
    return table.astype(object).where(table.notna(), None).to_dict("records")
