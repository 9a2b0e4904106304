"""Small pandas frames, quickly. Working out types is most of what the usual constructor costs."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lreap.arrays import Array

# What this version of pandas makes of text. From version 3 it is an Arrow array.
_TEXT: Any = pd.Series([""]).dtype
_ARROW_TEXT = pa.large_string()
# pandas' interface for libraries that bring their own typed columns, also from version 3.
_BLOCKS: Any = getattr(_TEXT, "storage", None) == "pyarrow" and getattr(pd.api, "internals", None)


def frame(columns: dict[str, Array | str], size: int) -> pd.DataFrame:
    """As `pd.DataFrame(columns, copy=False)`, of `size` rows. Any objects must be text."""
    if not (_BLOCKS and size):
        return pd.DataFrame(columns, copy=False)
    header, places = _header(*columns)
    blocks = [(_block(column, size), places[at]) for at, column in enumerate(columns.values())]
    index = pd.RangeIndex.from_range(range(size))
    table: pd.DataFrame = _BLOCKS.create_dataframe_from_blocks(blocks, index, header.view())
    return table


def _block(column: Array | str, size: int) -> Any:
    if isinstance(column, str):
        return _repeated(column, size).copy()
    return _texts(column) if column.dtype.kind in "OU" else column[None]


def _texts(column: Array) -> Any:
    return pd.arrays.ArrowStringArray(pa.array(column, _ARROW_TEXT), dtype=_TEXT)  # type: ignore[call-arg]


@lru_cache(maxsize=4)
def _repeated(text: str, size: int) -> Any:
    """Every stranger has the same name."""
    return _texts(np.array([text], object).repeat(size))


@cache
def _header(*names: str) -> tuple["pd.Index[str]", list[Array]]:
    return pd.Index(names), [np.array([place]) for place in range(len(names))]
