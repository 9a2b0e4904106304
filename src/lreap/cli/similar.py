"""`lreap similar`."""

import logging
from pathlib import Path

import click

from lreap.cli import options
from lreap.cli.output import output_options, write_table

log = logging.getLogger(__name__)


@click.command("similar")
@options.model_argument
@click.option("--item", required=True, metavar="ID", help="The item to compare others with.")
@options.count_option(10, "How many items to list.")
@options.where_option
@output_options
def command(
    model_file: Path, item: str, n: int, where: tuple[str, ...], output: Path | None, raw: bool
) -> None:
    """List the items that are most like a given one.

    The result has the columns rank, item and score, which runs from -1 to 1.
    """
    from lreap import load

    options.refuse_overwriting(output, model_file)
    model = load(model_file)
    table = model.similar(item, n, where=where)
    log.info("Items like %s:", model.titles.get(item, item))
    write_table([table], output, raw)
