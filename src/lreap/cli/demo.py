"""`lreap demo`."""

from __future__ import annotations

import shlex
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lreap.cli import options
from lreap.cli.progress import progress_bar
from lreap.errors import LreapError

if TYPE_CHECKING:
    import pandas as pd
    from rich.table import Table

    from lreap.recommender.recommender import Recommender

_TABLES = (
    *("ratings.csv", "titles.csv", "events.csv", "items.csv"),
    *("orders.csv", "products.csv", "households.csv"),
)
_HOUSEHOLD = "h1"
_USER = "amber-otter"
_NEWCOMER = {
    "Signal from Europa (sci-fi)": 5,
    "Exiles of Titan (sci-fi)": 5,
    "Orbiting Vega (sci-fi)": 4,
    "A Summer in Capri (romance)": 1,
}
_ROWS = 8
_RULES = ("genre!=horror", "price<=8", "in_stock=yes")


@click.command("demo")
@click.option(
    "-o",
    "--output",
    "folder",
    type=options.FOLDER,
    metavar="FOLDER",
    help="Keep the data and the model here, to try other commands on.",
)
@click.option("--shop", is_flag=True, help="Fit a grocer's orders, in place of the films.")
@click.option("--serve", is_flag=True, help="Then serve the model, and open its page.")
@options.port_option
@options.threads_option
def command(folder: Path | None, shop: bool, serve: bool, port: int, threads: int | None) -> None:
    """Fit a model to built-in data, and show its lists. It needs no network."""
    name = "grocer.lreap" if shop else "films.lreap"
    if folder:
        _prepare(folder, name)
    if serve:
        # A missing extra, or a port in use, should be said before the fit.
        from lreap.server import running

        address = running.claim(running.LOOPBACK, port)

    model = _grocer(threads) if shop else _films(threads)
    if folder:
        _keep_tables(folder)
        model.save(folder / name)
        saved = shlex.quote(str(folder / name))
        click.echo(f"Wrote {', '.join(_TABLES)} and {name}.")
        click.echo(f"Next: lreap recommend {saved} --user {_HOUSEHOLD if shop else _USER}")
    elif shop and not serve:
        click.echo("Next, try it in a browser: lreap demo --shop --serve")
    elif not serve:
        click.echo("Next, try it in a browser: lreap demo --serve")
        click.echo("See a grocer's lists:      lreap demo --shop")
        click.echo("Or fit your own ratings:   lreap fit ratings.csv -o films.lreap")
        click.echo("Or clicks and purchases:   lreap fit events.csv --implicit -o shop.lreap")
    if serve:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(folder or scratch, name)
            model.save(path)
            running.serve(path, address, on_ready=click.launch if sys.stdout.isatty() else None)


def _films(threads: int | None) -> Recommender:
    from lreap.data.synthetic_shop import demo_shop

    events, items = demo_shop()
    kinds = events["event"].value_counts()
    click.echo(
        f"This data is synthetic: {kinds['rating']:,} ratings, {kinds['view']:,} views and "
        f"{kinds['purchase']:,} purchases by {events['user'].nunique():,} made-up users,\nand a "
        f"catalogue of {len(items):,} made-up films. Each user loves one genre, and dislikes one."
    )
    model = _fitted(events, items=items, threads=threads)
    _show_lists(model)
    _show_shop(model)
    return model


def _grocer(threads: int | None) -> Recommender:
    from lreap.data.synthetic_grocer import demo_grocer

    orders, products, households = demo_grocer()
    click.echo(
        f"This data is synthetic: {orders['order_id'].nunique():,} orders at a made-up grocer, "
        f"which has {len(households):,} households and {len(products):,} products."
    )
    model = _fitted(orders, items=products, users=households, threads=threads)
    known = partial(model.recommend, _HOUSEHOLD, 4)
    lists = {
        f"Buy again, for the household {_HOUSEHOLD}": known(repeats="only"),
        f"New for {_HOUSEHOLD}": known(repeats="never"),
        "The same, with new coffee pinned second, Meadow boosted and one of each department": known(
            repeats="never", pin="evergreen-coffee@2", boost="brand=Meadow:5", cap="department=1"
        ),
        "Goes with a cart of Hilltop pasta": model.recommend(n=4, cart="hilltop-pasta"),
        "For a new household in the south, with a cat": model.recommend(
            n=4, attributes={"region": "south", "cat": "yes"}
        ),
    }
    for heading, listed in lists.items():
        click.echo(f"\n{heading}:\n  {', '.join(listed['title'])}")
    buyers = model.audience("evergreen-cat-food", 8)["user"]
    click.echo("\nThe likeliest buyers of Evergreen cat food, which nobody has bought yet:")
    click.echo(f"  {', '.join(buyers)}\n")
    return model


def _fitted(events: pd.DataFrame, **given: Any) -> Recommender:
    from lreap.recommender.estimators import LREAP

    start = time.monotonic()
    with progress_bar() as progress:
        model = LREAP().fit(events, implicit=True, progress=progress, **given)
    click.echo(f"Fitted LREAP in {time.monotonic() - start:.1f} s.")
    return model


def _prepare(folder: Path, model_name: str) -> None:
    for name in (*_TABLES, model_name):
        if (folder / name).exists():
            raise LreapError(f"{folder / name} exists already. Name an empty or new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    options.refuse_unwritable(folder / model_name)


def _keep_tables(folder: Path) -> None:
    from lreap.cli.output import write_table
    from lreap.data.synthetic import demo_ratings
    from lreap.data.synthetic_grocer import demo_grocer
    from lreap.data.synthetic_shop import demo_shop

    events, items = demo_shop()
    ratings = demo_ratings()[0].to_frame().astype({"rating": int, "time": int})
    titles = items.loc[items["item"].isin(ratings["item"]), ["item", "title"]]
    for table, name in zip((ratings, titles, events, items, *demo_grocer()), _TABLES, strict=True):
        write_table([table], folder / name, True)


def _show_lists(model: Recommender) -> None:
    from rich.console import Console

    console = Console(markup=False, highlight=False)
    rated = model.ratings_of(_USER).dropna(subset="rating")
    extremes = rated.iloc[[*range(_ROWS - 3), -3, -2, -1]]
    shown = dict(zip(extremes["title"], extremes["rating"], strict=True))
    id_of = {title: item for item, title in model.titles.items()}
    newcomer = {id_of[title]: rating for title, rating in _NEWCOMER.items()}
    own, stranger = (
        model.recommend(_USER, _ROWS, reasons=True),
        model.recommend_for(newcomer, 4, reasons=True),
    )
    people: list[tuple[str, dict[str, Any], pd.DataFrame]] = [
        (f"{_USER}: best and worst of {len(rated)}", shown, own),
        ("Someone new, with no training", _NEWCOMER, stranger),
    ]
    for heading, given, listed in people:
        console.print()
        console.print(_side_by_side(heading, given, list(listed["title"])))
        console.print(f"Why the first: {listed['reason'][0]}.", style="dim")
    console.print()


def _show_shop(model: Recommender) -> None:
    listed = model.recommend(_USER, 4, where=_RULES, explore=0.25, reasons=True)
    click.echo(f"For {_USER}, where {', '.join(_RULES)}, with a quarter for new films:")
    for title, reason, new in listed[["title", "reason", "explored"]].to_numpy():
        click.echo(f"  {title:<40} {'New: nobody has tried it yet' if new else reason}")
    trending = model.recommend("a visitor", 3, unknown="fallback")["title"]
    click.echo("\nTrending, for a visitor with no history:\n  " + "\n  ".join(trending) + "\n")


def _side_by_side(heading: str, ratings: dict[str, Any], listed: list[str]) -> Table:
    from rich import box
    from rich.table import Table

    table = Table(
        heading,
        "Stars",
        "Recommended",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
    )
    table.columns[1].style = "yellow"
    for (title, rating), recommended in zip(ratings.items(), listed, strict=True):
        table.add_row(title, "*" * int(rating), recommended)
    return table
