"""A column of times, in any usual spelling, as Unix seconds."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lreap.arrays import Doubles
from lreap.data.origin import quoted
from lreap.errors import LreapError
from lreap.io.cells import literal

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_MONTH_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%y", "%d-%b-%Y")
_DAY_FIRST = ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%y", "%m-%d-%Y")
_DOTTED = ("%d.%m.%y", "%d.%m.%Y")  # always the day first
# As seconds this is in the year 5138, and as milliseconds in 1973.
_LATEST_SECONDS = 1e11
# How spreadsheets number the first days of 1970 and 2100.
_SHEET_DAYS = (25_569, 73_051)


def to_seconds(numbers: Doubles) -> Doubles:
    """Unix seconds from those or finer units, from a spreadsheet's days, or from YYYYMMDD."""
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    # As seconds, both of these ranges lie early in 1970.
    if _SHEET_DAYS[0] <= low <= high <= _SHEET_DAYS[1]:
        return np.round((numbers - _SHEET_DAYS[0]) * 86_400)
    if 1970_01_01 <= low <= high <= 2100_01_01:
        codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
        spelled = pd.Series([f"{day:.0f}" for day in distinct])
        days = pd.to_datetime(spelled, format="%Y%m%d", errors="coerce")
        if days.count() == np.isfinite(distinct).sum():
            return np.asarray((days - pd.Timestamp(0)).dt.total_seconds(), np.float64)[codes]
    # Milliseconds, microseconds or nanoseconds, as each number's size shows.
    for _ in range(3 if high > _LATEST_SECONDS else 0):
        numbers = np.where(numbers > _LATEST_SECONDS, numbers / 1000, numbers)
    return numbers


def dates_to_seconds(database: DuckDBPyConnection, dates: Any, source: str, remedy: str) -> Doubles:
    """An Arrow column of text as times, with NaN where it holds no date. UTC by default."""

    def parsed(days: tuple[str, ...]) -> str:
        formats = ", ".join(literal(day + clock) for day in days for clock in _CLOCKS)
        return f"epoch(try_strptime(trim(date), [{formats}]))"

    coded = dates.fill_null("").dictionary_encode().combine_chunks()
    database.register("spellings", pa.table({"date": coded.dictionary}))
    database.execute(f"""
        CREATE TABLE dates AS
        SELECT date,
            CASE WHEN NOT regexp_matches(date, '^\\s*\\d{{4}}')
                THEN {parsed(_MONTH_NAMED + _DOTTED)}
                WHEN regexp_full_match(date, '[\\d-]+([ T][\\d:.]+)?')
                THEN epoch(try_cast(date AS TIMESTAMP))
                ELSE epoch(try_cast(date AS TIMESTAMPTZ)) END AS plain,
            CASE WHEN plain IS NULL THEN {parsed(_DAY_FIRST)} END AS day_first,
            CASE WHEN plain IS NULL THEN {parsed(_MONTH_FIRST)} END AS month_first
        FROM spellings""")
    [(by_day, by_month, doubtful)] = database.sql("""
        SELECT count(day_first), count(month_first), min(date) FILTER (day_first != month_first)
        FROM dates""").fetchall()
    if doubtful and by_day == by_month:
        raise LreapError(
            f"{source}: the date {quoted(doubtful)} could have the day or the month first. Write "
            f"dates as YYYY-MM-DD, or {remedy}."
        )
    order = "day_first" if by_day > by_month else "month_first"
    found = database.sql(f"SELECT coalesce(plain, {order}, 'nan') AS seconds FROM dates")
    return np.asarray(found.fetchnumpy()["seconds"][coded.indices.to_numpy()], np.float64)
