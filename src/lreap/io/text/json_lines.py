"""JSON Lines."""

import io
import json
from array import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from lreap import limits
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.io.cells import literal
from lreap.io.columns.names import likeliest
from lreap.io.columns.roles import ITEMS, Roles
from lreap.io.room import require_room
from lreap.io.table import HEAD_ROWS, Table
from lreap.io.text.nested import flat_rows, names_items

KINDS = (".jsonl", ".ndjson", ".json")


class JsonLinesTable(Table):
    """One object a line, or one list of objects. The keys in the first lines are the columns."""

    form = "JSON Lines"

    def __init__(
        self,
        source: str,
        blocks: Iterator[str],
        copy: Path,
        roles: Roles,
        asked: Sequence[str] | None,
    ) -> None:
        self.source, self._copy = source, copy
        first = next(blocks)
        blocks = chain([first], blocks)
        if _is_one_document(first):
            text = _whole(source, blocks)
            listed = _listed(_parsed(text))
            blocks = iter([text])
            if listed is not None:
                self.form = "JSON"
                blocks = (json.dumps(record) + "\n" for record in listed)
        self._count = 0
        with copy.open("w", encoding="utf-8", newline="") as file:
            for block in blocks:
                self._count += block.count("\n")
                require_room(source, self._count)
                file.write(block)
        records = (_record(line) for _, line in self._lines())
        self._head = list(islice(records, HEAD_ROWS))
        keys = {
            key: None for r in chain(self._head, records if roles is ITEMS else ()) for key in r
        }
        # The line that each row came from, if they are not one to one.
        self._places: array[int] | None = None
        if roles is not ITEMS and self._needs_flattening([*keys], asked or ()):
            keys = self._flatten()
            self._head = [_record(line) for _, line in islice(self._lines(), HEAD_ROWS)]
        if not keys:
            raise LreapError(
                f"{source} is not JSON Lines. Write one object a line, such as "
                '{"user": "a", "item": "x", "rating": 5}.'
            )
        self.header = self._keys = list(keys)
        self.width = len(keys)

    def _needs_flattening(self, keys: list[str], asked: Sequence[str]) -> bool:
        """It is slow, so it is done only if the user or the item lies inside something."""
        inner = {key for record in self._head for row in flat_rows(record) for key in row} - {*keys}
        if not inner or any("." in name and name.split("=")[-1] not in keys for name in asked):
            return bool(inner)
        cells = [cell for record in self._head for cell in record.items()]
        nested = {key for key, value in cells if isinstance(value, dict | list)}
        plain = [key for key in keys if key not in nested]
        return not (asked or (names_items(plain) and likeliest(plain, "user")))

    def _flatten(self) -> dict[str, None]:
        """Rewrite the copy with flat rows, and return their keys. A broken line stays broken."""
        keys: dict[str, None] = {}
        self._places = array("q")
        flat = self._copy.with_suffix(".flat")
        with flat.open("w", encoding="utf-8", newline="") as file:
            for at, line in self._lines():
                record = _record(line)
                for row in flat_rows(record):
                    file.write(json.dumps(row) + "\n" if record else "broken\n")
                    self._places.append(at)
                    if len(keys) < limits.MAX_COLUMNS:
                        keys |= dict.fromkeys(row)
        self._copy = flat
        self._count = len(self._places)
        return keys

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self._copy.open(encoding="utf-8") as file:
            yield from ((at, line) for at, line in enumerate(file, 1) if line.strip())

    def sample(self, column: int, rows: int = HEAD_ROWS) -> list[str]:
        if rows > len(self._head) >= HEAD_ROWS:
            self._head = [_record(line) for _, line in islice(self._lines(), rows)]
        cells = [record.get(self._keys[column]) for record in self._head[:rows]]
        return ["" if cell is None else as_text(cell) for cell in cells]

    def select(self, database: DuckDBPyConnection, columns: Mapping[str, int]) -> str:
        used = sum(len(cell) for at in columns.values() for cell in self.sample(at))
        require_room(self.source, self._count, used * self._count / len(self._head[:HEAD_ROWS]))
        paths = [
            "/" + self._keys[at].replace("~", "~0").replace("/", "~1") for at in columns.values()
        ]
        # As in a frame, the number 7.0 is the id 7. A list or an object can fill no role.
        no_value = {False: "('n', '[', '{')", True: "('n')"}
        cells = [
            f"""CASE WHEN cells[{at}]::TEXT ^@ '"' THEN cells[{at}] ->> '$'
                WHEN left(cells[{at}]::TEXT, 1) NOT IN {no_value[role.isdecimal()]}
                THEN regexp_replace(cells[{at}]::TEXT, '\\.0$', '') END AS "{role}" """
            for at, role in enumerate(columns, 1)
        ]
        # Unlike read_json, this keeps a broken line, as NULL.
        return f"""
            SELECT {", ".join(cells)}, false AS ignored, json IS NULL AS ragged
            FROM (
                SELECT json, json_extract(json, [{", ".join(map(literal, paths))}]) AS cells
                FROM read_ndjson_objects(
                    {literal(str(self._copy))}, ignore_errors = true, hive_partitioning = false))"""

    def place(self, row: int) -> str:
        if self._places is not None:
            return f"{'object' if self.form == 'JSON' else 'line'} {self._places[row]}"
        if self.form == "JSON":
            return f"object {row + 1}"
        return f"line {next(islice(self._lines(), row, None))[0]}"

    @property
    def ragged_fault(self) -> str:
        return "this is not one whole JSON object"


def _is_one_document(block: str) -> bool:
    """Unlike JSON Lines, it opens a list, or an object that fills every line."""
    first, _, rest = block.strip().partition("\n")
    return first.startswith("[") or first.strip() == "{" or (first.startswith("{") and not rest)


def _listed(document: object) -> list[Any] | None:
    """The records of a list, or of an API's reply such as `{"orders": [...], "next": null}`."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return None
    lists = [value for value in document.values() if value and isinstance(value, list)]
    is_a_row = any(likeliest([*document], role) for role in ("user", "id", "visitor"))
    if is_a_row or len(lists) != 1 or not isinstance(lists[0][0], dict):
        return None
    return lists[0]


def _whole(source: str, blocks: Iterator[str]) -> str:
    text = io.StringIO()
    for block in blocks:
        text.write(block)
        require_room(source, 0, 5 * text.tell())
    return text.getvalue()


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _record(line: str) -> dict[str, Any]:
    return record if isinstance(record := _parsed(line), dict) else {}
