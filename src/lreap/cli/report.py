"""`lreap report`."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lreap.cli import options
from lreap.cli.output import printable
from lreap.cli.serve import store_option

if TYPE_CHECKING:
    from lreap.server.experiments.results import Results


def _moment(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("Give a time such as 2026-03-01 or 2026-03-01T14:00.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


@click.command("report")
@store_option
@click.option(
    "-o", "--output", type=options.FILE, metavar="FILE.html", help="Also write a page with plots."
)
@click.option("--json", "as_json", is_flag=True, help="Print all figures as JSON.")
@click.option(
    "--goal",
    default="click",
    show_default=True,
    metavar="KIND",
    help="The kind of event that decides a test, counted for each impression.",
)
@click.option(
    "--since",
    callback=_moment,
    metavar="TIME",
    help="Count lists from this time, in UTC. By default, from the start of the latest test.",
)
@click.option("--until", callback=_moment, metavar="TIME", help="Count lists before this time.")
def command(
    store: str | None,
    output: Path | None,
    as_json: bool,
    goal: str,
    since: float | None,
    until: float | None,
) -> None:
    """Count clicks and purchases, and judge an A/B test.

    It counts the store's events that brought back a list's request token. You may look as often
    as you like: the intervals allow for that.
    """
    if store is None:
        raise click.UsageError("Missing option '--store'.")
    if since is not None and until is not None and since >= until:
        raise click.UsageError("--since must be before --until.")
    if output:
        if output.suffix.lower() != ".html":
            raise click.UsageError("End the name of -o in .html. For the figures, use --json.")
        options.refuse_overwriting(output, store)
        options.refuse_unwritable(output)

    from lreap.server.experiments.reading import read_traffic
    from lreap.server.experiments.results import results_of
    from lreap.server.live.store import Store

    results = results_of(read_traffic(Store(store, create=False).database), goal, since, until)
    if output:
        from lreap.server.experiments.page import page_of
        from lreap.storage import replacing

        with replacing(output) as draft:
            draft.write_text(page_of(results), "utf-8")
    if as_json:
        click.echo(json.dumps(results.to_dict(), indent=2))
    else:
        _show(results)


def _show(results: "Results") -> None:
    from lreap.server.experiments import wording

    click.secho(printable(wording.verdict(results)), bold=True)
    for warning in wording.warnings(results):
        click.echo(f"Warning: {warning}")
    for header, rows in (wording.summary(results), wording.lifts(results)):
        if rows and results.span:
            first, *others = (max(map(len, cells)) for cells in zip(header, *rows, strict=True))
            click.echo()
            for name, *cells in (header, *rows):
                click.echo("  ".join([name.ljust(first), *map(str.rjust, cells, others)]))
    if results.span:
        click.echo("\n".join(["", *wording.scope(results), *wording.DEFINITIONS[1::2]]))
