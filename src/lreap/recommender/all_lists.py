"""Everybody's lists, in pieces that any machine can make."""

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array
from lreap.errors import LreapError
from lreap.ranking.query import Controls
from lreap.recommender.fitted import Fitted
from lreap.recommender.requests import people_at
from lreap.recommender.tables import list_table
from lreap.redaction import without_secrets
from lreap.storage import PathLike
from lreap.training.trainer import Progress

Result = TypeVar("Result")

# About how many rows a frame has.
_FRAME_ROWS = 100_000
_LISTS_FILE = re.compile(r"lists-\d{5}\.parquet")


def all_frames(fitted: Fitted, controls: Controls, client: Any) -> Iterator[pd.DataFrame]:
    frames = _mapped(partial(_frame, fitted, controls), _pieces(fitted, controls), client)
    return (frame for frame in frames if frame is not None)


def _mapped(job: Callable[[Any], Result], pieces: Sequence[Any], client: Any) -> Iterator[Result]:
    if client is None:
        return map(job, pieces)
    from lreap.cluster.mapping import map_on

    return map_on(client, job, pieces)


def _pieces(fitted: Fitted, controls: Controls) -> list[range]:
    """Ranges of users, or of a folder's parts. An empty one is the users with attributes alone."""
    if fitted.apart:
        fitted.require_users()
        return [*(range(at, at + 1) for at in range(len(fitted.apart.manifest.parts))), range(0)]
    users = range(len(fitted.all_users))
    size = max(_FRAME_ROWS // controls.n, 1)
    return [users[first : first + size] for first in users[::size]]


def _frame(fitted: Fitted, controls: Controls, piece: range) -> pd.DataFrame | None:
    if not fitted.apart:
        places = np.array(piece)
        return _lists(fitted, controls, fitted.all_users.names[places], places)
    if piece:
        log = fitted.stored_histories.of_parts(piece)
        own = replace(fitted, log=log, apart=None)
        return _lists(own, controls, log.users.names, np.arange(len(log.users)))
    if not fitted.attributes:
        return None
    names = fitted.attributes.table.items.names
    names = names[fitted.log.users.positions(names) == UNKNOWN]
    return _lists(fitted, controls, names, np.full(len(names), UNKNOWN))


def _lists(fitted: Fitted, controls: Controls, names: Array, places: Array) -> pd.DataFrame | None:
    if not len(names):
        return None
    return list_table(fitted, people_at(fitted, names, places.astype(np.int32)), controls, False)


def write_all(
    fitted: Fitted, controls: Controls, location: PathLike, client: Any, progress: Progress | None
) -> int:
    """Write a folder of Parquet files, each where its lists are made. Returns the rows written."""
    from lreap.io.histories.folder import file_system

    system, path = file_system(location)
    path = path.rstrip("/")
    name = without_secrets(location)
    old = [each.rpartition("/")[2] for each in system.find(path)]
    if not all(map(_LISTS_FILE.fullmatch, old)):
        raise LreapError(f"{name} is there already, and is not a folder of lists. Name another.")
    pieces = list(enumerate(_pieces(fitted, controls)))
    draft = f"{path.rpartition('/')[0]}/.lreap-{secrets.token_hex(6)}"
    rows = 0
    try:
        system.makedirs(draft)
        job = partial(_write, fitted, controls, system, draft)
        for done, written in enumerate(_mapped(job, pieces, client), 1):
            rows += written
            if progress:
                progress("Writing lists", done, len(pieces))
        system.invalidate_cache()
        if system.exists(path):
            system.rm(path, recursive=True)
        system.mv(draft, path, recursive=True)
    except OSError as error:
        raise LreapError(
            f"Cannot write {name}: {error.strerror or error}. Check that every machine can write "
            "there."
        ) from error
    finally:
        if system.exists(draft):
            system.rm(draft, recursive=True)
    return rows


def _write(
    fitted: Fitted, controls: Controls, system: Any, folder: str, numbered: tuple[int, range]
) -> int:
    number, piece = numbered
    frame = _frame(fitted, controls, piece)
    if frame is None:
        return 0
    # Or a column of gaps alone would have no type, and differ from the other files'.
    texts = {name: "string" for name, column in frame.items() if column.dtype.kind == "O"}
    with system.open(f"{folder}/lists-{number:05}.parquet", "wb") as file:
        frame.astype(texts).to_parquet(file, index=False)
    return len(frame)
