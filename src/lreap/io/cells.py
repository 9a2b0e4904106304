"""What a cell's text means, as Python for the odd cell and as SQL for whole columns."""

import math
import re

from lreap import limits

# A comma is a decimal point, unless it could as well mark thousands.
_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"
_NUMBER = r"[+-]?([0-9]++[.,]?[0-9]*+|[.,][0-9]++)([eE][+-]?[0-9]++)?"
# What programs write where there is no value.
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "\\n"})
# What a spreadsheet shows where a formula has failed.
SHEET_ERRORS = ("#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!")
SHEET_ERROR = "is a spreadsheet's error"
# Whether an item that was shown was taken.
LABELS = {"1": 1, "true": 1, "yes": 1, "0": 0, "-1": 0, "false": 0, "no": 0}


def number(text: str) -> float:
    """The number in a cell, or NaN."""
    text = text.strip().replace("−", "-")
    if not re.fullmatch(_NUMBER, text) or re.fullmatch(_THOUSANDS, text):
        return math.nan
    return float(text.replace(",", "."))


def is_number(text: str) -> bool:
    return not math.isnan(number(text))


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def number_sql(cell: str) -> str:
    """SQL for the number in a text cell, or NULL."""
    tidy = f"replace(trim({cell}), '−', '-')"
    # DuckDB's cast alone would read 4_5 as 45.
    return f"""CASE WHEN NOT contains({cell}, '_') THEN coalesce(
        try_cast({cell} AS DOUBLE),
        CASE WHEN NOT regexp_full_match({tidy}, '{_THOUSANDS}')
            THEN try_cast(replace({tidy}, ',', '.') AS DOUBLE) END) END"""


def why_not_a_rating(text: str) -> str:
    """What is wrong with a cell that gave no usable number."""
    if re.fullmatch(_THOUSANDS, text.strip()):
        return "could have a decimal comma or a thousands mark; write it with a point or neither"
    if text in SHEET_ERRORS:
        return SHEET_ERROR
    if is_number(text):
        return f"is past the limit of ±{limits.MAX_RATING:g}"
    return "is not a number"


def literal(text: str) -> str:
    """Text as an SQL constant."""
    return "'" + text.replace("'", "''") + "'"
