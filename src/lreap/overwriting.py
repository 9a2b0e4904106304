"""The rule that a file or a table is replaced only by one of its own kind.

A kind is told by the content, and is named in words, as a message shows it.
"""

import re
import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path

from lreap.errors import LreapError

MODEL = "a model"
CHECKPOINT = "a checkpoint"
SETTINGS = "a model's settings"
RESULTS = "a table of results"
REPORT = "a report"

_HEAD_BYTES = 1 << 16
# The start of a header from `write_arrays`, which a file that is cut short still has.
_ARRAYS = re.compile(rb'.{8}\{"__metadata__":\{"lreap":.*?\\"kind\\": \\"([\w -]+)', re.DOTALL)
_REPORT_POLICY = b"content=\"default-src 'none'; img-src data:"
_LISTS = ("user", "rank", "item", "score")
_EXTRAS_OF_LISTS = ("title", "reason", "because", "explored", "fallback")
_EVENTS = ("user", "item", "time", "event", "rating", "session", "count", "value", "id")
# The first columns of each command's result.
_RESULT_STARTS = (
    _LISTS,
    ("user", "item", "score", "known"),
    ("rank", "item", "score"),
    ("item", "rank", "user", "score"),
    ("item", "rating", "effect"),
    ("neighbourhood", "kind", "rank", "item"),
    ("model", "split", "user", "history"),
    ("data", "given", "model"),
    ("data", "model", "setting", "value"),
    ("claim", "lreap"),
    # All of an export's, since its first ones are those of anybody's own log.
    (*_EVENTS, "variant", "model", "place"),
)
# In a table of `evaluate`, these stand beside the column `model`.
_METRIC = re.compile(r"\w*(ndcg|recall)(@\d+)?|rmse|fit_seconds")


def kind_of_file(path: Path, suffix: str | None = None) -> str | None:
    """What a file holds, or None if it is absent or empty. A draft takes its target's `suffix`."""
    if not path.is_file():
        return None
    suffix = (path.suffix if suffix is None else suffix).lower()
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head.strip():
        return None
    if arrays := _ARRAYS.match(head):
        return f"a {arrays[1].decode()}"
    if head.startswith(b"SQLite format 3\0"):
        return "a database"
    if head.startswith(b"PAR1"):
        return _kind_of_parquet(path)
    if head.lower().startswith(b"<!doctype html"):
        return REPORT if _REPORT_POLICY in head else "a web page"
    text = head.decode("utf-8-sig", "replace")
    if _are_settings(text):
        return SETTINGS
    if suffix in (".csv", ".tsv") and "\0" not in text:
        header = text.splitlines()[0] if text else ""
        return kind_of_table([name.strip('" ') for name in re.split("[,;\t]", header)])
    return "other data"


def refuse_other_file(path: Path, kind: str | None) -> None:
    """Stop a file of this kind from taking the place of `path`, unless that is of the same."""
    found = kind_of_file(path)
    if found in (None, kind) or (kind is None and found == RESULTS):
        return
    raise LreapError(
        f"{path} holds {found}, and lreap replaces a file only with one of its own kind. "
        "Name another file, or delete this one first."
    )


def refuse_other_table(name: str, old: Collection[str], new: Collection[str]) -> None:
    """The same rule in a database, by the names of the columns."""
    are_lists = {*_LISTS} <= {*old} & {*new} and {*old} <= {*new, *_EXTRAS_OF_LISTS}
    if not (are_lists or {*old} == {*new}):
        raise LreapError(
            f"The table {name} is not a table of lists: it has {_in_words([*old])}. "
            "Name another table, or drop this one first. Nothing has changed."
        )


def kind_of_table(columns: Sequence[str]) -> str:
    """`RESULTS` if a command writes such columns, and else the columns in words."""
    is_result = any(tuple(columns[: len(start)]) == start for start in _RESULT_STARTS)
    is_evaluation = "model" in columns[:1] and any(map(_METRIC.fullmatch, columns))
    return RESULTS if is_result or is_evaluation else f"a table with {_in_words(columns)}"


def _in_words(columns: Sequence[str]) -> str:
    return "the columns " + ", ".join(repr(name[:40]) for name in columns[:20])


def _kind_of_parquet(path: Path) -> str:
    import pyarrow.parquet as pq  # slow to import

    try:
        return kind_of_table(pq.read_schema(path).names)
    except ValueError:
        return "damaged Parquet"


def _are_settings(text: str) -> bool:
    try:
        settings = tomllib.loads(text)
    except (ValueError, RecursionError):
        return False
    is_flat = not any(isinstance(value, dict | list) for value in settings.values())
    return is_flat and isinstance(settings.get("model"), str)
