"""A column of times, in any usual spelling, as Unix seconds."""

import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lreap.arrays import Doubles, Indices, Mask
from lreap.data.origin import quoted
from lreap.errors import LreapError
from lreap.io.cells import number

# As seconds this is in the year 5138, and as milliseconds in 1973.
_LATEST_SECONDS = 1e11
# How spreadsheets number the first days of 1970 and 2100.
_SHEET_DAYS = (25_569, 73_051)
_DIGITS = {"%Y%m%d": 1, "%Y%m%d%H": 100, "%Y%m%d%H%M": 10**4, "%Y%m%d%H%M%S": 10**6}
_DAY = 86_400
_DECADE = 3_653 * _DAY

_PARTS = (
    r"(?is)^\s*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?(?P<day>.{0,30}?)"
    r"(?:(?:,? +(?:at +)?|T)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    "[ \u00a0\u202f]*"  # not raw, since Arrow's patterns have no \u
    r"(?:(?P<half>[ap])(?:m\b|\.m\.))?\s*(?:(?P<offset>[+-]\d\d:?\d\d) +(?:[a-z]{2,5}|[+-]\d+)"
    r"|(?P<zone>[a-z+-][^\s(]{0,40}))?(?P<year> \d{4})?(?: \(.*\))?)?\s*$"
)
_MIDNIGHT = re.compile(r"(?i)(?<![\d:])(0?0:00(:00(\.0+)?)?|12:00(:00)?\s*am)(?![\d:.])")
_TIME_OF_DAY = re.compile(
    r"(?i)([01]?\d|2[0-4]):[0-5]\d(:[0-5]\d([.,]\d+)?)?\s*([ap](m|\.m\.))?\s*([a-z+-]\S*)?"
)
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:n]: at for at, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, len(name))}
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])([01]?\d):?([0-5]\d)?", re.ASCII)
# Hours ahead of UTC. BST, CST, IST and many others each name several zones.
_ZONES = {
    **dict.fromkeys(("", "Z", "UT", "UTC", "GMT", "WET"), 0),
    **{"WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}


def to_seconds(numbers: Doubles) -> Doubles:
    """Unix seconds from those or finer units, from a spreadsheet's days, or from YYYYMMDD."""
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    # As Unix times, these ranges lie early in 1970 or centuries ahead.
    if _SHEET_DAYS[0] <= low <= high <= _SHEET_DAYS[1]:
        return np.round((numbers - _SHEET_DAYS[0]) * _DAY)
    for spelling, unit in _DIGITS.items():
        if 1970_01_01 * unit <= low <= high <= 2100_01_01 * unit:
            codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
            spelled = pd.Series([f"{day:.0f}" for day in distinct])
            days = pd.to_datetime(spelled, format=spelling, errors="coerce")
            if days.count() == np.isfinite(distinct).sum():
                return np.asarray((days - pd.Timestamp(0)).dt.total_seconds(), np.float64)[codes]
    # Milliseconds, microseconds or nanoseconds, as each number's size shows.
    for _ in range(3 if high > _LATEST_SECONDS else 0):
        numbers = np.where(numbers > _LATEST_SECONDS, numbers / 1000, numbers)
    return numbers


def dates_to_seconds(dates: Any, source: str, remedy: str = "") -> Doubles:
    """An Arrow column of text as times, with NaN where it holds no date. UTC by default.

    `remedy` is a further way out of an ambiguous date, such as ", or leave them out".
    """
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):  # ISO 8601 throughout, which is many times quicker
            return _numbers(dates.cast(pa.timestamp("us", zone)).cast(pa.int64())) / 1e6
    codes, spellings = _distinct(dates)
    parts = pc.extract_regex(spellings, _PARTS)
    day, hour, minute, second, half, offset, zone, year = (p.fill_null("") for p in parts.flatten())
    # Go writes both, as in `+0800 CST`, and only the offset is sure.
    zone = pc.if_else(pc.equal(offset, ""), zone, offset)
    days = _days(pc.binary_join_element_wise(day, year, pa.scalar("", day.type)), source, remedy)
    local = days * _DAY + _clocks(hour, minute, second, half)
    return _in_utc(local, zone, source, remedy)[codes]


def with_times_of_day(times: Doubles, clocks: Any, source: str) -> Doubles:
    """Each midnight, moved on to the time of day that an Arrow column of text gives for it."""
    rows = np.flatnonzero(np.isfinite(times) & np.asarray(pc.not_equal(clocks, "")))
    rows = rows[times[rows] % _DAY == 0]
    if not len(rows):
        return times
    # As one text, since a zone's offset depends on the day.
    days = pa.array(times[rows].astype("datetime64[s]").astype("datetime64[D]")).cast(clocks.type)
    joined = pc.binary_join_element_wise(days, clocks.take(rows), pa.scalar(" ", clocks.type))
    times = times.copy()
    times[rows] = dates_to_seconds(joined, source)
    return times


def is_time_of_day(text: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(text))


def are_days(cells: Sequence[str]) -> bool:
    """Whether these times are all midnights, as dates with no time of day are."""
    numbers = np.array([math.nan, *map(number, cells)])
    has_clock = any(":" in _MIDNIGHT.sub("", cell) for cell in cells)
    return not (has_clock or (to_seconds(numbers) % _DAY > 0).any())


def far_off(times: Doubles) -> Mask:
    """The times that cannot be true. One of them would make every other event seem old."""
    now = time.time()
    # A local time that is read as UTC is less than a day ahead.
    ahead = times > now + _DAY
    # If most are ahead, the log has a clock of its own, as a simulation has.
    return times > now + _DECADE if 2 * ahead.sum() > len(times) else ahead


def is_date(text: str) -> bool:
    """Whether it names a day, whatever its zone and the order of day and month."""
    parts = re.match(_PARTS, text[:80])
    day = parts["day"] + (parts["year"] or "") if parts else ""
    return not all(map(math.isnan, _readings(day)))


def _distinct(texts: Any) -> tuple[Indices, Any]:
    texts = texts.fill_null("")
    distinct = texts.unique()
    return pc.index_in(texts, distinct).to_numpy(), distinct


def _numbers(column: Any) -> Doubles:
    return np.asarray(column.cast(pa.float64(), safe=False).fill_null(math.nan), np.float64)


def _days(texts: Any, source: str, remedy: str) -> Doubles:
    """Days since 1970. The order of day and month is that which suits more of the column."""
    codes, distinct = _distinct(texts)
    day_first, month_first = np.array([*map(_readings, distinct.to_pylist())]).T
    by_day, by_month = np.isfinite(day_first).sum(), np.isfinite(month_first).sum()
    doubtful = np.flatnonzero(np.abs(day_first - month_first) > 0)
    if len(doubtful) and by_day == by_month:
        raise LreapError(
            f"{source}: the date {quoted(distinct[doubtful[0]])} could have the day or the month "
            f"first. Write dates as YYYY-MM-DD{remedy}."
        )
    days: Doubles = (day_first if by_day > by_month else month_first)[codes]
    return days


def _readings(text: str) -> tuple[float, float]:
    """The day that a date names if its day comes first, and if its month does."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower())
    match re.split(r" *[-/.,] *| +", text.rstrip(".")):
        case [year, month, day] if len(year) == 4 and year.isdecimal():
            pass
        case [year, month] if len(year) == 4 and len(month) == 2 and "-" in text:
            day = "1"
        case [month, year] if month in _MONTH and len(year) == 4:
            day = "1"
        case [month, day, year] if month in _MONTH:
            pass
        case [day, month, year] if month in _MONTH or "." in text:
            pass
        case [first, second, year] if " " not in text or len(year) == 4:
            return _day_number(year, second, first), _day_number(year, first, second)
        case _:
            return math.nan, math.nan
    return (_day_number(year, month, day),) * 2


def _day_number(year: str, month: str, day: str) -> float:
    if not (year + day).isdecimal() or len(year) not in (2, 4) or len(day) > 2:
        return math.nan
    if month.isdecimal() and len(month) > 2:
        return math.nan
    century = 0 if len(year) == 4 else 1900 if year >= "69" else 2000
    try:
        found = date(century + int(year), _MONTH.get(month) or int(month), int(day))
    except (ValueError, OverflowError):
        return math.nan
    return (found - date(1970, 1, 1)).days


def _clocks(hour: Any, minute: Any, second: Any, half: Any) -> Doubles:
    """Seconds since midnight."""
    hours, minutes, seconds = (
        _numbers(pc.utf8_lpad(pc.replace_substring(part, ",", "."), 1, "0"))
        for part in (hour, minute, second)
    )
    is_am, is_pm = (np.asarray(pc.equal(pc.utf8_lower(half), word)) for word in "ap")
    clock = np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours) * 3600 + minutes * 60 + seconds
    sound = (hours <= np.where(is_am, 12, 24)) & (minutes < 60) & (seconds < 61) & (clock <= _DAY)
    return np.where(sound, clock, math.nan)


def _in_utc(local: Doubles, zones: Any, source: str, remedy: str) -> Doubles:
    codes, distinct = _distinct(zones)
    ahead = np.zeros(len(distinct))
    for code in np.unique(codes[np.isfinite(local)]):
        zone = distinct[code].as_py()
        if offset := _OFFSET.fullmatch(zone.upper()):
            sign, hours, minutes = offset.groups("0")
            ahead[code] = int(sign + "1") * (int(hours) * 3600 + int(minutes) * 60)
        elif zone.upper() in _ZONES:
            ahead[code] = _ZONES[zone.upper()] * 3600
        elif "/" in zone and zone in available_timezones():
            local[codes == code] -= _offsets_in(zone, local[codes == code])
        else:
            raise LreapError(
                f"{source}: the time zone {quoted(zone)} is ambiguous or unknown. Write an offset "
                f"such as +01:00 or a name such as Europe/London in its place{remedy}."
            )
    seconds: Doubles = local - ahead[codes]
    return seconds


def _offsets_in(zone: str, local: Doubles) -> Doubles:
    """An hour that the clocks repeat is taken as the second one."""
    whole = np.clip(np.nan_to_num(local), -2e9, 7e9).astype(np.int64)
    clocks = pd.DatetimeIndex(whole.astype("datetime64[s]"))
    placed = clocks.tz_localize(zone, np.zeros(len(whole), bool), nonexistent="shift_forward")
    return np.asarray((clocks - placed.tz_convert(None)).total_seconds(), np.float64)
