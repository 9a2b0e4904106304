"""`lreap tune`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from lreap.cli import options
from lreap.cli.choosing import event_weights_option, set_option
from lreap.cli.clustering import Cluster, cluster_options
from lreap.cli.output import write_table
from lreap.cli.progress import progress_bar
from lreap.cli.reading import items_option, read, read_items, reading_options
from lreap.cli.users import read_user_table, users_option
from lreap.limits import MAX_TRIALS
from lreap.overwriting import SETTINGS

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
@items_option("The catalogue, as for `lreap fit`.")
@users_option("Users' attributes, as for `lreap fit`. They change only lists.")
@event_weights_option
@set_option("Hold one setting at this value. May be repeated.")
@click.option(
    "--trials",
    type=click.IntRange(1, MAX_TRIALS),
    default=20,
    show_default=True,
    metavar="N",
    help="How many sets of settings to try. The first is the defaults.",
)
@click.option("--lists", is_flag=True, help="Aim at lists, not at the order of rated items.")
@click.option(
    "--by-time",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Aim at the best lists for the latest share of the ratings.",
)
@click.option("--leave-last", is_flag=True, help="Aim at the best lists for each user's last item.")
@click.option(
    "--next-basket", is_flag=True, help="Aim at the best lists for each user's next basket."
)
@options.seed_option
@options.threads_option
@cluster_options
@reading_options
def command(
    source: str,
    output: Path,
    name: str,
    items_file: str | None,
    users_file: str | None,
    event_weights: dict[str, str],
    changes: dict[str, str],
    trials: int,
    seed: int,
    threads: int | None,
    cluster: Cluster,
    reading: dict[str, Any],
    **aim: Any,
) -> None:
    """Search for a model's best settings.

    Each trial fits the model with other settings, and scores it on a hidden fifth of the ratings.
    The defaults stay unless another trial is clearly better.

    Models such as als, and events without ratings, are always tuned on lists. The ranker's
    settings are searched only for lists.

    Trials are kept in the folder SETTINGS.toml.trials, so the same command goes on after an
    interruption, or with more --trials. The folder can be deleted. A seed gives the same trials
    only with the same version of Optuna.
    """
    options.refuse_overwriting(output, source, items_file, users_file)
    options.refuse_unwritable(output, SETTINGS)
    options.refuse_missing_items(items_file, users_file)

    import pandas as pd

    from lreap.data.weights import with_given_weights
    from lreap.evaluation.tuning import search
    from lreap.evaluation.validation import Aim
    from lreap.recommender.estimators import algorithm_named
    from lreap.recommender.settings_file import write_settings

    algorithm = algorithm_named(name).with_settings(changes)
    with cluster.runner(threads) as runner, progress_bar() as progress:
        ratings, folder = read(source, reading), output.with_name(f"{output.name}.trials")
        ratings = with_given_weights(ratings, event_weights)
        if items_file:
            ratings = replace(ratings, catalogue=read_items(items_file, reading, ratings.items))
        if users_file:
            users = read_user_table(users_file, reading, ratings.users)
            ratings = replace(ratings, attributes=users)
        found = search(
            algorithm, ratings, trials, seed, runner(folder, progress), changes, Aim(**aim)
        )
    write_settings(output, found.best)
    rows = [
        {
            "trial": number,
            **{key: trial["settings"][key] for key in found.searched},
            "score": trial["score"],
        }
        for number, trial in enumerate(found.trials, 1)
    ]
    write_table([pd.DataFrame(rows)], None, raw=False)
    log.info("%s Wrote %s.", found.summary(), output)
