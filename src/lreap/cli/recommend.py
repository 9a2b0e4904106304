"""`lreap recommend`."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from lreap.cli import options
from lreap.cli.clustering import Cluster, cluster_options
from lreap.cli.histories import histories_option
from lreap.cli.output import FolderOutput, SqlOutput, sql_output_options, write_table
from lreap.cli.progress import progress_bar
from lreap.cli.reading import read, reading_options
from lreap.errors import LreapError

if TYPE_CHECKING:
    import pandas as pd

    from lreap.recommender.recommender import Recommender

log = logging.getLogger(__name__)

# What narrows or reorders a list, and so has no place beside --candidates.
_NOT_FOR_CANDIDATES = (
    "allow",
    "allow_file",
    "block",
    "block_file",
    "min_ratings",
    "diversity",
    "where",
    "explore",
    "repeats",
    "boost",
    "pin",
    "cap",
)


@click.command("recommend", cls=options.CommandWithIds)
@options.model_argument
@histories_option()
@options.ids_option("--user", "users", help="Make lists for these users.")
@click.option("--all", "everyone", is_flag=True, help="Make a list for every user.")
@click.option(
    "--ratings", metavar="FILE", help="Make lists for new users, from their ratings or events."
)
@options.ids_option("--cart", help="List what goes with these items. It needs no --user.")
@click.option(
    "--cart-file",
    type=options.FILE,
    help="Make a list for each user in this table of carts, with the columns user and item.",
)
@click.option(
    "--attribute",
    "attributes",
    multiple=True,
    metavar="COLUMN=VALUE",
    help="An attribute of a new user, for a model fitted with --users. May be repeated.",
)
@options.count_option(10, "The length of each list.")
@options.love_option
@options.horizon_option
@click.option("--reasons", is_flag=True, help="Say why each item is listed.")
@options.ids_option("--allow", help="List only these items.")
@click.option("--allow-file", type=options.FILE, help="Like --allow, with one id on each line.")
@options.ids_option("--block", help="Never list these items.")
@click.option("--block-file", type=options.FILE, help="Like --block, with one id on each line.")
@click.option(
    "--repeats",
    type=click.Choice(["auto", "never", "only"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="What to do with items that the user has had. auto lists those that they are likely to "
    "take again, never lists none, and only lists nothing else.",
)
@click.option("--include-seen", is_flag=True, help="Also list any item that the user has had.")
@click.option(
    "--min-ratings",
    type=click.IntRange(min=0),
    default=0,
    metavar="COUNT",
    help="List only items that at least this many users have taken or rated.",
)
@click.option(
    "--diversity",
    type=options.SHARE,
    default=0.0,
    metavar="SHARE",
    help="From 0 to 1: how much to prefer items that are unlike those above them.",
)
@options.where_option
@click.option(
    "--boost",
    multiple=True,
    metavar="RULE:FACTOR",
    help="Multiply the chance of the items that pass a rule, as in brand=Acme:2. May be repeated.",
)
@click.option(
    "--pin",
    multiple=True,
    metavar="ID[@RANK]",
    help="Put an item at this rank, or else at the top. May be repeated.",
)
@click.option(
    "--cap",
    multiple=True,
    metavar="COLUMN=N",
    help="List at most N items with the same value in this column. May be repeated.",
)
@click.option(
    "--explore",
    type=options.SHARE,
    default=0.0,
    metavar="SHARE",
    help="Give this share of each list to items with no events yet, marked as explored.",
)
@options.ids_option("--candidates", help="Put exactly these items in order.")
@click.option(
    "--unknown",
    type=click.Choice(["error", "fallback"]),
    default="error",
    show_default=True,
    help="With fallback, an unknown user gets what is popular, marked in a fallback column.",
)
@sql_output_options
@cluster_options
@reading_options
def command(
    model_file: Path,
    histories: str | None,
    users: tuple[str, ...],
    everyone: bool,
    ratings: str | None,
    cart: tuple[str, ...],
    cart_file: Path | None,
    attributes: tuple[str, ...],
    allow: tuple[str, ...],
    allow_file: Path | None,
    block: tuple[str, ...],
    block_file: Path | None,
    candidates: tuple[str, ...],
    output: Path | SqlOutput | FolderOutput | None,
    raw: bool,
    cluster: Cluster,
    reading: dict[str, Any],
    **controls: Any,
) -> None:
    """List the best items for users or for a cart.

    The result has the columns user, rank, item and score. New users need no training.
    """
    has_cart = bool(cart or cart_file)
    ways = bool(users) + everyone + (ratings is not None)
    if ways > 1 or not (ways or has_cart or attributes):
        raise click.UsageError(
            "Say whose lists to make, with one of --user, --all and --ratings. With no user, give "
            "--cart or --attribute. For what is popular, give --user new --unknown fallback."
        )
    if bool(cart) + bool(cart_file) + everyone > 1:
        raise click.UsageError("Give only one of --cart, --cart-file and --all.")
    if attributes and everyone:
        raise click.UsageError("--attribute describes one person, so leave out --all.")
    if cluster.address is not None and not everyone:
        raise click.UsageError("--cluster goes with --all. Other lists are quicker without one.")
    if candidates and (clashes := list(filter(_was_given, _NOT_FOR_CANDIDATES))):
        flag = "--" + clashes[0].replace("_", "-")
        raise click.UsageError(f"--candidates ranks every item given, so leave out {flag}.")
    if isinstance(output, FolderOutput):
        if not (everyone and histories):
            raise click.UsageError("Only --all writes a folder. End -o in .csv, .tsv or .parquet.")
        options.refuse_within(histories, output.location)
    elif not isinstance(output, SqlOutput):
        options.refuse_overwriting(output, model_file, ratings, allow_file, block_file, cart_file)
        if histories:
            options.refuse_within(histories, output)
        if output:
            options.refuse_unwritable(output)
    elif ratings and output.is_table(ratings, reading["table"]):
        raise LreapError(f"The table {output.table} is both read and written. Name another.")

    from lreap import load
    from lreap.recommender.recommender import parts_of
    from lreap.recommender.requests import known_positions

    model = load(model_file, histories)
    if controls["horizon"] in ("next", "soon") and not parts_of(model).model.timed:
        log.warning(
            "--horizon changes nothing for this model. It needs a log with times, and the ranker."
        )
    if controls["explore"] and not parts_of(model).model.is_new.any():
        log.warning("--explore finds no new items. They come from a catalogue, given with --items.")
    controls["allow"] = _item_ids(model, allow, allow_file, reading["encoding"])
    controls["block"] = _item_ids(model, block, block_file, reading["encoding"])
    if candidates:
        # Unlike --allow, nothing may drop out unnoticed.
        known_positions(model.items, list(candidates), "item", "Leave it out of --candidates.")
        n = controls["n"] if _was_given("n") else len(candidates)
        controls.update(n=n, allow=candidates, include_seen=True)
    if has_cart:
        controls["cart"] = _carts(cart_file, reading["encoding"]) if cart_file else cart
    if attributes:
        controls["attributes"] = attributes
    if everyone:
        del controls["unknown"]
    if isinstance(output, FolderOutput):
        with cluster.client() as client, progress_bar() as progress:
            rows = model.save_lists(output.location, **controls, client=client, progress=progress)
        log.info("Wrote %s rows.", f"{rows:,}")
    elif everyone:
        with cluster.client() as client:
            write_table(model.recommend_all(**controls, client=client), output, raw)
    elif ratings is None:
        write_table([model.recommend(users or None, **controls)], output, raw)
    else:
        reading["implicit"] |= parts_of(model).log.implicit
        events = read(ratings, reading, for_items=model.items)
        write_table([model.recommend_for(events, **controls)], output, raw)


def _was_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT


def _carts(path: Path, encoding: str | None) -> pd.DataFrame:
    import pandas as pd

    from lreap.io.pairs import read_pairs

    users, items = read_pairs(path, encoding=encoding)
    return pd.DataFrame({"user": users, "item": items})


def _item_ids(
    model: Recommender, given: tuple[str, ...], path: Path | None, encoding: str | None
) -> list[str] | None:
    from lreap.io.id_lists import read_item_ids

    if path is None:
        return list(given) or None
    return [*given, *read_item_ids(path, encoding, model.items)]
