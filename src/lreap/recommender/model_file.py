"""The model file: one safetensors file, which holds no code. docs/model-file.md has its layout."""

import json
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lreap.arrays import Array
from lreap.data.dataset import Dataset, to_matrix
from lreap.data.matrix import RatingMatrix
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary
from lreap.errors import ModelFileError
from lreap.ranking.calibration import Calibration
from lreap.ranking.interest.model import Interest
from lreap.recommender.fitted import Fitted
from lreap.storage import PathLike, StoredArrays, nested, reading_arrays, write_arrays
from lreap.training.algorithm import Algorithm

KIND = "model"
FORMAT = 1


def write_model(fitted: Fitted, path: PathLike) -> None:
    ratings = fitted.ratings
    header = {"model": fitted.algorithm.name, "settings": fitted.algorithm.settings()}
    arrays = {
        "users": _packed(ratings.users.names.tolist()),
        "items": _packed(ratings.items.names.tolist()),
        "titles": _packed(dict(fitted.titles)),
        "ratings/scale": np.array(ratings.scale, np.float64),
        "ratings/starts": fitted.matrix.indptr,
        "ratings/items": ratings.columns,
        "ratings/values": ratings.values,
        **nested("scorer", fitted.scorer.arrays()),
        **nested("calibration", fitted.calibration.arrays()),
        **nested("interest", fitted.interest.arrays() if fitted.interest else {}),
    }
    write_arrays(path, KIND, FORMAT, {**header, "checksum": checksum(header, arrays)}, arrays)


def read_model(path: PathLike, algorithm_named: Callable[[str], Algorithm]) -> Fitted:
    """Load a model. The checksum notices damage; the other checks hold even if it was redone."""
    with reading_arrays(path, KIND, FORMAT) as (header, stored):
        if header["version"] != FORMAT or header["checksum"] != checksum(header, stored.arrays):
            raise ModelFileError("its checksum does not match")
        algorithm = algorithm_named(header["model"]).with_settings(header["settings"])
        if None in algorithm.settings().values():
            raise ModelFileError("a setting has no value")
        ratings = _read_ratings(stored)
        matrix = to_matrix(ratings)
        titles = _unpacked(stored, "titles")
        if not all(isinstance(title, str) for title in titles.values()):
            raise ModelFileError("a title is not text")
        has_interest = "interest/items" in stored
        return Fitted(
            algorithm,
            ratings,
            matrix,
            titles,
            algorithm.load_scorer(stored.under("scorer"), matrix),
            Interest.load(stored.under("interest"), matrix.n_columns) if has_interest else None,
            Calibration.load(stored.under("calibration")),
        )


def checksum(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> int:
    """CRC-32 of the model's name and settings, and of each array's name, type, shape and bytes."""
    layout = {name: [array.dtype.name, array.shape] for name, array in arrays.items()}
    total = zlib.crc32(_packed([header["model"], header["settings"], layout]).data)
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total


def _packed(value: object) -> Array:
    return np.frombuffer(json.dumps(value, sort_keys=True).encode(), np.uint8)


def _unpacked(stored: StoredArrays, name: str) -> Any:
    try:
        return json.loads(stored.take(name, np.uint8, None).tobytes())
    except RecursionError:
        raise ModelFileError(f"its {name} are not plain text") from None


def _read_ids(stored: StoredArrays, name: str) -> Vocabulary:
    names = _unpacked(stored, name)
    is_text = isinstance(names, list) and all(isinstance(one, str) for one in names)
    if not is_text or not names or len(set(names)) < len(names):
        raise ModelFileError(f"its {name} are not distinct ids")
    return Vocabulary(names)


def _read_ratings(stored: StoredArrays) -> Dataset:
    users, items = _read_ids(stored, "users"), _read_ids(stored, "items")
    scale = Scale(*stored.take("ratings/scale", np.float64, 2).tolist())
    indptr = stored.take("ratings/starts", np.int64, len(users) + 1)
    columns = stored.take("ratings/items", np.int32, None)
    values = stored.take("ratings/values", np.float64, len(columns))
    if indptr[0] != 0 or indptr[-1] != len(columns) or (indptr[1:] <= indptr[:-1]).any():
        raise ModelFileError("its ratings do not match its users")
    ascending = columns[1:] > columns[:-1]
    ascending[indptr[1:-1] - 1] = True
    if columns.min() < 0 or columns.max() >= len(items) or not ascending.all():
        raise ModelFileError("its ratings do not match its items")
    if not scale.low <= values.min() <= values.max() <= scale.high < scale.low + np.inf:
        raise ModelFileError("its ratings do not match its scale")
    rows = RatingMatrix(indptr, columns, values, len(items)).rows()
    return Dataset(users, items, rows, columns, values, declared_scale=scale)
