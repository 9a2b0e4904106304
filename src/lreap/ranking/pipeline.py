"""The one way from a query to its lists: score, retrieve through the filters, diversify."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lreap.arrays import UNKNOWN, Floats
from lreap.kernels.top_k import mmr
from lreap.ranking.exploration import with_new_items
from lreap.ranking.query import Controls, Lists, Query, QueryBatch, Scores
from lreap.ranking.ranker import Ranker
from lreap.ranking.retrieval import retrieve
from lreap.ranking.scoring import list_scores

# The most scores to hold at once.
BLOCK_CELLS = 2**22
# A diverse list is chosen from this many more items than it holds.
DIVERSITY_POOL = 90
LONGEST_PRUNED = 20


def top_lists(ranker: Ranker, query: Query) -> Lists:
    """A list for each of the query's people, however many they are."""
    blocks = [_block_lists(ranker, block) for block in _blocks(query)]
    return blocks[0] if len(blocks) == 1 else Lists(*map(np.concatenate, zip(*blocks, strict=True)))


def _blocks(query: Query) -> Iterator[Query]:
    people, controls = query
    size = min(max(BLOCK_CELLS // len(controls.allowed), 8), 1024)
    if len(people) <= size:
        return iter([query])
    return (Query(people.between(at, at + size), controls) for at in range(0, len(people), size))


def _block_lists(ranker: Ranker, query: Query) -> Lists:
    people, controls = query
    pruned = bool(ranker.scanned) and _is_ordinary(ranker, controls)
    scores = list_scores(ranker, people, controls.love, controls.horizon, pruned)
    best = partial(_best, ranker, scores, people)
    return with_new_items(best, controls, ranker.is_new) if controls.explore else best(controls)


def _is_ordinary(ranker: Ranker, controls: Controls) -> bool:
    """Whether a list stays as near the top as those that pruning was tried on."""
    depth: float = controls.n
    if controls.allowed is not ranker.every_item:
        left = int(ranker.matrix.column_counts @ controls.allowed)
        depth *= len(ranker.matrix) / max(left, 1)
    return depth <= LONGEST_PRUNED and controls.love <= ranker.default_love


def _best(ranker: Ranker, scores: Scores, people: QueryBatch, controls: Controls) -> Lists:
    query = Query(people, controls)
    if not controls.diversity:
        return retrieve(scores, query, controls.n)
    pool = retrieve(scores, query, min(controls.n + DIVERSITY_POOL, len(controls.allowed)))
    return _diversified(pool, ranker.item_similarity, controls)


def _diversified(pool: Lists, similarity: Floats, controls: Controls) -> Lists:
    """By maximal marginal relevance, with each row's scores stretched over 0..1."""
    listed = pool.items != UNKNOWN
    scores = np.where(listed, pool.scores, 0)
    above = np.where(listed, scores - pool.scores.min(1, initial=np.inf, where=listed)[:, None], 0)
    relevance = (above / np.maximum(above[:, :1], 1e-30)).astype(np.float32)
    places = np.empty((len(relevance), controls.n), np.int32)
    mmr(relevance, pool.items, similarity, controls.diversity, places)
    return pool.at(places)
