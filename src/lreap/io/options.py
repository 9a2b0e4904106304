"""The choices that a caller can make about how a source is read."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from lreap.data.origin import quoted
from lreap.data.scale import Scale
from lreap.errors import LreapError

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
    missing: str | None = None
    labelled: bool = False
    implicit: bool = False
    # Items known from the ratings, by which a row of a catalogue shows that it is no header.
    item_ids: Container[str] = ()


def parse_separator(sep: str | None) -> str | None:
    if sep is None:
        return None
    sep = _SEPARATOR_WORDS.get(sep.lower(), sep)
    if sep != "::" and (len(sep) != 1 or sep in '"\r\n\0'):
        raise LreapError(
            f"--sep {quoted(sep)} is not a separator. Give one character, '::', 'tab' or 'space'."
        )
    return sep


def parse_columns(columns: str | Sequence[str | int] | None) -> tuple[str, ...] | None:
    if columns is None:
        return None
    if isinstance(columns, Mapping):
        return tuple(f"{role}={name}" for role, name in columns.items())
    parts = columns.split(",") if isinstance(columns, str) else columns
    return tuple(str(part).strip() for part in parts)


def parse_scale(scale: str | Sequence[float] | None) -> Scale | None:
    if scale is None:
        return None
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
