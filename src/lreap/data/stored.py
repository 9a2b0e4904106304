"""A data set as the arrays of a model file, and back."""

import numpy as np

from lreap.arrays import Array
from lreap.data.catalogue import Catalogue, Column
from lreap.data.dataset import Dataset
from lreap.data.events import Events, EventWeights
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary
from lreap.errors import ModelFileError
from lreap.storage import StoredArrays, as_json, nested


def dataset_arrays(data: Dataset) -> dict[str, Array]:
    arrays = {
        "users": as_json(data.users.names.tolist()),
        "items": as_json(data.items.names.tolist()),
        "ratings/indptr": indptr_of(np.bincount(data.rows, minlength=len(data.users))),
        "ratings/items": data.columns,
        "ratings/values": data.values,
    }
    if data.declared_scale:
        arrays["ratings/scale"] = np.array(data.declared_scale, np.float64)
    if data.times is not None:
        arrays["ratings/times"] = data.times
    if events := data.events:
        kinds = {"counts": events.counts, "kinds": events.kinds, "names": as_json(events.names)}
        kinds["weighed"] = as_json(list(events.weights.kinds))
        kinds["weights"] = np.array([events.weights.repeats, *events.weights.kinds.values()], float)
        arrays |= nested("events", kinds)
    if data.catalogue:
        arrays |= nested("catalogue", _catalogue_arrays(data.catalogue))
    return arrays


def load_dataset(stored: StoredArrays) -> Dataset:
    users, items = _load_ids(stored, "users"), _load_ids(stored, "items")
    indptr = stored.take("ratings/indptr", np.int64, len(users) + 1)
    columns = stored.take("ratings/items", np.int32, None)
    size, has_events = len(columns), "events/counts" in stored
    values = stored.take("ratings/values", np.float64, size, gaps=has_events)
    matrix = RatingMatrix(indptr, columns, values, len(items))
    if not (matrix.is_sound() and matrix.row_counts.all()):
        raise ModelFileError("its ratings do not match its users and items")
    scale = None
    if "ratings/scale" in stored or not np.isnan(values).all():
        scale = Scale(*stored.take("ratings/scale", np.float64, 2).tolist())
        if ((values < scale.low) | (values > scale.high)).any() or np.isinf(scale.high - scale.low):
            raise ModelFileError("its ratings do not match its scale")
    return Dataset(
        *(users, items, matrix.rows(), columns, values),
        stored.take("ratings/times", np.float64, size) if "ratings/times" in stored else None,
        scale,
        events=_load_events(stored.under("events"), size) if has_events else None,
        catalogue=_load_catalogue(stored.under("catalogue")) if "catalogue/ids" in stored else None,
    )


def _load_ids(stored: StoredArrays, name: str) -> Vocabulary:
    names = stored.take_texts(name)
    if not names or len(set(names)) < len(names):
        raise ModelFileError(f"its {name} are not distinct")
    return Vocabulary(names)


def _load_events(stored: StoredArrays, size: int) -> Events:
    counts, kinds = stored.take("counts", np.int64, size), stored.take("kinds", np.uint32, size)
    names = tuple(stored.take_texts("names"))
    if counts.min() < 1 or int(kinds.max()) >> len(names):
        raise ModelFileError("its events have a count or a kind that is out of range")
    weighed = stored.take_texts("weighed")
    repeats, *weights = stored.take("weights", np.float64, 1 + len(weighed)).tolist()
    if not all(0 <= weight <= 1 for weight in (repeats, *weights)):
        raise ModelFileError("its events have a weight that is out of range")
    by_kind = dict(zip(weighed, weights, strict=True))
    return Events(counts, kinds, names, EventWeights(by_kind, repeats))


def _catalogue_arrays(catalogue: Catalogue) -> dict[str, Array]:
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


def _load_catalogue(stored: StoredArrays) -> Catalogue:
    items, names = _load_ids(stored, "ids"), stored.take_texts("names")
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
