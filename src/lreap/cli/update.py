"""`lreap update`."""

import logging
import time
from pathlib import Path
from typing import Any

import click

from lreap.cli import options
from lreap.cli.clustering import Cluster, cluster_options
from lreap.cli.histories import histories_option
from lreap.cli.progress import progress_bar
from lreap.cli.reading import items_option, read, read_items, reading_options
from lreap.cli.serve import keep_impressions_option, store_option
from lreap.cli.users import read_user_table, users_option, without_forgotten

log = logging.getLogger(__name__)


@click.command("update", cls=options.CommandWithIds)
@options.model_argument
@click.argument("source", metavar="[NEW_RATINGS]", required=False)
@click.option(
    "-o",
    "--output",
    type=options.FILE,
    metavar="FILE",
    help="The model file to write. With --store, it is MODEL by default.",
)
@histories_option()
@store_option
@click.option(
    "--new-store", is_flag=True, help="Make the store if need be, in place of the model's own."
)
@keep_impressions_option
@options.ids_option("--forget", help="Remove these users and their events.")
@items_option("Rows to add to the catalogue, or to change in it. Given alone, it needs no refit.")
@users_option("Rows to add to the users' attributes, or to change in them. They need no refit.")
@options.seed_option
@options.threads_option
@cluster_options
@reading_options
def command(
    model_file: Path,
    source: str | None,
    output: Path | None,
    histories: str | None,
    store: str | None,
    new_store: bool,
    keep_impressions: float | None,
    forget: tuple[str, ...],
    items_file: str | None,
    users_file: str | None,
    seed: int,
    threads: int | None,
    cluster: Cluster,
    reading: dict[str, Any],
) -> None:
    """Add events or items to a model, or forget users.

    NEW_RATINGS holds ratings or events, and may have new users and items. If a user rated an item
    twice, the later rating counts. With --store, the model also learns what is new in a server's
    live store.

    The output may be MODEL itself. A running server then switches to it.
    """
    if output is None and store is None:
        raise click.UsageError("Missing option '-o' / '--output'.")
    if new_store and store is None:
        raise click.UsageError("--new-store needs --store, to say where.")
    if keep_impressions and store is None:
        raise click.UsageError("--keep-impressions needs --store.")
    if cluster.address is not None and (histories is None or store is not None):
        raise click.UsageError("--cluster needs --histories here, and does not go with --store.")
    output = output or model_file
    if histories is not None:
        options.refuse_within(histories, output)
    options.refuse_overwriting(output, source, items_file, users_file, store)
    options.refuse_unwritable(output)

    from lreap import load
    from lreap.data.catalogue import NO_CATALOGUE
    from lreap.recommender.recommender import Recommender, in_memory, parts_of
    from lreap.storage import locked

    # Held from the load to the save, or two updates of one file would lose one of them.
    with locked(output):
        old = load(model_file, histories)
        parts_of(old).require_users()
        if (apart := parts_of(old).apart) and apart.folder:
            from lreap.recommender.siblings import tidy

            # A killed update may have left files, and among them those of a forgotten user.
            tidy(apart.folder, apart.manifest, model_file)
        reading["implicit"] |= parts_of(old).log.implicit
        ratings = None if source is None else read(source, reading)
        items, data = None, parts_of(old).log
        if items_file:
            items = read_items(items_file, reading, data.items, data.catalogue or NO_CATALOGUE)
        table = parts_of(old).attributes
        users = read_user_table(users_file, reading, data.users, table.table if table else None)
        start = time.monotonic()
        with cluster.client(threads, spills=True) as client, progress_bar() as progress:
            run: dict[str, Any] = {"seed": seed, "threads": threads, "progress": progress}
            if store is None:
                new = old.update(
                    ratings, forget=forget, items=items, users=users, client=client, **run
                )
            else:
                from lreap.server.live.folding import updated_from_store

                written = model_file.stat().st_mtime

                def fold(whole: Recommender) -> Recommender:
                    new = whole if users is None else whole.update(users=users, **run)
                    new = updated_from_store(
                        new,
                        store,
                        ratings,
                        items,
                        forget,
                        written,
                        new_store,
                        keep_impressions,
                        **run,
                    )
                    return without_forgotten(new, store, whole, seed, threads)

                new = in_memory(old, fold)
        if new is old and output.resolve() == model_file.resolve():
            log.info("%s has all of the store's changes already.", model_file)
            return
        new.save(output)
    log.info(
        f"Updated in {time.monotonic() - start:.1f} s, from {len(old.users):,} users and "
        f"{len(old.items):,} items to {len(new.users):,} and {len(new.items):,}. Wrote %s.",
        output,
    )
