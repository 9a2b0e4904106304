"""Results as pandas frames, with ids and titles in place of positions."""

from typing import Any

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN
from lreap.ranking.pipeline import top_lists
from lreap.ranking.query import Controls, Query
from lreap.recommender.fitted import Fitted
from lreap.recommender.requests import People


def item_table(fitted: Fitted, **columns: Any) -> pd.DataFrame:
    """A frame of the columns, of which `item` holds positions. Titles follow, if there are any."""
    items = columns["item"]
    columns["item"] = fitted.ratings.items.names[items]
    if fitted.titles:
        columns["title"] = fitted.item_titles[items]
    return pd.DataFrame(columns, copy=False)


def list_table(fitted: Fitted, people: People, controls: Controls, fallback: bool) -> pd.DataFrame:
    """A list for each person. With `fallback`, a column marks those who have no history."""
    lists = top_lists(fitted.ranker, Query(people.batch, controls))
    rows, places = listed = np.nonzero(lists.items != UNKNOWN)
    table = item_table(
        fitted,
        user=people.names[rows],
        rank=places + 1,
        item=lists.items[listed],
        score=lists.scores[listed],
    )
    if fallback:
        table["fallback"] = people.batch.histories.row_counts[rows] == 0
    return table
