"""The `--histories` flag."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

from lreap.cli.options import Function
from lreap.cli.reading import note_origin, sql_flags

if TYPE_CHECKING:
    from distributed import Client

    from lreap.data.log import EventLog
    from lreap.io.histories.folder import Folder
    from lreap.training.trainer import Progress

log = logging.getLogger(__name__)


def histories_option(
    help: str = "The folder of users' events, if the model was fitted with --histories.",
    multiple: bool = False,
) -> Callable[[Function], Function]:
    # Eager, since what -o may name depends on it.
    return click.option(
        "--histories", metavar="FOLDER", help=help, multiple=multiple, is_eager=True
    )


def read_on(
    client: Client, source: str, folder: Folder, reading: Mapping[str, Any], progress: Progress
) -> EventLog:
    """Like `read`, by a cluster's workers and into a folder. It returns the log's outline."""
    from lreap.io.histories.lookup import StoredUsers
    from lreap.recommender.spread import read_into

    outline = read_into(
        client, source, folder, progress, **{**reading, **sql_flags(source, reading)}
    )
    assert isinstance(outline.users, StoredUsers)
    amount = (
        f"{outline.users.manifest.total('events'):,} {'events' if outline.implicit else 'ratings'}"
    )
    note_origin(outline, amount)
    return outline
