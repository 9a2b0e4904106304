"""`lreap export`."""

from pathlib import Path

import click

from lreap.cli import options
from lreap.cli.output import output_options, write_table
from lreap.cli.serve import store_option


@click.command("export")
@store_option
@output_options
def command(store: str | None, output: Path | None, raw: bool) -> None:
    """Write a live store's events as a table.

    `fit --implicit` reads it. Erased events are not in it. An event that answered a list has that
    list's variant and model, and its place there.
    """
    if store is None:
        raise click.UsageError("Missing option '--store'.")
    options.refuse_overwriting(output, store)

    from lreap.server.live.exporting import exported
    from lreap.server.live.store import Store

    write_table(exported(Store(store, create=False)), output, raw)
