"""`lreap explain`."""

import logging
from pathlib import Path
from typing import Any

import click

from lreap.cli import options
from lreap.cli.histories import histories_option
from lreap.cli.output import output_options, write_table

log = logging.getLogger(__name__)


@click.command("explain")
@options.model_argument
@histories_option()
@click.option("--user", required=True, metavar="ID", help="The user whose score to explain.")
@click.option("--item", required=True, metavar="ID", help="The item that was scored.")
@options.count_option(5, "How many of the user's items to list.")
@options.love_option
@options.horizon_option
@output_options
def command(
    model_file: Path,
    histories: str | None,
    user: str,
    item: str,
    n: int,
    output: Path | None,
    raw: bool,
    **asked: Any,
) -> None:
    """Show what in a user's history moves an item's score.

    The result has the columns item, rating and effect. The effect is how far the score would fall
    without that item. The rating is empty for an event that has none. This reveals the user's
    history.

    For LREAP on ratings, the score is that of predict. With --love or --horizon, it is that of a
    list.
    """
    from lreap import load

    options.refuse_overwriting(output, model_file)
    model = load(model_file, histories)
    table = model.explain(user, item, n, **asked)
    log.info("What moves %s most for user %s:", model.titles.get(item, item), user)
    write_table([table], output, raw)
