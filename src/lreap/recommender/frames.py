"""Small pandas frames, quickly. Working out types is most of what the usual constructor costs."""

from functools import cache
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


def frame(columns: dict[str, Array]) -> pd.DataFrame:
    """As `pd.DataFrame(columns, copy=False)`, where a column of objects holds only text."""
    size = len(next(iter(columns.values())))
    if not (_BLOCKS and size):
        return pd.DataFrame(columns, copy=False)
    header, places = _header(*columns)
    blocks = [*zip(map(_block, columns.values()), places, strict=True)]
    index = pd.RangeIndex.from_range(range(size))
    table: pd.DataFrame = _BLOCKS.create_dataframe_from_blocks(blocks, index, header.view())
    return table


def _block(column: Array) -> Any:
    if column.dtype.kind in "OU":
        return pd.arrays.ArrowStringArray(pa.array(column, _ARROW_TEXT), dtype=_TEXT)  # type: ignore[call-arg]
    return column[None]


@cache
def _header(*names: str) -> tuple["pd.Index[str]", list[Array]]:
    return pd.Index(names), [np.array([place]) for place in range(len(names))]
