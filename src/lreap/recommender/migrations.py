"""Model files of older formats, brought up to today's one step at a time."""

from collections.abc import Callable
from typing import Any, TypeAlias

from lreap.arrays import Array
from lreap.errors import ModelFileError
from lreap.recommender.format_2 import from_2
from lreap.storage import crc32
from lreap.training.algorithm import Algorithm

Header: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, Array]

# The list stage of a file before this format is learnt again from its data.
FIRST_WITH_RANKER = 3


def _from_1(header: Header, arrays: Arrays, algorithm: Algorithm) -> None:
    """Format 1 has a checksum of its own kind, and no times, events, catalogue or provenance."""
    if header.pop("checksum") != crc32([header["model"], header["settings"]], arrays):
        raise ModelFileError("its checksum does not match")
    header["provenance"] = {}
    arrays["ratings/indptr"] = arrays.pop("ratings/starts")


def _from_2(header: Header, arrays: Arrays, algorithm: Algorithm) -> None:
    from_2(arrays, algorithm)


# The step at each number turns that format into the next, in place.
MIGRATIONS: dict[int, Callable[[Header, Arrays, Algorithm], None]] = {1: _from_1, 2: _from_2}
FORMAT = max(MIGRATIONS) + 1


def migrate(header: Header, arrays: Arrays, algorithm: Algorithm) -> None:
    for version in range(header["version"], FORMAT):
        MIGRATIONS[version](header, arrays, algorithm)
