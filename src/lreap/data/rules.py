"""Rules on a catalogue's columns, such as `genres=Comedy` and `price<=20`."""

import logging
import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lreap.arrays import UNKNOWN, Array, Indices, Mask
from lreap.data.catalogue import Catalogue, Column
from lreap.data.matrix import RatingMatrix
from lreap.data.vocabulary import Vocabulary, as_text
from lreap.errors import LreapError
from lreap.limits import MAX_RULE_CHARACTERS, MAX_RULES

log = logging.getLogger(__name__)

Texts = tuple[str, ...]
Made = TypeVar("Made")

_OPERATOR = re.compile("!=|<=|>=|=")
_FORMS = "COLUMN=VALUE, COLUMN!=VALUE, COLUMN<=X or COLUMN>=X"
_DAY, _MOST_ANSWERS = 86_400, 128
_MOST_MADE = 16
# Spellings of a yes or a no, which reach a catalogue as text or as numbers.
_FLAGS = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}


class Rule(NamedTuple):
    column: str
    operator: str
    value: str

    @classmethod
    def parse(cls, text: object) -> "Rule":
        """The first operator parts the column from the value, which may hold others."""
        if not isinstance(text, str):
            raise LreapError(f"A rule is text, {_FORMS}, and not {type(text).__name__}.")
        if len(text) > MAX_RULE_CHARACTERS:
            raise LreapError(f"A rule may have at most {MAX_RULE_CHARACTERS:,} characters.")
        found = _OPERATOR.search(text)
        column, value = (text[: found.start()], text[found.end() :]) if found else ("", "")
        # `==`, `=>` and `=<` are slips, which would otherwise match nothing in silence.
        if not found or not column.strip() or (found[0] == "=" and value[:1] in ("=", "<", ">")):
            raise LreapError(f"Cannot read the rule {text[:60]!r}. Write {_FORMS}.")
        return cls(as_text(column), found[0], as_text(value))


class RuleIndex:
    """Finds which of `items` pass some rules. It keeps recent answers, since a shop has few."""

    def __init__(self, catalogue: Catalogue | None, items: Vocabulary) -> None:
        self._catalogue, self._items = catalogue, items
        self._answers: dict[Rule, Mask] = {}
        self._postings: dict[str, dict[str, list[int]]] = {}
        self._made: dict[tuple[object, Texts], Any] = {}
        self._values: dict[str, RatingMatrix] = {}

    def passing(self, where: object) -> Mask | None:
        """The items for which one rule or several all hold, or None if there are no rules."""
        if where is None:
            return None
        texts = list(where) if isinstance(where, list | tuple | set | np.ndarray) else [where]
        if not texts:
            return None
        if len(texts) > MAX_RULES:
            raise LreapError(f"There are {len(texts):,} rules, and the limit is {MAX_RULES}.")
        masks = [self._remembered(Rule.parse(text)) for text in texts]
        passing: Mask = masks[0] if len(masks) == 1 else np.logical_and.reduce(masks)
        return passing

    def kept(self, make: Callable[["RuleIndex", Texts], Made], texts: Texts) -> Made:
        """What `make` makes of some rules. The last few are kept."""
        made: Made | None = self._made.get((make, texts))
        if made is None:
            if len(self._made) >= _MOST_MADE:
                self._made.clear()
            made = self._made[make, texts] = make(self, texts)
        return made

    @cached_property
    def _rows(self) -> Indices:
        assert self._catalogue
        return self._catalogue.items.positions(self._items)

    def _remembered(self, rule: Rule) -> Mask:
        if (answer := self._answers.get(rule)) is None:
            if len(self._answers) >= _MOST_ANSWERS:
                self._answers.clear()
            answer = self._answers[rule] = self._passing(rule)
            if not answer.any():
                log.warning("No item passes the rule %r. Check its value.", "".join(rule)[:60])
        return answer

    def _passing(self, rule: Rule) -> Mask:
        """An item that the catalogue lacks has an empty cell in each column."""
        name, column = self._column(rule.column)
        if column.kind not in ("number", "date") and rule.operator in ("<=", ">="):
            raise LreapError(
                f"The column {name!r} holds text, and {rule.operator} needs numbers or dates.",
                remedy="`lreap inspect --items` shows how each column was read.",
            )
        holds = np.zeros(len(column.values), np.bool_)
        choices = self._choices(rule, name, column)
        for value in choices:
            if column.kind in ("number", "date"):
                holds |= _compared(rule._replace(value=value), column)
            elif rows := self._postings_of(name, column).get(_key(value)):
                holds[rows] = True
            elif len(choices) > 1:
                log.warning("No item has the %s %r. Check that value.", name, value[:60])
        holds = np.where(self._rows == UNKNOWN, "" in choices, holds[self._rows])
        return ~holds if rule.operator == "!=" else holds

    def _choices(self, rule: Rule, name: str, column: Column) -> list[str]:
        """The values that `|` parts, unless the catalogue has the whole text as one value."""
        is_text = column.kind not in ("number", "date")
        if rule.operator in ("<=", ">=") or (
            is_text and _key(rule.value) in self._postings_of(name, column)
        ):
            return [rule.value]
        return [as_text(value) for value in rule.value.split("|")]

    def _postings_of(self, name: str, column: Column) -> dict[str, list[int]]:
        if name not in self._postings:
            self._postings[name] = _rows_by_value(column)
        return self._postings[name]

    def values(self, wanted: str) -> RatingMatrix:
        """A row for each item, with an entry for each value that it has in a column."""
        name, column = self._column(wanted)
        if name not in self._values:
            self._values[name] = _values_by_row(column).take_rows(self._rows)
        return self._values[name]

    def _column(self, wanted: str) -> tuple[str, Column]:
        if self._catalogue is None:
            raise LreapError(
                "This model has no catalogue, so there are no columns for a rule.",
                remedy="Give it one with `lreap update --items FILE`, or items= in Python.",
            )
        columns = self._catalogue.columns
        for spelling in (str, str.casefold, _letters_and_digits):
            alike = [name for name in columns if spelling(name) == spelling(wanted) != ""]
            if alike and columns[alike[0]].kind == "vector":
                raise LreapError(
                    f"The column {alike[0]!r} holds vectors, which a rule cannot compare."
                )
            if alike:
                return alike[0], columns[alike[0]]
        known = ", ".join(map(repr, columns)) or "none but the ids"
        raise LreapError(f"The catalogue has no column {wanted[:60]!r}. Its columns are: {known}.")


def _letters_and_digits(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _key(text: str) -> str:
    folded = as_text(text).casefold()
    return _FLAGS.get(folded, folded)


def _rows_by_value(column: Column) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, cell in enumerate(column.values):
        for value in (cell or [""]) if column.kind == "tags" else [cell]:
            rows.setdefault(value, []).append(row)
    folded: dict[str, list[int]] = {}
    for value, found in rows.items():
        folded.setdefault(_key(value), []).extend(found)
    return folded


def _values_by_row(column: Column) -> RatingMatrix:
    """An empty cell is no value."""
    if column.kind in ("number", "date"):
        rows = np.flatnonzero(~np.isnan(column.values))
        distinct, values = np.unique(column.values[rows], return_inverse=True)
        n_values = len(distinct)
    else:
        postings = [set(found) for value, found in _rows_by_value(column).items() if value]
        rows = np.array([row for found in postings for row in found], np.int64)
        n_values = len(postings)
        values = np.arange(n_values).repeat([len(found) for found in postings])
    shape = len(column.values), n_values
    return RatingMatrix.from_entries(rows, values, np.ones(len(rows)), shape)


def _compared(rule: Rule, column: Column) -> Mask:
    values: Array = column.values
    if not rule.value and rule.operator in ("=", "!="):
        return np.isnan(values)
    low, high = _span(rule) if column.kind == "date" else (_number(rule),) * 2
    holds: Mask = ((values >= low) | (rule.operator == "<=")) & (
        (values <= high) | (rule.operator == ">=")
    )
    return holds


def _number(rule: Rule) -> float:
    try:
        number = float(_key(rule.value))
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise LreapError(
            f"The column {rule.column!r} holds numbers, and {rule.value[:60]!r} is not one."
        )
    return number


def _span(rule: Rule) -> tuple[float, float]:
    """The first and last moment of a year, a month or a day, or one moment twice."""
    text = rule.value
    try:
        if short := re.fullmatch(r"(\d{4})(?:-(\d\d))?", text):
            year, month = int(short[1]), int(short[2] or 12)
            first = datetime(year, int(short[2] or 1), 1, tzinfo=UTC)
            after = datetime(year + month // 12, month % 12 + 1, 1, tzinfo=UTC)
            return first.timestamp(), after.timestamp() - 1e-3
        moment = datetime.fromisoformat(text)
        start = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise LreapError(
            f"The column {rule.column!r} holds dates, and {text[:60]!r} is not one. Write it as "
            "2024, 2024-06, 2024-06-30 or 2024-06-30T12:00."
        ) from None
    return start, start + (_DAY - 1e-3) * (len(text) <= len("2024-06-30"))
