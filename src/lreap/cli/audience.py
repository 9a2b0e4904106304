"""`lreap audience`."""

from pathlib import Path

import click

from lreap.cli import options
from lreap.cli.histories import histories_option
from lreap.cli.output import output_options, write_table


@click.command("audience", cls=options.CommandWithIds)
@options.model_argument
@histories_option()
@options.ids_option("--item", "items", help="Find users for each of these items.")
@options.count_option(100, "How many users to list for each item.")
@click.option(
    "--repeats",
    type=click.Choice(["auto", "never", "only"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="What to do with users who have had the item. auto lists those who are likely to take it "
    "again, never lists none, and only lists nobody else.",
)
@output_options
def command(
    model_file: Path,
    histories: str | None,
    items: tuple[str, ...],
    n: int,
    repeats: str,
    output: Path | None,
    raw: bool,
) -> None:
    """List the users most likely to take an item soon.

    The result has the columns item, rank, user and score. It is streamed, an item at a time.
    """
    if not items:
        raise click.UsageError("Say which items to find users for, with --item.")
    options.refuse_overwriting(output, model_file)
    if output:
        options.refuse_unwritable(output)

    from lreap import load
    from lreap.recommender.audiences import audience_frames
    from lreap.recommender.recommender import parts_of

    write_table(
        audience_frames(parts_of(load(model_file, histories)), items, n, repeats), output, raw
    )
