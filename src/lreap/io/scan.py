"""One pass over a table that accounts for every row: good, bad or blank."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lreap import limits
from lreap.arrays import Doubles, Mask
from lreap.data.origin import Origin, quoted
from lreap.data.scale import Scale
from lreap.errors import LreapError
from lreap.formulas import unguarded
from lreap.io.cancellations import cancelled
from lreap.io.cells import NO_VALUE, SHEET_ERROR, SHEET_ERRORS, is_number, number, why_not_a_rating
from lreap.io.columns.asked import role_and_name
from lreap.io.columns.choice import choose_columns
from lreap.io.columns.names import is_row_counter, plain
from lreap.io.columns.roles import EVENTS, NUMERIC_ROLES, ONE_PERSON, TIME_OF_DAY, Roles
from lreap.io.columns.statuses import STATUS
from lreap.io.entries import Entries, TextColumn, check_count
from lreap.io.events import NO_QUANTITY, without_quantity
from lreap.io.fetch import fetch
from lreap.io.guests import with_session_times, with_users
from lreap.io.options import Options
from lreap.io.room import require_room
from lreap.io.table import Table
from lreap.io.times import dates_to_seconds, far_off, to_seconds, with_times_of_day

_SKIP = "Mend it, or pass --skip-bad-rows to leave such rows out."
# In one row, so that no sum of counts can overflow.
_MOST_EVENTS = 10**9
_NUMBERS = ("rating", "count", "value", "label")
_NO_AMOUNT = "rows kept without their value, which is not a number"


class _Fault(NamedTuple):
    """The rows whose cell for `role` is bad, and words for what is wrong with such a cell."""

    rows: Mask
    role: str | None
    explain: Callable[[str], str]


def scan(database: DuckDBPyConnection, table: Table, roles: Roles, options: Options) -> Entries:
    """The table's good rows. A bad row is an error, unless the options say to skip it."""
    columns, doubts = choose_columns(table, roles, options)
    query = table.select(database, columns)
    text_roles = [role for role in columns if role not in (*NUMERIC_ROLES, TIME_OF_DAY)]
    cells = fetch(database, table, query, columns, options.missing)
    unreadable = table.unreadable(database)
    if unreadable and not options.skip_bad_rows:
        raise LreapError("{}, {}: {}. {}".format(table.source, *unreadable[0], _SKIP))

    ignored = cells.pop("ignored").to_numpy()
    check_count(table.source, "rating", len(ignored))
    with ThreadPoolExecutor() as pool:
        coded = pool.map(lambda role: _encode(table, role, cells.pop(role)), text_roles)
        texts = dict(zip(text_roles, coded, strict=True))
    # Arrow keeps what it has freed, and the copies that follow are the peak of a read.
    pa.default_memory_pool().release_unused()
    numbers = {role: cells.pop(role).to_numpy() for role in _NUMBERS if role in columns}
    times, warnings = _times(table, columns, cells, texts.get("session"), options)
    warnings += tuple(doubts)
    ragged = cells.pop("ragged").to_numpy()
    notes: dict[str, int] = {}
    if roles is EVENTS:
        statuses = {
            table.label(columns[role]): texts.pop(role)
            for role in text_roles
            if role.startswith(STATUS)
        }
        texts, left_out, notes = with_users(texts, ~ignored)
        left_out |= cancelled(statuses, texts, numbers.get("count"))
        if "count" in numbers:
            left_out[NO_QUANTITY] = without_quantity(numbers["count"], texts.get("event"))
        for reason, rows in left_out.items():
            notes[reason] = int((rows & ~ignored & ~ragged).sum())
            ignored = ignored | (rows & ~ragged)
    if "value" in numbers:  # lists do not depend on the money, so it costs no row
        notes[_NO_AMOUNT] = int((np.isinf(numbers["value"]) & ~ignored).sum())
        numbers["value"] = np.where(np.isinf(numbers["value"]), np.nan, numbers["value"])
    faults = [_Fault(ragged, None, lambda _: table.ragged_fault)]
    faults += _cell_faults(texts, numbers, times, options)
    bad = np.logical_or.reduce([fault.rows for fault in faults]) & ~ignored
    keep = ~(bad | ignored)

    count = int(bad.sum()) + len(unreadable)
    if count:
        first = "{}: {}".format(*unreadable[0]) if unreadable else None
        first = first or _describe(database, table, query, columns, faults, int(bad.argmax()))
        if not keep.any():
            raise LreapError(
                f"{table.source}, {first}. No row is good: mend them, or choose other columns "
                f"with {roles.remedy}."
            )
        warnings += (_skipped(table.source, count, int(keep.sum()), first, options),)
    texts.pop("visitor", None)
    if not keep.all():
        texts = {role: text.select(keep) for role, text in texts.items()}
        numbers = {role: column[keep] for role, column in numbers.items()}
        times = None if times is None else times[keep]
    used = {
        role: table.label(at) for role, at in columns.items() if role != "time" or times is not None
    }
    if "user" not in columns:
        texts["user"] = TextColumn.of([ONE_PERSON], np.zeros(keep.sum()))
        used = {"user": "none, so one person"} | used
    labels = map(table.label, range(table.width))
    unused = tuple(name for name in labels if not (name in used.values() or is_row_counter(name)))
    warnings = table.warnings + warnings
    notes = {note: rows for note, rows in notes.items() if rows}
    origin = Origin(table.source, table.form, used, count, warnings, unused, notes)
    return Entries(texts, numbers.pop("rating", None), times, origin, numbers)


def scan_cells(
    database: DuckDBPyConnection, table: Table, options: Options
) -> tuple[list[Any], tuple[str, ...]]:
    """Every column as Arrow holds it, for the rows that could be split into cells, and warnings."""
    if not table.width:
        raise LreapError(f"{table.source} is empty. Check the step that wrote it.")
    query = table.select(database, {str(at): at for at in range(table.width)})
    *cells, ignored, ragged = database.sql(query).to_arrow_table().columns
    require_room(table.source, len(ignored) * table.width)
    # For each row, 0 or the number of a column with an error in it.
    failed = np.zeros(len(ignored), int)
    for at, column in enumerate(cells, 1):
        if not pa.types.is_nested(column.type):
            failed[pc.is_in(column, pa.array(SHEET_ERRORS, column.type)).to_numpy()] = at
    bad = (ragged.to_numpy() | (failed > 0)) & ~ignored.to_numpy()
    faults = table.unreadable(database)
    warnings: tuple[str, ...] = ()
    if count := len(faults) + int(bad.sum()):
        row = int(bad.argmax()) if bad.any() else 0
        place, fault = faults[0] if faults else (table.place(row), table.ragged_fault)
        if not faults and failed[row]:
            fault = f"{quoted(cells[failed[row] - 1][row])} {SHEET_ERROR}"
        good = int((~(bad | ignored.to_numpy())).sum())
        warnings = (_skipped(table.source, count, good, f"{place}: {fault}", options),)
    return [column.filter(~(bad | ignored.to_numpy())) for column in cells], warnings


def _skipped(source: str, count: int, good: int, first: str, options: Options) -> str:
    """The warning for bad rows, if they may be skipped."""
    if not options.skip_bad_rows:
        others = f" {count:,} rows are bad in all, of {count + good:,}." if count > 1 else ""
        raise LreapError(f"{source}, {first}.{others} {_SKIP}")
    return f"{source}: skipped {count:,} bad row{'s' * (count > 1)}. First, {first}."


def _encode(table: Table, role: str, column: Any) -> TextColumn:
    """Only the distinct texts ever become Python strings."""
    if not len(column):  # which older versions of pyarrow cannot encode
        return TextColumn.of([], np.empty(0))
    coded = column.dictionary_encode().combine_chunks()
    check_count(table.source, role, len(coded.dictionary))
    return TextColumn.of(cell_values(table, coded.dictionary), coded.indices.to_numpy())


def cell_values(table: Table, column: Any) -> list[Any]:
    """An Arrow column's cells, without the guards that CSV has against formulas."""
    if table.form.startswith("text"):  # `="007"` is how exporters keep Excel from dropping zeros
        column = pc.replace_substring_regex(column, r'^="(\d*X?)"$', r"\1")
    cells: list[Any] = column.to_pylist()
    if table.guards_formulas and pc.any(pc.starts_with(column, "'")).as_py():
        return [cell and unguarded(cell) for cell in cells]
    return cells


def _times(
    table: Table,
    columns: Mapping[str, int],
    cells: dict[str, Any],
    sessions: TextColumn | None,
    options: Options,
) -> tuple[Doubles | None, tuple[str, ...]]:
    """The times if there are any, and warnings about them."""
    if "time" not in columns or not len(cells["clock"]):
        return None, ()
    times = to_seconds(cells.pop("clock").to_numpy())
    dates = cells.pop("date")
    if dates.null_count < len(dates):
        remedy = f", or leave them out with --columns {_without_times(columns, options)}"
        seconds = dates_to_seconds(dates, table.source, remedy)
        times = np.where(np.isnan(times), seconds, times)
    if TIME_OF_DAY in columns:
        times = with_times_of_day(times, cells.pop(TIME_OF_DAY), table.source)
    if sessions and np.isnan(times).any():
        times = with_session_times(times, np.isnan(times) & dates.is_null().to_numpy(), sessions)
    if options.columns and (np.isfinite(times).any() or _is_asked(table, columns["time"], options)):
        return times, ()
    column = f"{table.source}: {table.label(columns['time'])}"
    if not np.isfinite(times).any():
        return None, (f"{column} holds no Unix times or dates, so it is not used.",)
    if table.header is None and np.nanmax(times) <= 100:
        return times, (
            f"{column} was taken for times, but its numbers are small. If it holds the ratings, "
            "choose the columns with --columns; if their decimals, quote each rating.",
        )
    return times, ()


def _without_times(columns: Mapping[str, int], options: Options) -> str:
    # Statuses are found again.
    places = {
        role: str(at + 1) for role, at in columns.items() if not role.startswith(("time", STATUS))
    }
    if not options.implicit:
        return ",".join(places.values())
    if places.get("user") == places.get("session"):
        places.pop("user", None)
    return ",".join([*map("=".join, places.items()), "time="])


def _is_asked(table: Table, at: int, options: Options) -> bool:
    names = {plain(role_and_name(each)[1]) for each in options.columns or ()}
    return bool(names & {plain(table.label(at)), str(at + 1)})


def _cell_faults(
    texts: Mapping[str, TextColumn],
    numbers: Mapping[str, Doubles],
    times: Doubles | None,
    options: Options,
) -> Iterator[_Fault]:
    most, scale = limits.MAX_ID_CHARACTERS, options.scale
    for role, coded in texts.items():
        lengths = coded.lengths()
        bad = (lengths > most) | ((lengths == 0) & (role in ("user", "item")))
        if bad.any():
            yield _Fault(
                bad[coded.codes], role, lambda _: f"is past the limit of {most:,} characters"
            )
        if (failed := np.isin(coded.names, SHEET_ERRORS)).any():
            yield _Fault(failed[coded.codes], role, lambda _: SHEET_ERROR)
    if (values := numbers.get("rating")) is not None:
        good = usable(values, scale)
        if options.implicit:
            good |= np.isnan(values)
        yield _Fault(~good, "rating", lambda text: why_unusable(text, scale))
    if "label" in numbers:
        yield _Fault(np.isinf(numbers["label"]), "label", lambda _: "is neither 0 nor 1")
    if (counts := numbers.get("count")) is not None:
        good = usable(counts, Scale(-_MOST_EVENTS, _MOST_EVENTS)) & (counts == np.floor(counts))
        yield _Fault(
            ~good,
            "count",
            lambda _: f"is not a whole number up to {_MOST_EVENTS}, in digits alone",
        )
    if times is not None:
        yield _Fault(~np.isfinite(times), "time", lambda _: "is not a Unix time or a date")
        yield _Fault(far_off(times), "time", lambda _: "lies in the future")


def usable(values: Doubles, scale: Scale | None) -> Mask:
    """Which of these numbers can be ratings."""
    low, high = scale or (-limits.MAX_RATING, limits.MAX_RATING)
    return (values >= low) & (values <= high)


def why_unusable(text: str, scale: Scale | None) -> str:
    if scale and is_number(text) and not scale.low <= number(text) <= scale.high:
        return f"is outside the --scale of {scale.low:g} to {scale.high:g}"
    return why_not_a_rating(text)


def _describe(
    database: DuckDBPyConnection,
    table: Table,
    query: str,
    columns: Mapping[str, int],
    faults: list[_Fault],
    row: int,
) -> str:
    """Where a bad row is, and what is wrong with it."""
    _, role, explain = next(fault for fault in faults if fault.rows[row])
    if role is None:
        return f"{table.place(row)}: {explain('')}"
    place = f"LIMIT 1 OFFSET {row}"
    [(text,)] = database.sql(f'SELECT "{role}" FROM ({query}) {place}').fetchall()
    text = (text or "").strip()
    if role == "time" and text and TIME_OF_DAY in columns:
        [(clock,)] = database.sql(f"SELECT {TIME_OF_DAY} FROM ({query}) {place}").fetchall()
        text = f"{text} {clock or ''}".strip()
    name = f" ({quoted(table.header[columns[role]])})" if table.header else ""
    fault = f"{quoted(text)} {explain(text)}" if text else "is missing"
    if role == "time" and not text:
        fault += " (--columns can leave the times out; of events, add time= to it)"
    if role == "rating" and text.lower() in NO_VALUE and text not in SHEET_ERRORS:
        fault += " (with --implicit, such a row is an event without stars)"
    return f"{table.place(row)}, column {columns[role] + 1}{name}: the {role} {fault}"
