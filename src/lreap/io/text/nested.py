"""JSON objects inside objects, as flat rows."""

from collections.abc import Iterator, Sequence
from typing import Any

from lreap.io.columns.names import likeliest, loosely_named

Record = dict[str, Any]
_DEEPEST = 8


def names_items(keys: Sequence[str]) -> bool:
    return bool(likeliest(keys, "item") or loosely_named(keys, "item"))


def flat_rows(record: Record) -> Iterator[Record]:
    """Fields under dotted names, in a row for each entry of the record's list of items."""
    fields = dict(_fields(record, ""))
    for name, value in fields.items():
        if isinstance(value, list) and value and all(isinstance(one, dict) for one in value):
            entries = [dict(_fields(entry, f"{name}.")) for entry in value]
            if names_items([*entries[0]]):
                shared = {key: cell for key, cell in fields.items() if key != name}
                yield from (shared | entry for entry in entries)
                return
    yield fields


def _fields(record: Record, prefix: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth < _DEEPEST:
            yield from _fields(value, f"{prefix}{key}.", depth + 1)
        elif value != []:
            yield prefix + key, value
