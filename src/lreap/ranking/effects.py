"""How much each entry of one person's history moves the scores of some items."""

from dataclasses import replace

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Indices, Offsets
from lreap.data.matrix import RatingMatrix
from lreap.kernels.candidates import entries_of
from lreap.ranking.model import Model
from lreap.ranking.query import Controls, Query
from lreap.ranking.scoring import ListScores, RankerScores, list_scores

# Every entry of a history is tried, up to this length. Of a longer one, the latest few always are.
SHORT_HISTORY = 24
LATEST = 3
# The most scores to hold at once.
_BLOCK_CELLS = 2**21


def effects(
    model: Model, person: Query, controls: Controls, items: Indices, entries: Offsets
) -> Doubles:
    """How far each item's score falls without each entry. Shaped (entries, items)."""
    history = person.histories
    whole = _scores(model, replace(person, users=None), controls).of(items[None])
    falls = np.empty((len(entries), len(items)))
    size = max(_BLOCK_CELLS // max(history.n_columns, 8 * len(history)), 1)
    for first in range(0, len(entries), size):
        without = person.without_each(entries[first : first + size])
        scores = _scores(model, without, controls).of(np.tile(items, (len(without), 1)))
        if model.rating_model and model.rating_model.is_personal:
            # With nothing left to go by, such a model's scores are popularity, on another scale.
            scores[without.histories.positive().row_counts == 0] = 0
        falls[first : first + size] = whole - scores
    return falls


def suspects(
    model: Model, person: Query, controls: Controls, items: Indices, count: int
) -> Offsets:
    """The entries that may move the items' scores most, ascending: about `count` for each item."""
    history = person.histories
    if len(history) <= max(count, SHORT_HISTORY):
        return np.arange(len(history))
    order = np.argsort(-_alone(model, history, controls, items), axis=0, kind="stable")
    own = own_entries(history, items)
    found = [order[:count].ravel(), own[own != UNKNOWN]]
    if history.times is not None:
        found.append(np.argsort(history.times, kind="stable")[-LATEST:])
    return np.unique(np.concatenate(found))


def own_entries(history: RatingMatrix, items: Indices) -> Offsets:
    """Where each item stands in one history, or `UNKNOWN`."""
    return entries_of(history.indptr, history.indices, items[None]).ravel()


def _scores(model: Model, query: Query, controls: Controls) -> ListScores:
    return list_scores(model, query, controls.love, controls.horizon)


def _alone(model: Model, history: RatingMatrix, controls: Controls, items: Indices) -> Doubles:
    """What each entry gives each item, as a history by itself. Shaped (entries, items)."""
    apart = Query(replace(history, indptr=np.arange(len(history) + 1), events=None))
    size = max(_BLOCK_CELLS // history.n_columns, 1)
    blocks = []
    for first in range(0, len(history), size):
        some = apart.between(first, first + size)
        blocks.append(_by_source(_scores(model, some, controls), np.tile(items, (len(some), 1))))
    table = np.concatenate(blocks, axis=1)
    # Sources have their own scales, so each is measured against its strongest entry.
    strongest = np.abs(table).max(axis=1, keepdims=True)
    return np.asarray((table / (strongest + 1e-12)).sum(axis=0))


def _by_source(scores: ListScores, items: Indices) -> Array:
    """The scores that follow from the history. Shaped (sources, people, items)."""
    if not isinstance(scores, RankerScores):
        return scores.of(items)[None]
    retrieval = scores.retrieval
    names = [name for name, source in retrieval.sources.items() if source.personal]
    table = np.array([retrieval.scores[name].of(items) for name in names])
    return np.asarray(table * retrieval.people.likes_something[:, None])
