"""Ratings from wherever people keep them."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from scipy import sparse

from lreap.data.log import EventLog, in_order
from lreap.data.origin import Origin
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.io.arff import scan_arff
from lreap.io.columns.roles import EVENTS, RATINGS, Roles
from lreap.io.diagnostics import id_diagnostics, value_diagnostics
from lreap.io.entries import Entries, check_count, joined, merge_ids
from lreap.io.events import as_events
from lreap.io.files import File, find_files, kind_of
from lreap.io.formats import scan_table
from lreap.io.grids.reader import scan_grid
from lreap.io.options import Options
from lreap.io.scan import usable

log = logging.getLogger(__name__)

SOME_TIMES = "{}: only some of the files have times, so none are used."
DIFFERENT_COLUMNS = "{}: the files differ in their columns. Inspect each one alone."


def read_ratings(
    source: object,
    *,
    sep: str | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str | int] | None = None,
    scale: str | Sequence[float] | None = None,
    skip_bad_rows: bool = False,
    wide: bool = False,
    missing: str | float | None = None,
    labelled: bool = False,
    implicit: bool = False,
    table: str | None = None,
    query: str | None = None,
) -> EventLog:
    """Read ratings or events from a file, a glob, a database, a frame or a SciPy sparse matrix.

    `source` may also be a data set's name. The separator, the header and the columns are found,
    unless you give them. Ids are text. If a user rated an item twice, the later rating counts.

    - `implicit`: read events such as clicks and purchases, which need no rating.
    - `columns`: those of the user, the item, the rating and perhaps the time, by name or by
      position from 1. With `implicit` they can name roles, as in ["uid", "sku", "time=sent"].
      "time=" leaves a role out.
    - `table`: the table to read, from a database's URL or a SQLite file.
    - `query`: a SELECT statement to read. On a file or a frame, it is DuckDB's SQL over the table
      `data`.
    - `sep`, `encoding`: the separator, and the encoding if it is not UTF-8.
    - `scale`: a pair (low, high). A rating outside it is a bad row.
    - `skip_bad_rows`: leave bad rows out. Otherwise the first is an error.
    - `wide`: read a grid, with a row for each user and a column for each item.
    - `labelled`: the grid's first row and column are ids, even though they are numbers.
    - `missing`: the value that stands for no rating, besides an empty cell.

    Events have more roles. `event` is a row's kind, and `count` is how many events it stands for.
    `session` is its visit or order, `value` is the money paid, and `id` is its own id.
    """
    options = Options.checked(
        sep=sep,
        encoding=encoding,
        columns=columns,
        scale=scale,
        skip_bad_rows=skip_bad_rows,
        wide=wide,
        missing=missing,
        labelled=labelled,
        implicit=implicit,
        table=table,
        query=query,
    )
    return _read(source, options)


def read_histories(source: object, items: Vocabulary, **reading: Any) -> EventLog:
    """Like `read_ratings`, for a model with these items. A table with no user is one person's."""
    return _read(source, Options.checked(**reading, one_person=True, item_ids=items))


def read_file(file: File, options: Options) -> tuple[EventLog | None, Origin]:
    """One of a log's files, which may have no rows. Its warnings are left to the caller."""
    entries = _scan_file(file, EVENTS if options.implicit else RATINGS, options)
    if not len(entries):
        return None, entries.origin
    events = _joined(entries.origin.source, [entries], options)
    return events, events.origin or entries.origin


def no_rows(source: str, notes: Mapping[str, int], options: Options) -> LreapError:
    what = "events" if options.implicit else "ratings"
    why = "".join(f" ({note}: {count:,})" for note, count in notes.items())
    return LreapError(f"{source} holds no {what}{why}. Check the step that wrote it.")


def _read(source: object, options: Options) -> EventLog:
    if isinstance(source, EventLog):
        if options.implicit and not source.implicit:
            source = replace(source, implicit=True)
        return _on_scale(source, options.scale)
    roles = EVENTS if options.implicit else RATINGS
    if (is_sql := options.reads_sql(source)) and options.wide:
        raise LreapError(
            "A grid cannot come from a database or a query. Give a row for each rating."
        )
    if isinstance(source, str | os.PathLike) and not is_sql:
        parts = [_scan_file(file, roles, options) for file in find_files(source)]
        name = parts[0].origin.source if len(parts) == 1 else os.fspath(source)
        return _assemble(name, parts, options)
    if sparse.issparse(source) and not is_sql:
        entries = _scan_sparse(source, options)
    else:
        entries = scan_grid(source, options) if options.wide else scan_table(source, roles, options)
    return _assemble(entries.origin.source, [entries], options)


def _scan_file(file: File, roles: Roles, options: Options) -> Entries:
    if kind_of(file) == ".arff":
        return scan_arff(file, options)
    return scan_grid(file, options) if options.wide else scan_table(file, roles, options)


def _scan_sparse(matrix: Any, options: Options) -> Entries:
    """Every stored entry is a rating, zeros too, or a count of events. Ids are the indices."""
    if matrix.ndim != 2:
        raise LreapError("The sparse matrix needs a row for each user and a column for each item.")
    stored = matrix.tocoo()
    roles, value = (EVENTS, "count") if options.implicit else (RATINGS, "rating")
    frame = pd.DataFrame({"user": stored.row, "item": stored.col, value: stored.data})
    if options.implicit:
        frame = frame[stored.data != 0]
    entries = scan_table(frame, roles, replace(options, columns=None), "the sparse matrix")
    columns = {"user": "row", "item": "column", value: "value"}
    return replace(entries, origin=replace(entries.origin, form="sparse matrix", columns=columns))


def _on_scale(ratings: EventLog, scale: Scale | None) -> EventLog:
    if scale is None:
        return ratings
    if not usable(stars := ratings.values[ratings.starred], scale).all():
        raise LreapError(
            f"The ratings run from {stars.min():g} to {stars.max():g}, outside "
            f"the scale of {scale.low:g} to {scale.high:g}. Widen the scale, or leave it out."
        )
    return replace(ratings, declared_scale=scale)


def _assemble(source: str, parts: list[Entries], options: Options) -> EventLog:
    ratings = _joined(source, parts, options)
    for warning in ratings.origin.warnings if ratings.origin else ():
        log.warning("%s", warning)
    if ratings.duplicates and not options.implicit:
        kept = "last" if ratings.times is None else "latest"
        log.info(
            "Repeated pairs: %s. The %s rating of each counts.", f"{ratings.duplicates:,}", kept
        )
    return ratings


def _joined(source: str, parts: list[Entries], options: Options) -> EventLog:
    """One table from the parts of a source."""
    origin = parts[0].origin
    filled = [part for part in parts if len(part)]
    notes: Counter[str] = sum((Counter(part.origin.notes) for part in parts), Counter())
    if not filled:
        raise no_rows(source, notes, options)
    check_count(source, "rating", sum(map(len, filled)))
    starred = any(part.values is not None for part in filled)
    values = joined([part.ratings() for part in filled]) if starred else None
    users, rows = merge_ids([part.texts["user"] for part in filled])
    items, columns = merge_ids([part.texts["item"] for part in filled])
    check_count(source, "user", len(users))
    check_count(source, "item", len(items))
    timed = [part.times for part in filled if part.times is not None]
    warnings = tuple(warning for part in parts for warning in part.origin.warnings)
    if 0 < len(timed) < len(filled):
        warnings += (SOME_TIMES.format(source),)
    times = joined(timed) if len(timed) == len(filled) else None
    ratings = EventLog(users, items, rows, columns, values, times, declared_scale=options.scale)
    if options.implicit:
        ratings, more = as_events(ratings, filled)
        notes.update(more)
    ratings = in_order(ratings)
    if any(part.origin.columns != filled[0].origin.columns for part in filled):
        warnings += (DIFFERENT_COLUMNS.format(source),)
    warnings += (*id_diagnostics(source, "user", users), *id_diagnostics(source, "item", items))
    if options.scale is None and ratings.has_stars:
        warnings += tuple(value_diagnostics(source, origin.columns.get("rating", "?"), ratings))
    form = f"{len(parts):,} files; the first is " * (len(parts) > 1) + origin.form
    bad_rows = sum(part.origin.bad_rows for part in parts)
    origin = Origin(source, form, origin.columns, bad_rows, warnings, origin.unused, dict(notes))
    return replace(ratings, origin=origin)
