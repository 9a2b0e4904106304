"""Model files of older formats, brought up to today's one step at a time."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from lreap.arrays import Array
from lreap.errors import ModelFileError
from lreap.models.implicit.sparse_ridge import Neighbours
from lreap.storage import crc32, nested

Header: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, Array]


def _from_1(header: Header, arrays: Arrays) -> None:
    """Format 1 has a checksum of its own kind, and no times, events, catalogue or provenance."""
    if header.pop("checksum") != crc32([header["model"], header["settings"]], arrays):
        raise ModelFileError("its checksum does not match")
    header["provenance"] = {}
    arrays["ratings/indptr"] = arrays.pop("ratings/starts")
    if "interest/recipe" in arrays:
        # The tail's own weight of ALS lives on in `gains`, until an update links the tail.
        shrinkage, als, _, links, popularity = arrays.pop("interest/recipe")
        arrays["interest/mix"] = np.array([shrinkage, als, max(links, 1e-6), popularity])
        arrays["interest/linking"] = np.array([1, 0.3, 100, 1, 0])
        none = Neighbours.none(len(arrays["interest/gains"]))
        arrays |= nested("interest/neighbours", none.arrays())


def _from_2(header: Header, arrays: Arrays) -> None:
    raise NotImplementedError


# The step at each number turns that format into the next, in place.
MIGRATIONS: dict[int, Callable[[Header, Arrays], None]] = {1: _from_1, 2: _from_2}
FORMAT = max(MIGRATIONS) + 1


def migrate(header: Header, arrays: Arrays) -> None:
    for version in range(header["version"], FORMAT):
        MIGRATIONS[version](header, arrays)
