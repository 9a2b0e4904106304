"""`lreap neighbourhoods`."""

from pathlib import Path

import click

from lreap.cli import options
from lreap.cli.histories import histories_option
from lreap.cli.output import output_options, write_table


@click.command("neighbourhoods")
@options.model_argument
@histories_option()
@click.option(
    "--user", metavar="ID", help="Add this user's weight in each, and put the nearest first."
)
@options.count_option(3, "How many items of each kind to list.")
@output_options
def command(
    model_file: Path,
    histories: str | None,
    user: str | None,
    n: int,
    output: Path | None,
    raw: bool,
) -> None:
    """Show each local model's typical and favourite items.

    LREAP has a local model for each neighbourhood of similar users and items. Typical items lie
    nearest its centre. Favourites are those that its users like most.

    The result has the columns neighbourhood, kind, rank and item. LREAP only.
    """
    from lreap import load

    options.refuse_overwriting(output, model_file)
    model = load(model_file, histories)
    table = model.neighbourhoods(n)
    if user is not None:
        table = model.neighbourhood_weights(user).merge(table)
        table = table.sort_values("weight", ascending=False, kind="stable")
    write_table([table], output, raw)
