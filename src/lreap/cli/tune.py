"""`lreap tune`."""

import logging
from pathlib import Path
from typing import Any

import click

from lreap.cli import options
from lreap.cli.choosing import set_option
from lreap.cli.clustering import Cluster, cluster_options
from lreap.cli.output import write_table
from lreap.cli.progress import progress_bar
from lreap.cli.reading import read, reading_options
from lreap.limits import MAX_TRIALS

log = logging.getLogger(__name__)


@click.command("tune")
@click.argument("source", metavar="RATINGS")
@click.option(
    "-o",
    "--output",
    type=options.FILE,
    required=True,
    metavar="SETTINGS.toml",
    help="The file to write, for `lreap fit --settings`.",
)
@click.option(
    "--model", "name", default="lreap", show_default=True, metavar="NAME", help="The model to tune."
)
@set_option("Hold one setting at this value. May be repeated.")
@click.option(
    "--trials",
    type=click.IntRange(1, MAX_TRIALS),
    default=20,
    show_default=True,
    metavar="N",
    help="The budget: how many choices to fit. The first is the defaults.",
)
@options.seed_option
@options.threads_option
@cluster_options
@reading_options
def command(
    source: str,
    output: Path,
    name: str,
    changes: dict[str, str],
    trials: int,
    seed: int,
    threads: int | None,
    cluster: Cluster,
    reading: dict[str, Any],
) -> None:
    """Find the settings that best rank a held-out fifth of the ratings.

    The defaults stay unless another trial is clearly better. Trials are kept in the folder
    SETTINGS.toml.trials, so the same command goes on after an interruption, or with more --trials.
    The folder can be deleted.
    """
    options.refuse_overwriting(output, source)
    options.refuse_unwritable(output)

    import pandas as pd

    from lreap.evaluation.tuning import search, search_space
    from lreap.recommender.estimators import algorithm_named
    from lreap.recommender.settings_file import write_settings

    algorithm = algorithm_named(name).with_settings(changes)
    with cluster.runner(threads) as runner, progress_bar() as progress:
        ratings, folder = read(source, reading), output.with_name(f"{output.name}.trials")
        found = search(algorithm, ratings, trials, seed, runner(folder, progress), fixed=changes)
    write_settings(output, found.best)
    space = search_space(algorithm, changes)
    rows = [
        {"trial": number, **{key: trial["settings"][key] for key in space}, "score": trial["score"]}
        for number, trial in enumerate(found.trials, 1)
    ]
    write_table([pd.DataFrame(rows)], None, raw=False)
    log.info("%s Wrote %s.", found.summary(), output)
