"""`lreap update`."""

import logging
import time
from pathlib import Path
from typing import Any

import click

from lreap.cli import options
from lreap.cli.progress import progress_bar
from lreap.cli.reading import items_option, read, read_items, reading_options

log = logging.getLogger(__name__)


@click.command("update", cls=options.CommandWithIds)
@options.model_argument
@click.argument("source", metavar="[NEW_RATINGS]", required=False)
@options.model_output_option
@options.ids_option("--forget", help="Remove these users and their ratings.")
@items_option("Rows to add to the catalogue, or to change in it. Given alone, it needs no refit.")
@options.seed_option
@options.threads_option
@reading_options
def command(
    model_file: Path,
    source: str | None,
    output: Path,
    forget: tuple[str, ...],
    items_file: str | None,
    seed: int,
    threads: int | None,
    reading: dict[str, Any],
) -> None:
    """Take in new ratings or items, or forget users, without a full fit.

    NEW_RATINGS may hold new users and items, and of two ratings of a pair the later
    counts. The output may be MODEL itself, which a running server then switches to.
    """
    options.refuse_overwriting(output, source, items_file)
    options.refuse_unwritable(output)

    from lreap.data.catalogue import NO_CATALOGUE
    from lreap.recommender.estimators import load
    from lreap.recommender.recommender import parts_of
    from lreap.storage import locked

    # Held from the load to the save, or two updates of one file would lose one of them.
    with locked(output):
        old = load(model_file)
        reading["implicit"] |= parts_of(old).ratings.events is not None
        ratings = None if source is None else read(source, reading)
        items, data = None, parts_of(old).ratings
        if items_file:
            items = read_items(items_file, reading, data.items, data.catalogue or NO_CATALOGUE)
        start = time.monotonic()
        with progress_bar() as progress:
            new = old.update(
                ratings, forget=forget, items=items, seed=seed, threads=threads, progress=progress
            )
        new.save(output)
    log.info(
        f"Updated in {time.monotonic() - start:.1f} s, from {len(old.users):,} users and "
        f"{len(old.items):,} items to {len(new.users):,} and {len(new.items):,}. Wrote %s.",
        output,
    )
