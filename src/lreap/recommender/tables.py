"""Results as pandas frames, with ids and titles in place of positions."""

from typing import Any

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array, Indices
from lreap.ranking.pipeline import top_lists
from lreap.ranking.query import Controls, Query
from lreap.ranking.reasons import list_reasons
from lreap.recommender.fitted import Fitted
from lreap.recommender.frames import frame
from lreap.recommender.requests import People


def item_table(fitted: Fitted, **columns: Any) -> pd.DataFrame:
    """A frame of the columns, of which `item` holds positions. Titles follow, if there are any."""
    items = columns["item"]
    columns["item"] = fitted.ratings.items.names.take(items)
    if fitted.titles:
        columns["title"] = fitted.item_titles.take(items)
    return frame(columns, len(items))


def list_table(fitted: Fitted, people: People, controls: Controls, fallback: bool) -> pd.DataFrame:
    """A list for each person. With `fallback`, a column marks those who have no history."""
    query = Query(people.batch, controls)
    lists = top_lists(fitted.ranker, query)
    listed = lists.items != UNKNOWN
    (rows, places), items = listed.nonzero(), lists.items[listed]
    users = people.names[0] if len(people.names) == 1 and len(rows) else people.names[rows]
    table = item_table(fitted, user=users, rank=places + 1, item=items, score=lists.scores[listed])
    if controls.reasons:
        table["reason"], table["because"] = reason_columns(fitted, query, lists.items)
    if controls.explore:
        table["explored"] = fitted.ranker.is_new[items]
    if fallback:
        table["fallback"] = people.batch.histories.row_counts[rows] == 0
    return table


def reason_columns(fitted: Fitted, query: Query, lists: Indices) -> tuple[Array, Array]:
    """For each listed item, row by row: a sentence, and the id of the item behind it or `None`."""
    names, sentences, causes = fitted.ratings.items.names, [], []
    for row, items in enumerate(lists):
        person, listed = query.people.between(row, row + 1), items[items != UNKNOWN]
        reasons = list_reasons(fitted.algorithm, fitted.ranker, person, query.controls, listed)
        for reason, cause in reasons:
            name = None if cause == UNKNOWN else names[cause]
            sentences.append(reason.value.format(name and (fitted.titles.get(name) or name)))
            causes.append(name)
    return np.array(sentences, object), np.array(causes, object)
