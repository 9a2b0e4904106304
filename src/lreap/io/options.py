"""The choices that a caller can make about how a source is read."""

import math
import os
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lreap.data.origin import quoted
from lreap.data.scale import Scale
from lreap.errors import LreapError
from lreap.io.files import is_database

_SEPARATOR_WORDS = {
    "\\t": "\t",
    "tab": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


@dataclass(frozen=True)
class Options:
    """The keywords of `read_ratings`, checked."""

    sep: str | None = None
    encoding: str | None = None
    columns: tuple[str, ...] | None = None
    scale: Scale | None = None
    skip_bad_rows: bool = False
    wide: bool = False
    missing: str | None = None
    labelled: bool = False
    implicit: bool = False
    table: str | None = None
    query: str | None = None
    # Whether a table with no user column is one person's.
    one_person: bool = False
    # Items known from elsewhere, which give away the column that holds items.
    item_ids: Container[str] = ()

    @classmethod
    def checked(cls, **given: Any) -> "Options":
        """From the keywords as a caller gives them."""
        parsers: dict[str, Callable[[Any], object]] = {
            "sep": _separator,
            "columns": _columns,
            "scale": _scale,
            "missing": _missing,
        }
        for name in parsers.keys() & given.keys():
            given[name] = None if given[name] is None else parsers[name](given[name])
        options = cls(**given)
        has_missing = options.missing is not None and not options.implicit
        if not options.wide and (has_missing or options.labelled):
            raise LreapError(
                "--missing and --labelled describe a grid. Pass --wide too, or drop them."
            )
        if options.wide and options.columns is not None:
            raise LreapError(
                "A grid has a column for each item, so drop either --columns or --wide."
            )
        if options.table is not None and options.query is not None:
            raise LreapError("Choose what to read with a table or with a query, not both.")
        return options

    def reads_sql(self, source: object) -> bool:
        if is_database(source) or self.query is not None:
            return True
        if self.table is not None:
            name = source if isinstance(source, str | os.PathLike) else "This"
            raise LreapError(
                f"{name} is not a SQLite file or a database's URL, and so has no table to choose. "
                "Check the path, or leave out --table."
            )
        return False


def _missing(missing: str | float) -> str:
    return str(missing).strip()


def _separator(sep: str) -> str:
    sep = _SEPARATOR_WORDS.get(sep.lower(), sep)
    if sep != "::" and (len(sep) != 1 or sep in '"\r\n\0'):
        raise LreapError(
            f"--sep {quoted(sep)} is not a separator. Give one character, '::', 'tab' or 'space'."
        )
    return sep


def _columns(columns: str | Sequence[str | int] | Mapping[str, str | int]) -> tuple[str, ...]:
    if isinstance(columns, Mapping):
        return tuple(f"{role}={name}" for role, name in columns.items())
    parts = columns.split(",") if isinstance(columns, str) else columns
    return tuple(str(part).strip() for part in parts)


def _scale(scale: str | Sequence[float]) -> Scale:
    try:
        low, high = map(float, scale.split(",") if isinstance(scale, str) else scale)
    except (TypeError, ValueError):
        low = high = math.nan
    if not (low < high and math.isfinite(high - low)):
        raise LreapError(
            f"--scale {quoted(scale)} is not a scale. Give the lowest rating and then the "
            "highest, as in --scale 1,5."
        )
    return Scale(low, high)
