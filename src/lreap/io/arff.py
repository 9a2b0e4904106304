"""The sparse ARFF of the PREA toolkit: a row for each user, and attributes for each item."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import arff
import pandas as pd

from lreap.errors import LreapError
from lreap.io.columns.roles import RATINGS
from lreap.io.entries import Entries
from lreap.io.files import File, text_blocks
from lreap.io.formats import scan_table
from lreap.io.options import Options

# As in 'Rate for Dinosaur Planet[1]'. Only the title is always there.
_ATTRIBUTE = re.compile(r"(?:(Rate|Date) for )?(.*?)(?:\[(\d+)\])?", re.DOTALL)


def scan_arff(file: File, options: Options) -> Entries:
    with _decoded(file, options.encoding) as content:
        rated, dated = _attributes(content)
        date_at = {item: at for at, (item, _) in dated.items()}
        rows = [
            # A sparse row leaves out what is zero, and so the id of user 0.
            (cells.get(0, 0), rated[at][0], value, cells.get(date_at.get(rated[at][0])))
            for cells in content["data"]
            for at, value in cells.items()
            if at in rated and value is not None
        ]
    frame = pd.DataFrame(rows, columns=list(RATINGS.all))
    if frame["time"].isna().any():
        del frame["time"]
    entries = scan_table(frame, RATINGS, replace(options, columns=None), str(file))
    used = {"user": "first attribute", "item": "attribute", "rating": "value", "time": "its date"}
    columns = {role: used[role] for role in entries.origin.columns}
    return replace(entries, origin=replace(entries.origin, form="PREA's ARFF", columns=columns))


def arff_titles(file: File, encoding: str | None) -> dict[str, str]:
    with _decoded(file, encoding) as content:
        return dict(_attributes(content)[0].values())


@contextmanager
def _decoded(file: File, encoding: str | None) -> Iterator[dict[str, Any]]:
    """The rows are parsed as they are used, so the block is where their faults come up."""
    lines = (line for block in text_blocks(file, encoding) for line in block.split("\n")[:-1])
    try:
        yield arff.load(lines, return_type=arff.LOD_GEN)
    except arff.ArffException as error:
        raise LreapError(
            f"{file} is not PREA's sparse ARFF ({type(error).__name__}). Each row must be one "
            "user, as in {0 7, 30 4, 157 3}; save other tables as CSV."
        ) from error


def _attributes(
    content: dict[str, Any],
) -> tuple[dict[int, tuple[str, str]], dict[int, tuple[str, str]]]:
    """The item and title at each position: for the ratings, and for the dates."""
    rated, dated = {}, {}
    for at, (name, kind) in enumerate(content["attributes"][1:], 1):
        match = _ATTRIBUTE.fullmatch(name)
        assert match, "every part of the pattern is optional"
        role, title, item = match.groups()
        if role == "Date":
            dated[at] = (item or str(at), title)
        elif kind != "STRING":
            rated[at] = (item or str(at), title.replace("`", "'"))
    return rated, dated
