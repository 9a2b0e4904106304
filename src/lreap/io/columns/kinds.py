"""What a catalogue's column holds: tags, categories, words, numbers, dates or vectors."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lreap.arrays import Array, Doubles
from lreap.data.catalogue import Column, Kind
from lreap.data.origin import quoted
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.io.amounts import decimal_mark, is_amount, needs_mark, read_amounts
from lreap.io.cells import NO_VALUE, is_number, number
from lreap.io.columns.names import plain
from lreap.io.times import dates_to_seconds, is_date, to_seconds

_NAMES_TAGS = re.compile(r".*(tags?|genres?|categories|keywords|labels)(ids?)?")
_NAMES_CODES = re.compile(
    r".*(category|brand|type|code|group|department|zip)|.*[a-z](?<!pa)id|(gtin|ean|upc|isbn)\d*"
)
_NAMES_WORDS = re.compile(
    r".*(description|summary|text|plot|overview|synopsis|abstract)|body(html)?"
)
_NAMES_DATES = re.compile(
    r".*(date|timestamp)|(created|added|released|published|updated|joined|registered)(at|on)?"
)
# NA may be a region, and None a colour.
_NO_TEXT = frozenset({"nan", "null", "n/a", "#n/a", "\\n"})
# A code, even after pandas has made it a float or a spreadsheet has grouped its digits.
_WHOLE = re.compile(r"\d+(\.0)?|[1-9]\d{0,2}([.,\s]\d{3})+")
# The open end of a scale, as in a household of `5+`.
_OPEN_END = re.compile(r"(\d+) ?(?:\+|or more)")
# How pandas saves a column of whole numbers that has gaps.
_FLOAT_OR_GAP = re.compile(r"(\d+\.0)?")
_LIST_PART = re.compile(r"""'([^']*)'|"([^"]*)"|([^,\[\]{}\s][^,\[\]{}]*)""")
# The share of a column's cells that decides its kind, and the share where they leave no doubt.
_MOST, _MANY = 0.9, 0.6


class Cells(NamedTuple):
    """One column's text, or its vectors, and what a message needs to point to a cell."""

    source: str
    name: str
    ids: Array
    values: Array
    # What a row describes: "item" or "user".
    noun: str
    # The one that the table's numbers show, taken together.
    decimal_mark: str

    def fault(self, row: int | np.intp, what: str) -> str:
        cell = f"{quoted(self.name)} of {self.noun} {quoted(self.ids[row])}"
        return f"{self.source}: the {cell}, {quoted(self.values[row])}, {what}."


def kind_of_column(name: str, values: Array) -> Kind | None:
    """None for a column that tells nothing of an item: an empty one, or one of web addresses."""
    if values.ndim == 2:
        return "vector"
    cells = [cell for cell in values if cell.lower() not in NO_VALUE and cell != "[]"]
    # Enough to judge by, from all over the column.
    some = cells[:: len(cells) // 2_000 + 1]

    def mostly(test: Callable[[str], object], share: float = _MOST) -> bool:
        return sum(bool(test(cell)) for cell in some) >= share * len(some)

    name = plain(name)
    if mostly(lambda cell: cell.startswith(("http://", "https://"))):
        return None
    if _are_vectors(some[:200]):
        return "vector"
    if mostly(_is_list) or _NAMES_TAGS.fullmatch(name):
        return "number" if mostly(is_number) and _is_tally(name, some) else "tags"
    if mostly(is_date, _MANY):
        return "date"
    # Whole numbers among words may be sizes or codes, but 9.99 is an amount.
    has_fractions = any(is_amount(cell) and not cell.isdecimal() for cell in some)
    share = _MANY if has_fractions else _MOST
    # Open ends alone, such as the age limits 7+ and 18+, are categories.
    are_amounts = mostly(lambda cell: is_amount(_without_open_end(cell)), share)
    if are_amounts and mostly(is_amount, 0.5) and not any("|" in cell for cell in cells):
        if _NAMES_DATES.fullmatch(name) and mostly(lambda cell: number(cell) > 9_999):
            return "date"
        is_code = _NAMES_CODES.fullmatch(name) or any(re.fullmatch(r"0\d+", c) for c in some)
        return "category" if is_code and mostly(_WHOLE.fullmatch) else "number"
    if _NAMES_WORDS.fullmatch(name):
        return "words"
    if _are_tags(cells):
        return "tags"
    is_long = np.mean([len(cell.split()) for cell in some]) >= 4
    return "words" if is_long and len({*some}) > len(some) / 2 else "category"


def read_column(cells: Cells, kind: Kind, like: Column | None) -> tuple[Column, list[str]]:
    """The column as that kind, and warnings. Beside the column that it is `like`, none may fail."""
    if kind == "vector":
        return Column(kind, _vectors(cells, like.values.shape[1] if like else None)), []
    if cells.values.ndim > 1:
        raise LreapError(f"{cells.source}: {quoted(cells.name)} holds vectors, and not {kind}.")
    if kind == "tags":
        return Column(kind, _tags(cells.values, like)), []
    if kind in ("category", "words"):
        texts = _texts(cells)
        words = [at for at, text in enumerate(texts[:2_000]) if text and not is_number(text)]
        is_mixed = kind == "category" and 0 < 3 * len(words) < np.count_nonzero(texts[:2_000] != "")
        doubt = "is not a number as most are, so the column holds categories"
        return Column(kind, texts), [cells.fault(words[0], doubt)] if is_mixed and not like else []
    values, doubts = _numbers(cells) if kind == "number" else (_dates(cells), [])
    bad = [
        at for at in np.flatnonzero(np.isnan(values)) if cells.values[at].lower() not in NO_VALUE
    ]
    if bad and like:
        raise LreapError(
            cells.fault(bad[0], f"is not a {kind}. The model has {kind}s in this column")
        )
    left = f"is not a {kind}. Such cells, {len(bad):,} in all, count as empty"
    return Column(kind, values), doubts + [cells.fault(at, left) for at in bad[:1]]


def _is_tally(name: str, cells: Sequence[str]) -> bool:
    """As `num_tags` is, or a flag such as `has_tags`."""
    return name.startswith(("n", "has", "count", "total")) or {*cells} <= {"0", "1"}


def _texts(cells: Cells) -> Array:
    if cells.name == "title":
        return cells.values
    # Frames, spreadsheets and databases each spell a flag in their own way.
    spelled = {"true": "true", "false": "false"} | dict.fromkeys(_NO_TEXT, "")
    texts = [spelled.get(cell.lower(), cell) for cell in cells.values]
    if _NAMES_CODES.fullmatch(plain(cells.name)) and all(map(_FLOAT_OR_GAP.fullmatch, texts)):
        texts = [text.removesuffix(".0") for text in texts]
    return np.array(texts, object)


def _is_list(cell: str) -> bool:
    return cell[:1] + cell[-1:] in ("[]", "{}")


def _are_tags(cells: Sequence[str]) -> bool:
    """Whether the cells are made of short parts that come back in other company."""
    sep = _separator(cells)
    rows = [[part.strip() for part in cell.split(sep)] for cell in {*cells}]
    parts = [part for row in rows for part in row]
    if len(parts) == len(rows) or np.mean([len(part.split()) for part in parts]) >= 4:
        return False
    # In `Smith, Ann` and `Acme, Inc.`, no part stands both first and later.
    moving = {row[0] for row in rows} & {part for row in rows for part in row[1:]}
    recur = len({*parts}) < 0.7 * len(parts)
    if sep == ",":
        return recur and len(moving) >= 0.05 * len({row[0] for row in rows})
    return recur or bool(moving) or len(parts) >= 1.2 * len(rows)


def _separator(cells: Sequence[str]) -> str:
    return next((sep for sep in "|;" if any(sep in cell for cell in cells)), ",")


def _tags(values: Array, like: Column | None) -> Array:
    distinct = [*{*values}]
    sep = _separator(distinct)
    known = {tag for tags in like.values for tag in tags} if like and sep != "|" else set()

    def split(cell: str) -> tuple[str, ...]:
        parts = _listed(cell) if _is_list(cell) else [cell] if cell in known else cell.split(sep)
        tags = (as_text(part) for part in parts)
        return tuple(dict.fromkeys(tag for tag in tags if tag and tag.lower() not in _NO_TEXT))

    tags = {cell: split(cell) for cell in distinct}
    return np.fromiter(map(tags.get, values), object, len(values))


def _listed(cell: str) -> list[object]:
    """The parts of a list as JSON, Python, NumPy or PostgreSQL write it."""
    with suppress(ValueError, RecursionError):
        return [*_leaves(json.loads(cell))]
    return ["".join(groups) for groups in _LIST_PART.findall(cell)]


def _leaves(value: Any) -> Iterator[object]:
    if isinstance(value, dict):
        value = value.get("name", [*value.values()])
    if isinstance(value, list):
        for part in value:
            yield from _leaves(part)
    elif value is not None:
        yield value


def _vector(cell: str) -> Doubles | None:
    try:
        return np.array(re.sub(r"[\[\]{}(),;|]", " ", cell).split(), np.float64)
    except ValueError:
        return None


def _are_vectors(cells: Sequence[str]) -> bool:
    """Lists of whole numbers are codes of tags, unless they are alike in length and repeat some."""
    vectors = [v for v in map(_vector, cells) if v is not None and len(v) > 1]
    if len(vectors) < _MOST * len(cells) or any(map(is_amount, cells)):
        return False
    if any((vector % 1).any() for vector in vectors if np.isfinite(vector).all()):
        return True
    unlike_codes = any(len({*vector}) < len(vector) or vector.min() < 0 for vector in vectors)
    return unlike_codes and len({*map(len, vectors)}) == 1 and all(map(_is_list, cells))


def _vectors(cells: Cells, width: int | None) -> Array:
    rows: Any = cells.values
    if rows.ndim == 1:
        rows = [np.empty(0) if cell.lower() in NO_VALUE else _vector(cell) for cell in rows]
    width = width or next(len(row) for row in rows if row is not None and len(row))
    vectors = np.full((len(rows), width), np.nan, np.float32)
    for at, row in enumerate(rows):
        if row is not None and np.isnan(row).all():
            continue
        if row is None or len(row) != width or not np.abs(row).max() < np.finfo(np.float32).max:
            raise LreapError(cells.fault(at, f"is not a vector of {width:,} finite numbers"))
        vectors[at] = row
    return vectors


def _numbers(cells: Cells) -> tuple[Doubles, list[str]]:
    """The column's numbers, and a warning if only other columns show how to read them."""
    closed = {cell: _without_open_end(cell) for cell in {*cells.values}}
    amounts = read_amounts(closed.values(), cells.decimal_mark)
    values = np.array([amounts[closed[cell]] for cell in cells.values], np.float64)
    for at in np.flatnonzero(np.isnan(values)):
        if needs_mark(cells.values[at], ","):
            doubt = "could have a decimal comma or a thousands mark. Write it as 1.299 or as 1299"
            raise LreapError(cells.fault(at, doubt))
    if cells.decimal_mark == "," and not decimal_mark(closed.values()):
        for row, cell in enumerate(cells.values):
            if needs_mark(cell, "."):
                taken = f"was read as {values[row]:.0f}, since other columns have decimal commas"
                return values, [cells.fault(row, taken)]
    return values, []


def _without_open_end(cell: str) -> str:
    found = _OPEN_END.fullmatch(cell)
    return found[1] if found else cell


def _dates(cells: Cells) -> Doubles:
    numbers = np.fromiter(map(number, cells.values), np.float64, len(cells.values))
    is_year = (numbers >= 1_000) & (numbers < 3_000) & (numbers % 1 == 0)
    spelled = [f"{c}-01" if year else c for c, year in zip(cells.values, is_year, strict=True)]
    where = f"{cells.source}, column {quoted(cells.name)}"
    seconds = dates_to_seconds(pa.array(spelled, pa.string()), where)
    numbers[is_year | np.isinf(numbers)] = np.nan
    return np.where(np.isnan(numbers), seconds, to_seconds(numbers)) if len(numbers) else seconds
