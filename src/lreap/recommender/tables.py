"""Results as pandas frames, with ids and titles in place of positions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array, Indices
from lreap.ranking.pipeline import block_size, top_lists
from lreap.ranking.query import Audience
from lreap.recommender.controls import Controls
from lreap.recommender.fitted import Fitted


def item_table(fitted: Fitted, **columns: Any) -> pd.DataFrame:
    """A frame of the columns, of which `item` holds positions. Titles follow, if there are any."""
    items = columns["item"]
    columns["item"] = fitted.ratings.items.names[items]
    if fitted.titles:
        columns["title"] = fitted.item_titles[items]
    return pd.DataFrame(columns, copy=False)


def list_table(
    fitted: Fitted,
    names: Array,
    audience_of: Callable[[Indices], Audience],
    controls: Controls,
    mark_fallback: bool,
) -> pd.DataFrame:
    """A list for each name, worked out in blocks. `audience_of` takes positions in `names`."""
    pieces = [(np.empty(0, int), np.empty(0, int), np.empty(0, int), np.empty(0))]
    fallback = np.zeros(len(names), np.bool_)
    size = block_size(fitted)
    for first in range(0, len(names), size):
        block = np.arange(first, min(first + size, len(names)), dtype=np.int32)
        audience = audience_of(block)
        fallback[block] = audience.histories.row_counts == 0
        lists = top_lists(fitted, audience, controls)
        listed = np.nonzero(lists.items != UNKNOWN)
        pieces.append((first + listed[0], listed[1], lists.items[listed], lists.scores[listed]))
    users, places, items, scores = map(np.concatenate, zip(*pieces, strict=True))
    table = item_table(fitted, user=names[users], rank=places + 1, item=items, score=scores)
    if mark_fallback:
        table["fallback"] = fallback[users]
    return table
