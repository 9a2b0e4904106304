"""`lreap demo`."""

from __future__ import annotations

import shlex
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lreap.cli import options
from lreap.cli.progress import progress_bar
from lreap.errors import LreapError

if TYPE_CHECKING:
    from rich.table import Table

    from lreap.data.dataset import Dataset
    from lreap.recommender.recommender import Recommender

_FILES = ("ratings.csv", "titles.csv", "films.lreap")
_USER = "amber-otter"
_NEWCOMER = {
    "Signal from Europa (sci-fi)": 5,
    "Exiles of Titan (sci-fi)": 5,
    "Orbiting Vega (sci-fi)": 4,
    "A Summer in Capri (romance)": 1,
}
_ROWS = 8


@click.command("demo")
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Keep the ratings, the titles and the model here, to try other commands on.",
)
@click.option("--serve", is_flag=True, help="Then serve the model, and open its page.")
@options.port_option
@options.threads_option
def command(folder: Path | None, serve: bool, port: int, threads: int | None) -> None:
    """Fit a model to built-in data, and show its lists. Needs no network."""
    if folder:
        _prepare(folder)
    if serve:
        # A missing extra, or a port in use, should be said before the fit.
        from lreap.server import running

        address = running.claim(running.LOOPBACK, port)

    from lreap.data.synthetic import demo_ratings
    from lreap.recommender.estimators import LREAP

    ratings, titles = demo_ratings()
    click.echo(
        f"This data is synthetic: {len(ratings):,} ratings by {len(ratings.users):,} made-up users "
        f"of {len(ratings.items):,} made-up films.\nEach user loves one genre and dislikes "
        "another. The model sees only ids and ratings, never a genre."
    )
    start = time.monotonic()
    with progress_bar() as progress:
        model = LREAP().fit(ratings, titles=titles, threads=threads, progress=progress)
    click.echo(f"Fitted LREAP in {time.monotonic() - start:.1f} s.")
    _show_lists(model)

    if folder:
        _keep(folder, ratings, model)
        saved = shlex.quote(str(folder / _FILES[2]))
        click.echo(f"Wrote {', '.join(_FILES)}. Next: lreap recommend {saved} --user {_USER}")
    elif not serve:
        click.echo("Next, try it in a browser: lreap demo --serve")
        click.echo("Or fit your own ratings:   lreap fit ratings.csv -o films.lreap")
    if serve:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(folder or scratch, _FILES[2])
            model.save(path)
            running.serve(path, address, on_ready=click.launch if sys.stdout.isatty() else None)


def _prepare(folder: Path) -> None:
    for name in _FILES:
        if (folder / name).exists():
            raise LreapError(f"{folder / name} exists already. Name an empty or new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    options.refuse_unwritable(folder / _FILES[0])


def _keep(folder: Path, ratings: Dataset, model: Recommender) -> None:
    import pandas as pd

    from lreap.cli.output import write_table

    titles = pd.DataFrame(list(model.titles.items()), columns=["item", "title"])
    write_table([ratings.to_frame().astype({"rating": int, "time": int})], folder / _FILES[0], True)
    write_table([titles], folder / _FILES[1], True)
    model.save(folder / _FILES[2])


def _show_lists(model: Recommender) -> None:
    from rich.console import Console

    console = Console(markup=False, highlight=False)
    rated = model.ratings_of(_USER)
    extremes = rated.iloc[[*range(_ROWS - 3), -3, -2, -1]]
    shown = dict(zip(extremes["title"], extremes["rating"], strict=True))
    id_of = {title: item for item, title in model.titles.items()}
    newcomer = {id_of[title]: rating for title, rating in _NEWCOMER.items()}
    people: list[tuple[str, dict[str, Any], Any, Any]] = [
        (f"{_USER}: best and worst of {len(rated)}", shown, _USER, model.recommend(_USER, _ROWS)),
        ("Someone new, with no training", _NEWCOMER, newcomer, model.recommend_for(newcomer, 4)),
    ]
    for heading, given, person, listed in people:
        console.print()
        console.print(_side_by_side(heading, given, list(listed["title"])))
        reason = model.explain(person, listed["item"][0], 1).iloc[0]
        console.print(
            f"Top reason for the first: {reason['title']}, rated {reason['rating']:g}.", style="dim"
        )
    console.print()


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
