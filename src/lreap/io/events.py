"""From the good rows of a log to its events: kinds, counts, sessions, money and ids."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lreap.arrays import Array, Doubles, Indices, Mask
from lreap.data.kinds import IMPRESSION, RETURN, Meaning, is_purchase, meaning_of
from lreap.data.log import TEXT, EventLog, split_by_kind, taken
from lreap.data.vocabulary import Vocabulary
from lreap.io.diagnostics import loosely_spelled
from lreap.io.entries import Entries, TextColumn, joined, merge_ids

NO_QUANTITY = "rows left out for a quantity of 0"
RETURNS = "rows with a negative quantity, which take a purchase back"
SAME_ID = "rows left out for repeating an event's id"


def without_quantity(counts: Doubles, kinds: TextColumn | None) -> Mask:
    """The rows that are no event. A view often has a quantity of 0, and is a view all the same."""
    if kinds is None:
        return np.asarray(counts == 0)
    are_sales = np.array([_is_sale(name.casefold()) for name in kinds.names], np.bool_)
    return np.asarray((counts == 0) & are_sales[kinds.codes])


def as_events(log: EventLog, parts: Sequence[Entries]) -> tuple[EventLog, dict[str, int]]:
    """The log of these parts' rows, not yet sorted, and counts of what was made of some."""
    log = replace(log, implicit=True, amounts=_numbers(parts, "value", np.nan))
    notes = {}
    kinds = _texts(parts, "event")
    labels = _numbers(parts, "label", 1)
    if labels is not None and not labels.all():
        kinds = _renamed(kinds, labels == 0, lambda _: IMPRESSION)
    counts = _numbers(parts, "count", 1)
    if counts is not None:
        log = replace(log, counts=np.maximum(np.abs(counts), 1).astype(np.int64))
        if (counts < 0).any():
            kinds = _renamed(kinds, counts < 0, _undoing)
            notes[RETURNS] = int((counts < 0).sum())
    if sessions := _texts(parts, "session"):
        log = _with_sessions(log, sessions)
    ids = _texts(parts, "id")
    if ids and (ids.names != "").any():
        log = replace(log, ids=ids.names.astype(TEXT)[ids.codes])
        again = _repeated(log, ids)
        if again.any():
            log = taken(log, ~again)
            kinds = kinds and kinds.select(~again)
            notes[SAME_ID] = int(again.sum())
    return _with_kinds(log, kinds) if kinds else log, notes


def _is_sale(kind: str) -> bool:
    return not kind or is_purchase(kind)


def _undoing(kind: str) -> str:
    """What a row of this kind is if its quantity is negative."""
    if _is_sale(kind):
        return RETURN
    return f"remove_{kind}" if meaning_of(kind) == Meaning.TAKEN else kind


def _renamed(kinds: TextColumn | None, rows: Mask, rename: Callable[[str], str]) -> TextColumn:
    names, codes = kinds or _blank(len(rows))
    others = np.array([rename(name.casefold()) for name in names], object)
    return TextColumn(np.append(names, others), np.where(rows, codes + len(names), codes))


def _blank(rows: int) -> TextColumn:
    return TextColumn.of([""], np.zeros(rows, np.int32))


def _texts(parts: Sequence[Entries], role: str) -> TextColumn | None:
    """One column for all the parts. A name may stand in it more than once."""
    if not any(role in part.texts for part in parts):
        return None
    columns = [part.texts.get(role) or _blank(len(part)) for part in parts]
    if len(columns) == 1:
        return columns[0]
    starts = np.cumsum([0, *(len(column.names) for column in columns[:-1])], dtype=np.int32)
    codes = [column.codes + start for column, start in zip(columns, starts, strict=True)]
    return TextColumn(joined([column.names for column in columns]), joined(codes))


def _numbers(parts: Sequence[Entries], role: str, gap: float) -> Array | None:
    if not any(role in part.numbers for part in parts):
        return None
    return joined([part.numbers.get(role, np.broadcast_to(gap, len(part))) for part in parts])


def _with_sessions(log: EventLog, cells: TextColumn) -> EventLog:
    names, places = merge_ids([cells])
    if "" not in names:
        return replace(log, session_names=names, sessions=places)
    named = Vocabulary(name for name in names if name)
    sessions: Indices = named.positions(names)[places]
    return replace(log, session_names=named, sessions=sessions) if len(named) else log


def _repeated(log: EventLog, ids: TextColumn) -> Mask:
    """The rows that have the id, the user and the item of an earlier one."""
    places = pd.factorize(ids.names)[0][ids.codes]
    keys = pd.DataFrame({"id": places, "user": log.rows, "item": log.columns})
    return np.asarray(keys.duplicated().to_numpy() & (ids.names != "")[ids.codes])


def _with_kinds(log: EventLog, cells: TextColumn) -> EventLog:
    """A cell may hold several kinds: `view|cart`."""
    used = np.zeros(len(cells.names), np.bool_)
    used[cells.codes] = True
    labels = [
        [loosely_spelled(each.strip()) for each in name.split("|")] if is_used else []
        for name, is_used in zip(cells.names, used, strict=True)
    ]
    return split_by_kind(log, labels, cells.codes)
