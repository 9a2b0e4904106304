"""`lreap serve`."""

import math
import re
from pathlib import Path

import click

from lreap.cli import options
from lreap.cli.histories import histories_option
from lreap.limits import MAX_WORKERS

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}

store_option = click.option(
    "--store",
    envvar="LREAP_STORE",
    metavar="PATH_OR_URL",
    help="The live store: a SQLite file, or postgresql://... By default LREAP_STORE, if set.",
)


def _seconds(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?([smhd])", text.strip().lower())
    if not (found and float(found[1])):
        raise click.BadParameter("Give a number and a unit, such as 30s, 10m, 1h or 1d.")
    return float(found[1]) * _UNIT_SECONDS[found[2]]


keep_impressions_option = click.option(
    "--keep-impressions",
    callback=_seconds,
    metavar="TIME",
    help="At each update, drop older impressions from the store and the model: 90d.",
)


@click.command("serve")
@options.model_argument
@histories_option(
    "The folder of users' events, if the model was fitted with --histories. Repeat it for a "
    "challenger's folder.",
    multiple=True,
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="HOST",
    help="The address to listen on.",
)
@options.port_option
@click.option(
    "--workers",
    type=click.IntRange(1, MAX_WORKERS),
    default=1,
    show_default=True,
    metavar="W",
    help="Processes to answer with. Each uses one core, and holds its own copy of the model.",
)
@click.option(
    "--allow-anonymous",
    is_flag=True,
    help="With no API key, answer other machines too. They can then read and change all data.",
)
@store_option
@click.option(
    "--update-every",
    callback=_seconds,
    metavar="TIME",
    help="Update MODEL from the store this often, in the background: 30s, 10m, 1h, 1d.",
)
@keep_impressions_option
@click.option(
    "--challenger", type=options.FILE, metavar="FILE", help="A second model, for an A/B test."
)
@click.option(
    "--share",
    type=click.FloatRange(0, 1),
    metavar="X",
    help="The share of the users who get the challenger, such as 0.1.",
)
def command(
    model_file: Path,
    histories: tuple[str, ...],
    host: str,
    port: int,
    workers: int,
    allow_anonymous: bool,
    store: str | None,
    update_every: float | None,
    keep_impressions: float | None,
    challenger: Path | None,
    share: float | None,
) -> None:
    """Serve a model over HTTP, with a page to try it on.

    When MODEL is replaced, the server switches to the new one. If LREAP_API_KEY is set, requests
    must carry that key. LREAP_LIST_KEY is a second key, for lists and POST /feedback only. With
    --store, it also takes feedback, which counts at once. The API is described at /docs.
    Needs the serve extra.
    """
    if update_every and not store:
        raise click.UsageError("--update-every folds a store into the model, so give --store too.")
    if keep_impressions and not update_every:
        raise click.UsageError("--keep-impressions acts at each update, so give --update-every.")
    if (challenger is None) != (share is None) or math.isnan(share or 0):
        raise click.UsageError("Give both --challenger FILE and --share X, such as --share 0.1.")
    if update_every:
        for path in filter(None, [model_file, challenger]):
            options.refuse_unwritable(path)

    from lreap.server import running

    address = running.claim(host, port, allow_anonymous)
    running.serve(
        model_file,
        address,
        workers,
        store=store,
        update_seconds=update_every,
        impression_seconds=keep_impressions,
        challenger=challenger,
        share=share or 0,
        folders=histories,
    )
