"""Results as pandas frames, with ids and titles in place of positions."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array, Indices
from lreap.ranking.pipeline import top_lists
from lreap.ranking.query import Controls, Query
from lreap.ranking.reasons import list_reasons
from lreap.recommender.fitted import Fitted
from lreap.recommender.requests import People

# What this version of pandas makes of text.
_TEXT: Any = pd.Series([""]).dtype


def item_table(fitted: Fitted, **columns: Any) -> pd.DataFrame:
    """A frame of the columns, of which `item` holds positions. Titles follow, if there are any."""
    items = columns["item"]
    columns["item"] = fitted.ratings.items.names[items]
    if fitted.titles:
        columns["title"] = fitted.item_titles[items]
    # Working out the types of text and of the header is most of what a small frame costs.
    cells = (pd.array(c, _TEXT, copy=False) if _is_text(c) else c for c in columns.values())
    table = pd.DataFrame(dict(enumerate(cells)), pd.RangeIndex(len(items)), copy=False)
    table.columns = _header(*columns).view()
    return table


def _is_text(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype == object and len(column) > 0


@cache
def _header(*names: str) -> "pd.Index[str]":
    return pd.Index(names)


def list_table(fitted: Fitted, people: People, controls: Controls, fallback: bool) -> pd.DataFrame:
    """A list for each person. With `fallback`, a column marks those who have no history."""
    query = Query(people.batch, controls)
    lists = top_lists(fitted.ranker, query)
    rows, places = listed = np.nonzero(lists.items != UNKNOWN)
    table = item_table(
        fitted,
        user=people.names[rows],
        rank=places + 1,
        item=lists.items[listed],
        score=lists.scores[listed],
    )
    if controls.reasons:
        table["reason"], table["because"] = reason_columns(fitted, query, lists.items)
    if controls.explore:
        table["explored"] = fitted.ranker.is_new[lists.items[listed]]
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
