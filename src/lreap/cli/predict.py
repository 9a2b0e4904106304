"""`lreap predict`."""

import logging
from pathlib import Path
from typing import Any

import click

from lreap.cli import options
from lreap.cli.histories import histories_option
from lreap.cli.output import output_options, write_table

log = logging.getLogger(__name__)


@click.command("predict")
@options.model_argument
@histories_option()
@click.argument("pairs", metavar="PAIRS")
@click.option("--stars", is_flag=True, help="Give each score as an expected rating.")
@output_options
@click.option("--table", metavar="NAME", help="The table to read, if PAIRS is a database.")
@click.option("--query", metavar="SQL", help="A SELECT statement to read, in place of --table.")
@click.option("--sep", help="The separator between columns. By default, it is found.")
@click.option("--encoding", metavar="NAME", help="The file's encoding. By default, UTF-8.")
@click.option("--columns", metavar="USER,ITEM", help="The columns, by name or by position from 1.")
@click.option("--skip-bad-rows", is_flag=True, help="Leave bad rows out and count them.")
def command(
    model_file: Path,
    histories: str | None,
    pairs: str,
    stars: bool,
    output: Path | None,
    raw: bool,
    **reading: Any,
) -> None:
    """Score given pairs of a user and an item.

    PAIRS is a file with user and item columns. The result has the columns user, item, score and
    known, in the same order. A score says how much the user would like the item if they tried it.
    An unknown user or item is scored as one with no ratings, and known is then false.
    """
    options.refuse_overwriting(output, model_file, pairs)

    import pandas as pd

    from lreap import load
    from lreap.arrays import UNKNOWN
    from lreap.io.pairs import read_pairs

    model = load(model_file, histories)
    users, items = read_pairs(pairs, **reading)
    known = (model.users.positions(users) != UNKNOWN) & (model.items.positions(items) != UNKNOWN)
    if not known.all():
        log.warning("%d of the %d pairs have an unknown user or item.", (~known).sum(), len(known))
    scores = model.predict(users, items, stars=stars)
    table = pd.DataFrame({"user": users, "item": items, "score": scores, "known": known})
    if titles := model.titles:
        table["title"] = [titles.get(item, "") for item in items]
    write_table([table], output, raw)
