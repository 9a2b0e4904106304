"""Results as pandas frames, with ids and titles in place of positions."""

from typing import Any

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array, Indices, Mask
from lreap.ranking.attributes import strengths
from lreap.ranking.first_reasons import is_lifted, with_lone_cart
from lreap.ranking.pipeline import top_lists
from lreap.ranking.query import Controls, Query
from lreap.ranking.reasons import list_reasons
from lreap.recommender.fitted import Fitted
from lreap.recommender.frames import frame
from lreap.recommender.requests import People
from lreap.recommender.sentences import BOOSTED, PEERS, PINNED, sentence


def item_table(fitted: Fitted, **columns: Any) -> pd.DataFrame:
    """A frame of the columns, of which `item` holds positions. Titles follow, if there are any."""
    items = columns["item"]
    columns["item"] = fitted.log.items.names.take(items)
    if fitted.titles:
        columns["title"] = fitted.item_titles.take(items)
    return frame(columns, len(items))


def list_table(fitted: Fitted, people: People, controls: Controls, fallback: bool) -> pd.DataFrame:
    """A list for each person. With `fallback`, a column marks those who have no history."""
    lists = top_lists(fitted.model, people.query, controls)
    listed = lists.items != UNKNOWN
    (rows, places), items = listed.nonzero(), lists.items[listed]
    users = people.names[0] if len(people.names) == 1 and len(rows) else people.names[rows]
    table = item_table(fitted, user=users, rank=places + 1, item=items, score=lists.scores[listed])
    if controls.reasons:
        columns = reason_columns(fitted, people.query, controls, lists.items)
        table["reason"], table["because"] = columns
    if controls.explore:
        table["explored"] = fitted.model.is_new[items]
    if fallback:
        table["fallback"] = gets_default(people.query)[rows]
    return table


def gets_default(query: Query) -> Mask:
    """Those of whom nothing is known that moves a list."""
    return np.asarray((query.histories.row_counts == 0) & (strengths(query) == 0))


def reason_columns(
    fitted: Fitted, query: Query, controls: Controls, lists: Indices
) -> tuple[Array, Array]:
    """For each listed item, row by row: a sentence, and the id of the item behind it or `None`."""
    names, sentences, causes = fitted.log.items.names, [], []
    for row, items in enumerate(lists):
        person = query.between(row, row + 1)
        history = person.histories
        listed = items[items != UNKNOWN]
        reasons = list_reasons(fitted.model, person, controls, listed)
        reasons = with_lone_cart(fitted.model, person, controls, listed, reasons)
        lifted = is_lifted(fitted.model, person, controls, listed)
        for item, reason, by_peers in zip(listed.tolist(), reasons, lifted, strict=True):
            cause = None if reason.entry == UNKNOWN else names[history.indices[reason.entry]]
            title = fitted.titles.get(cause) or cause if cause else ""
            words = sentence(reason, person, fitted, title)
            if by_peers and cause is None:
                words = PEERS
            if controls.pins and item in controls.pins.items:
                words = PINNED
                cause = None
            elif controls.boosts and controls.boosts.factors[item] > 1:
                words += BOOSTED
            sentences.append(words)
            causes.append(cause)
    return np.array(sentences, object), np.array(causes, object)
