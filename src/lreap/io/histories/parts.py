"""One Parquet file of a folder of histories. docs/model-file.md has its layout."""

import json
import zlib
from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lreap.arrays import Offsets
from lreap.io.histories.tables import without_blank_columns

# To find a user costs one row group, of about this many events.
GROUP_EVENTS = 1024
# The optional column by which events of one pair and one time are sorted. It is not stored.
ORDER = "order"
_INDEX = "lreap.index"


class Part(NamedTuple):
    """What a model file says of one of its folder's files. `kinds` counts events without stars."""

    name: str
    size: int
    users: int
    pairs: int
    events: int
    kinds: dict[str, int]


def part_numbers(users: Iterable[str], count: int) -> Offsets:
    """Which of `count` parts each user's events are in."""
    return np.fromiter((zlib.crc32(user.encode()) % count for user in users), np.int64)


def encoded(table: Any) -> tuple[bytes, Part]:
    """The file of some events, and its `Part` but for the name. Equal events give equal bytes."""
    keys = [name for name in ("user", "item", "time", ORDER) if name in table.schema.names]
    table = table.sort_by([(name, "ascending") for name in keys])
    table = without_blank_columns(table.drop_columns([ORDER] * (ORDER in keys))).combine_chunks()
    users, bounds = _runs(table["user"])
    # A group starts with a user, so nobody's events are in two.
    firsts = np.unique(np.searchsorted(bounds, np.arange(0, len(table), GROUP_EVENTS), "right") - 1)
    index = {"users": [users[at] for at in firsts], "starts": firsts.tolist()}
    sink = pa.BufferOutputStream()
    options = {"write_statistics": False, "write_page_checksum": True, "store_schema": False}
    with pq.ParquetWriter(sink, table.schema.remove_metadata(), **options) as writer:
        for first, last in pairwise([*firsts.tolist(), len(users)]):
            size = bounds[last] - bounds[first]
            writer.write_table(table.slice(bounds[first], size), row_group_size=size)
        writer.add_key_value_metadata({_INDEX: json.dumps(index)})
    content = sink.getvalue().to_pybytes()
    pairs = len(np.union1d(bounds, _bounds(table["item"]))) - 1
    return content, Part("", len(content), len(users), pairs, len(table), _kind_sizes(table))


def _kind_sizes(table: Any) -> dict[str, int]:
    if "rating" in table.schema.names:
        table = table.filter(table["rating"].is_null())
    if "event" not in table.schema.names:
        return {"": len(table)}
    return {each["values"]: each["counts"] for each in table["event"].value_counts().to_pylist()}


def _runs(column: Any) -> tuple[list[str], list[int]]:
    """Each run of equal cells: its value, and where they start and the last one ends."""
    runs = pc.run_end_encode(column.combine_chunks())
    return runs.values.to_pylist(), [0, *runs.run_ends.to_pylist()]


def _bounds(column: Any) -> Offsets:
    return np.append(0, pc.run_end_encode(column.combine_chunks()).run_ends.to_numpy())


class Group(NamedTuple):
    """A row group. Its `users` are sorted, and the first of them is the file's `start`."""

    table: Any
    start: int
    users: list[str]
    bounds: list[int]

    def events_of(self, user: int) -> Any:
        """By the user's place in the file."""
        first, last = self.bounds[user - self.start : user - self.start + 2]
        return self.table.slice(first, last - first)


class PartReader:
    """Reads a file whole, or a row group at a time. For one thread at a time."""

    def __init__(self, source: Any) -> None:
        self._file = pq.ParquetFile(source, page_checksum_verification=True, pre_buffer=False)
        index = json.loads(self._file.metadata.metadata[_INDEX.encode()])
        self._first_users: list[str] = index["users"]
        self._starts: list[int] = index["starts"]

    def whole(self) -> Any:
        return self._file.read(use_threads=False).replace_schema_metadata()

    def users(self) -> list[str]:
        return _runs(self._file.read(["user"], use_threads=False)["user"])[0]

    def group_of_name(self, user: str) -> int:
        """The only group that can have this user, or -1."""
        return bisect_right(self._first_users, user) - 1

    def group_of_place(self, user: int) -> int:
        return bisect_right(self._starts, user) - 1

    def group(self, number: int) -> Group:
        table = self._file.read_row_group(number, use_threads=False)
        return Group(table, self._starts[number], *_runs(table["user"]))
