"""`lreap fit`."""

import logging
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from lreap.cli import options
from lreap.cli.choosing import event_weights_option, set_option
from lreap.cli.clustering import Cluster, cluster_options
from lreap.cli.histories import histories_option, read_on
from lreap.cli.progress import progress_bar
from lreap.cli.reading import items_option, read, read_items, reading_options
from lreap.cli.users import read_user_table, users_option, without_forgotten
from lreap.overwriting import CHECKPOINT, MODEL

log = logging.getLogger(__name__)


@click.command("fit")
@click.argument("source", metavar="RATINGS")
@options.model_output_option
@click.option("--model", "name", metavar="NAME", help="The model to fit. By default, lreap.")
@set_option("Change one setting. May be repeated, and wins over --settings.")
@click.option(
    "--settings", type=options.FILE, metavar="TOML", help="A settings file, as from `lreap tune`."
)
@click.option(
    "--titles",
    "titles_file",
    metavar="FILE",
    help="Item ids and their titles, to store in the model and show in every result. A data set's "
    "own are used without it.",
)
@items_option(
    "The catalogue: a table with a row for each item, and columns such as title and price."
)
@click.option(
    "--store",
    metavar="PATH_OR_URL",
    help="Also learn from this live store. An event that is in RATINGS too counts once.",
)
@users_option()
@event_weights_option
@click.option(
    "--no-interest",
    is_flag=True,
    help="Leave out the ranker, which learns what users take. Lists then follow predicted ratings.",
)
@click.option(
    "--checkpoint",
    type=options.FILE,
    help="Keep progress in this file. The same command then goes on from where it was stopped.",
)
@histories_option(
    "Keep users' events in this folder, and none in the model file. With --cluster, the workers "
    "read the log, and no machine holds all of it."
)
@options.seed_option
@options.threads_option
@cluster_options
@reading_options
def command(
    source: str,
    output: Path,
    name: str | None,
    changes: dict[str, str],
    settings: Path | None,
    titles_file: str | None,
    items_file: str | None,
    users_file: str | None,
    store: str | None,
    event_weights: dict[str, Any],
    no_interest: bool,
    checkpoint: Path | None,
    histories: str | None,
    seed: int,
    threads: int | None,
    cluster: Cluster,
    reading: dict[str, Any],
) -> None:
    """Train a model on ratings or events, and save it.

    RATINGS is a file, or the name of a data set such as ml-100k. For clicks, plays or purchases,
    add --implicit.
    """
    options.refuse_overwriting(
        output, source, settings, titles_file, items_file, users_file, checkpoint, store
    )
    options.refuse_overwriting(
        checkpoint, source, settings, titles_file, items_file, users_file, store
    )
    options.refuse_unwritable(output, MODEL)
    if checkpoint:
        options.refuse_unwritable(checkpoint, CHECKPOINT)
    options.refuse_missing_items(titles_file, items_file, users_file)

    from lreap.io.titles import read_titles, titles_with
    from lreap.recommender.estimators import algorithm_named
    from lreap.recommender.fitting import fit
    from lreap.recommender.recommender import in_memory
    from lreap.recommender.settings_file import read_settings
    from lreap.storage import locked

    algorithm = read_settings(settings, name) if settings else algorithm_named(name or "lreap")
    algorithm = algorithm.with_settings(changes)
    if cluster.address is not None:
        from lreap.cluster.training import require_sharded

        require_sharded(algorithm)
    encoding = reading["encoding"]
    folder = None
    if histories is not None:
        from lreap.recommender.apart import folder_for, refuse_other_histories

        options.refuse_within(histories, output, checkpoint, store)
        folder = folder_for(algorithm, histories, checkpoint, cluster.address is not None)
        # For the whole fit, or an update of the old model would tidy away the new one's files.
        click.get_current_context().with_resource(locked(output))
        refuse_other_histories(folder, output)
    with cluster.client(threads, spills=bool(folder)) as client, progress_bar() as progress:
        if client and folder and store is None:
            ratings = read_on(client, source, folder, reading, progress)
        else:
            ratings = read(source, reading)
        refit = None
        if store is not None:
            from lreap.server.live.folding import Refit

            refit = Refit(store, ratings)
            ratings = refit.data
        titles = read_titles(titles_file, encoding, ratings.items) if titles_file else None
        items = read_items(items_file, reading, ratings.items) if items_file else None
        users = read_user_table(users_file, reading, ratings.users)
        if titles is None and not (items and items.titles):
            titles = titles_with(source, encoding, ratings.items)
        start = time.monotonic()
        model = fit(
            algorithm,
            ratings,
            seed=seed,
            threads=threads,
            interest=not no_interest,
            titles=titles,
            items=items,
            users=users,
            event_weights=event_weights,
            checkpoint=checkpoint,
            progress=progress,
            client=client,
            histories=folder,
        )
        if refit and store is not None:
            model = in_memory(
                model,
                lambda whole: without_forgotten(
                    refit.finished(whole, seed, threads), store, None, seed, threads
                ),
            )
    # An update of an older file by this name must not save over the new one.
    with locked(output) if output.exists() and not folder else nullcontext():
        model.save(output)
    # Only now, so that a failed save does not cost the whole fit.
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    log.info("Fitted %s in %.1f s. Wrote %s.", algorithm.name, time.monotonic() - start, output)
