"""A log as the arrays of a model file, and back."""

from typing import Any

import numpy as np

from lreap.arrays import Array
from lreap.data.catalogue import Catalogue, Column
from lreap.data.kinds import Kinds
from lreap.data.log import OPTIONAL, TEXT, EventLog
from lreap.data.matrix import indptr_of
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary
from lreap.errors import ModelFileError
from lreap.storage import StoredArrays, as_json, nested

_NUMBERS = [name for name in OPTIONAL if name != "ids"]


def log_arrays(log: EventLog) -> dict[str, Array]:
    events = {name: getattr(log, name) for name in _NUMBERS if getattr(log, name) is not None}
    events["indptr"] = indptr_of(np.bincount(log.rows, minlength=len(log.users)))
    events["items"] = log.columns
    if log.ids is not None:
        events["ids"] = as_json(log.ids.tolist())
    if log.sessions is not None:
        events["session_names"] = as_json(log.session_names.names.tolist())
    if log.declared_scale:
        events["scale"] = np.array(log.declared_scale, np.float64)
    arrays = {
        "users": as_json(log.users.names.tolist()),
        "items": as_json(log.items.names.tolist()),
        **nested("log", events),
    }
    if log.implicit:
        arrays |= nested("kinds", kinds_arrays(log.kinds))
    if log.catalogue:
        arrays |= nested("catalogue", catalogue_arrays(log.catalogue))
    return arrays


def load_log(stored: StoredArrays, is_outline: bool = False) -> EventLog:
    users = Vocabulary([]) if is_outline else _load_ids(stored, "users")
    events = stored.under("log")
    indptr = events.take("indptr", np.int64, len(users) + 1)
    columns = events.take("items", np.int32, None)
    if indptr[0] != 0 or indptr[-1] != len(columns) or (np.diff(indptr) < 1).any():
        raise ModelFileError("its events do not match its users")
    implicit = "kinds/names" in stored
    gaps = {"ratings": implicit, "amounts": True}
    fields: dict[str, Any] = {
        name: events.take(name, OPTIONAL[name].dtype, len(columns), gaps=gaps.get(name, False))
        for name in _NUMBERS
        if name in events or (name == "ratings" and not implicit)
    }
    if "ids" in events:
        fields["ids"] = np.array(events.take_texts("ids", len(columns)), TEXT)
    if "sessions" in events:
        fields["session_names"] = Vocabulary(events.take_texts("session_names"))
    if "scale" in events:
        fields["declared_scale"] = Scale(*events.take("scale", np.float64, 2).tolist())
    if implicit:
        fields["kinds"] = _load_kinds(stored.under("kinds"))
    if "catalogue/ids" in stored:
        fields["catalogue"] = load_catalogue(stored.under("catalogue"))
    fields["is_outline"] = is_outline
    rows = np.arange(len(users), dtype=np.int32).repeat(np.diff(indptr))
    log = EventLog(users, _load_ids(stored, "items"), rows, columns, implicit=implicit, **fields)
    _check(log)
    return log


def _check(log: EventLog) -> None:
    descends = (log.columns[1:] < log.columns[:-1]) & (log.rows[1:] == log.rows[:-1])
    if descends.any() or not _within(log.columns, 0, len(log.items) - 1):
        raise ModelFileError("its events do not match its users and items")
    if not (
        _within(log.codes, 0, len(log.kinds.named))
        and _within(log.sessions, -1, len(log.session_names) - 1)
        and _within(log.counts, 0, np.inf)
    ):
        raise ModelFileError("its events have a count, a kind or a session that is out of range")
    scale = log.declared_scale
    if log.has_stars and not (
        scale and _within(log.ratings, *scale) and np.isfinite(scale.high - scale.low)
    ):
        raise ModelFileError("its ratings do not match its scale")


def _within(column: Array | None, low: float, high: float) -> bool:
    return column is None or not ((column < low) | (column > high)).any()


def _load_ids(stored: StoredArrays, name: str, fewest: int = 1) -> Vocabulary:
    names = stored.take_texts(name)
    if len(names) < fewest or len(set(names)) < len(names):
        raise ModelFileError(f"its {name} are not distinct")
    return Vocabulary(names)


def kinds_arrays(kinds: Kinds) -> dict[str, Array]:
    return {
        "names": as_json(kinds.named),
        "weighed": as_json(list(kinds.weights)),
        "weights": np.array([kinds.repeats, *kinds.weights.values()], np.float64),
    }


def _load_kinds(stored: StoredArrays) -> Kinds:
    weighed = stored.take_texts("weighed")
    repeats, *weights = stored.take("weights", np.float64, 1 + len(weighed)).tolist()
    if not 0 <= repeats <= 1 or any(abs(weight) > 1 for weight in weights):
        raise ModelFileError("its events have a weight that is out of range")
    names = ("", *stored.take_texts("names"))
    return Kinds(names, dict(zip(weighed, weights, strict=True)), True, repeats)


def catalogue_arrays(catalogue: Catalogue) -> dict[str, Array]:
    columns = catalogue.columns
    return {
        "ids": as_json(catalogue.items.names.tolist()),
        "names": as_json(list(columns)),
        "kinds": as_json([column.kind for column in columns.values()]),
        **{
            str(at): as_json(values.tolist()) if values.dtype == object else values
            for at, (_, values) in enumerate(columns.values())
        },
    }


def load_catalogue(stored: StoredArrays) -> Catalogue:
    items, names = _load_ids(stored, "ids", fewest=0), stored.take_texts("names")
    kinds = stored.take_texts("kinds", len(names))
    columns = [_load_column(stored, str(at), kind, len(items)) for at, kind in enumerate(kinds)]
    return Catalogue(items, dict(zip(names, columns, strict=True)))


def _load_column(stored: StoredArrays, name: str, kind: str, size: int) -> Column:
    match kind:
        case "number" | "date":
            return Column(kind, stored.take(name, np.float64, size, gaps=True))
        case "vector":
            return Column(kind, stored.take(name, np.float32, size, None, gaps=True))
        case "category" | "words":
            return Column(kind, np.array(stored.take_texts(name, size), object))
        case "tags":
            tags = (tuple(map(str, own)) for own in stored.take_json(name))
            return Column(kind, np.fromiter(tags, object, size))
    raise ModelFileError(f"its catalogue has a column of the unknown kind {kind!r}")
