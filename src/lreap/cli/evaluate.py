"""`lreap evaluate`."""

from __future__ import annotations

import json
import logging
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lreap.cli import options
from lreap.cli.choosing import chosen_models, comma_separated, event_weights_option, set_option
from lreap.cli.clustering import Cluster, cluster_options
from lreap.cli.output import output_options, write_table
from lreap.cli.progress import progress_bar
from lreap.cli.reading import items_option, read, read_items, reading_options, table_options
from lreap.cli.users import read_user_table, users_option
from lreap.limits import MAX_ITEMS, MAX_REPEATS, MAX_TRIALS

if TYPE_CHECKING:
    from lreap.data.log import EventLog
    from lreap.evaluation.outcome import Evaluation
    from lreap.training.algorithm import Algorithm

log = logging.getLogger(__name__)

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_TRIALS = 8
_JSON_KEYS = ("results", "comparisons", "counts", "settings", "definitions", "k", "groups")
_WAYS = ("given", "holdout", "by_time", "from_date", "leave_last", "next_basket")


def _table_file(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".csv", ".tsv", ".parquet"):
        raise click.BadParameter("end the name in .csv, .tsv or .parquet, which chooses the form.")
    return path


def _cut_offs(ctx: click.Context, param: click.Parameter, texts: list[str]) -> list[int]:
    size: Any = click.IntRange(1, MAX_ITEMS)
    return [size.convert(k, param, ctx) for k in comma_separated(",".join(texts), "-k")]


def _repeats(ctx: click.Context, param: click.Parameter, texts: list[str]) -> list[int | str]:
    word: Any = click.Choice(["auto", "never", "only"], case_sensitive=False)
    number: Any = click.IntRange(1, MAX_REPEATS)
    return [(word if text.isalpha() else number).convert(text, param, ctx) for text in texts]


@click.command("evaluate")
@click.argument("source", metavar="[RATINGS]", required=False)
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
@click.option(
    "--from",
    "from_date",
    metavar="DATE",
    help="Test on everything from this date, such as 2024-06-01.",
)
@click.option(
    "--folds",
    type=click.IntRange(1, MAX_REPEATS),
    default=1,
    metavar="F",
    help="Test on F periods in turn, and train on all that came before each. They are the last F "
    "shares of --by-time, or equal parts of the time after --from.",
)
@click.option("--leave-last", is_flag=True, help="Test lists on each user's last item.")
@click.option(
    "--next-basket",
    is_flag=True,
    help="Cut at nine tenths of the events, and test lists on each known user's first basket after "
    "that, repeats included.",
)
@click.option("--test", metavar="FILE", help="Test on this file, read with the same flags.")
@table_options("test")
@items_option("The catalogue, as for `lreap fit`. Lists can then hold items that have no rating.")
@users_option("Users' attributes, as for `lreap fit`. They change only lists.")
@event_weights_option
@click.option(
    "--fitted",
    type=options.FILE,
    multiple=True,
    metavar="MODEL",
    help="Score this model file, as it is, on --test. May be repeated.",
)
@click.option(
    "--models",
    metavar="A,B",
    help="The models to compare, or all.  [default: lreap,bpmf,rsvd,bias,popularity; "
    "lists add trending,ease,als; without ratings, lreap,trending,ease,als,item-knn,popularity; "
    "repeats add personal-popularity, and sessions covisit]",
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
    multiple=True,
    callback=_repeats,
    metavar="R|auto|never|only",
    help="A number: average over this many seeds, each with its own split and fits. A word: "
    "whether lists hold items that the user has had, as for `lreap recommend`. Give it twice for "
    "both.  [default: 1, auto]",
)
@click.option(
    "-k",
    "--k",
    multiple=True,
    default=["10"],
    show_default=True,
    callback=_cut_offs,
    metavar="K,K",
    help="How many places of each list to score. There may be several.",
)
@click.option("--lists", is_flag=True, help="Also score top-K lists from the whole catalogue.")
@click.option(
    "--horizon",
    type=click.Choice(["next", "soon", "ever"], case_sensitive=False),
    help="Score lists that are made for this horizon, and not for the one that fits the split.",
)
@click.option("--tune", is_flag=True, help="First tune each model on the training ratings.")
@click.option(
    "--trials",
    type=click.IntRange(1, MAX_TRIALS),
    metavar="N",
    help=f"Tune with this many trials.  [default with --tune: {_TRIALS}]",
)
@click.option("--json", "as_json", is_flag=True, help="Print results, tests and counts as JSON.")
@click.option("--report", type=options.FILE, metavar="HTML", help="Also write a page with plots.")
@click.option(
    "--per-user",
    type=options.FILE,
    callback=_table_file,
    metavar="FILE",
    help="Also write each user's figures to this .csv, .tsv or .parquet file.",
)
@output_options
@options.seed_option
@options.threads_option
@cluster_options
@reading_options
def command(
    source: str | None,
    test: str | None,
    items_file: str | None,
    users_file: str | None,
    event_weights: dict[str, str],
    fitted: tuple[Path, ...],
    models: str | None,
    settings_files: tuple[Path, ...],
    changes: dict[str, str],
    tune: bool,
    trials: int | None,
    as_json: bool,
    report: Path | None,
    per_user: Path | None,
    output: Path | None,
    raw: bool,
    threads: int | None,
    cluster: Cluster,
    reading: dict[str, Any],
    **protocol: Any,
) -> None:
    """Compare models on data that they have not seen.

    RATINGS is a file, or the name of a data set such as ml-100k. For clicks, plays or purchases,
    add --implicit.

    Each model learns from one part, and is tested on the rest. Split it in one way: --given,
    --holdout, --by-time, --from, --leave-last, --next-basket or --test. To see how lists will do
    tomorrow, use --by-time 0.1 --folds 3 --lists.

    Model files need no RATINGS, only --fitted and --test.
    """
    if fitted and not test:
        raise click.UsageError("--fitted needs --test FILE, with the ratings to score it on.")
    if fitted and (items_file or users_file or event_weights) and not (models or settings_files):
        raise click.UsageError(
            "--items, --users and --event-weight cannot change a fitted model. Leave them out."
        )
    if not (source or fitted):
        raise click.UsageError("Missing argument 'RATINGS'.")
    if sum(map(bool, [test, *map(protocol.get, _WAYS)])) != 1:
        raise click.UsageError(
            "Choose exactly one of --given, --holdout, --by-time, --from, --leave-last, "
            "--next-basket and --test. --holdout 0.2 is a usual choice for ratings, --by-time 0.1 "
            "for lists, and --next-basket for a shop's orders."
        )
    written = [path for path in (report, per_user, output) if path]
    for at, path in enumerate(written):
        options.refuse_overwriting(
            path, source, test, items_file, users_file, *settings_files, *fitted, *written[:at]
        )
        options.refuse_unwritable(path)
    options.refuse_missing_items(items_file, users_file)

    from lreap.data.weights import with_given_weights
    from lreap.evaluation.comparison import compare, default_models, has_events
    from lreap.evaluation.plan import Plan
    from lreap.evaluation.saved import named_saved

    budget, ready = trials or (_TRIALS if tune else 0), named_saved(fitted)
    with cluster.runner(threads) as runner, progress_bar() as progress:
        ratings = with_given_weights(read(source, reading), event_weights) if source else None
        if ratings and items_file:
            ratings = replace(ratings, catalogue=read_items(items_file, reading, ratings.items))
        if ratings and users_file:
            users = read_user_table(users_file, reading, ratings.users)
            ratings = replace(ratings, attributes=users)
        reading = reading | {"implicit": reading["implicit"] or has_events(ratings, ready)}
        held_out = read(test, reading, "test") if test else None
        plan = Plan(**protocol, test=held_out, trials=budget, fixed=(*changes,))
        if ratings and models is None and not (settings_files or fitted):
            models = ",".join(default_models(ratings, plan))
        algorithms = _algorithms(models, settings_files, changes, ratings)
        evaluation = compare(algorithms, ready, ratings, plan, runner(progress=progress))
    if report:
        evaluation.save_report(report)
    if per_user:
        write_table([evaluation.per_user], per_user, raw)
    _show(evaluation, as_json, output, raw)


def _show(evaluation: Evaluation, as_json: bool, output: Path | None, raw: bool) -> None:
    from lreap.evaluation import summary

    for note in summary.explanations(evaluation, warnings=False):
        log.info("%s", note)
    if as_json:
        click.echo(_as_json(evaluation))
    if output or not (as_json or sys.stdout.isatty()):
        write_table([evaluation.results], output, raw)
    elif not as_json:
        for table in summary.tables(evaluation):
            click.echo()
            write_table([table.frame()], None, raw)
        click.echo(f"\n{summary.MARKS}")
    for note in (*summary.group_lines(evaluation), *summary.conclusions(evaluation)):
        log.info("%s", note)


def _algorithms(
    names: str | None, files: tuple[Path, ...], changes: dict[str, str], ratings: EventLog | None
) -> dict[str, Algorithm]:
    from lreap.recommender.settings_file import read_settings

    chosen = {} if names is None else chosen_models(names)
    if str(names).strip().lower() == "all" and ratings and not ratings.has_stars:
        chosen = {name: m for name, m in chosen.items() if m.implicit or not m.needs_stars}
    chosen |= {str(path): read_settings(path) for path in files}
    if changes and not chosen:
        raise click.UsageError("--set cannot change a fitted model. Leave it out.")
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
