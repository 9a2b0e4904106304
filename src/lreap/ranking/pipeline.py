"""The one way from a query to its lists: candidates, their scores, then the rules."""

from dataclasses import replace

import numpy as np

from lreap.ranking.model import Model
from lreap.ranking.query import Controls, Lists, Query
from lreap.ranking.rules import arranged

# The most scores of one source to hold at once.
BLOCK_CELLS = 2**20


def top_lists(model: Model, query: Query, controls: Controls) -> Lists:
    """A list for each of the query's people, however many they are."""
    size = min(max(BLOCK_CELLS // max(len(controls.allowed), 50 * controls.n), 8), 256)
    if len(query) <= size:
        return _block_lists(model, query, controls)
    blocks = (query.between(first, first + size) for first in range(0, len(query), size))
    lists = [_block_lists(model, block, controls) for block in blocks]
    return Lists(*map(np.concatenate, zip(*lists, strict=True)))


def _block_lists(model: Model, query: Query, controls: Controls) -> Lists:
    if query.cart is None or query.cart.row_counts.all():
        return arranged(model, query, controls)
    # Nothing goes with an empty cart, so its owner gets a plain list.
    lists = arranged(model, replace(query, cart=None), controls)
    rows = np.flatnonzero(query.cart.row_counts)
    if len(rows):
        lists.items[rows], lists.scores[rows] = arranged(model, query.take(rows), controls)
    return lists
