"""From scored candidates to a list: the best, made diverse, with a share for new items."""

from dataclasses import replace

import numpy as np

from lreap.arrays import UNKNOWN, Floats
from lreap.kernels.top_k import mmr
from lreap.ranking.model import Model
from lreap.ranking.query import Controls, Lists
from lreap.ranking.scoring import ListScores

# A diverse list is chosen from this many more items than it holds.
DIVERSITY_POOL = 90


def arranged(scores: ListScores, model: Model, controls: Controls) -> Lists:
    if not controls.explore:
        return _chosen(scores, model, controls)
    kinds = ~model.is_new, model.is_new
    old, new = (
        _chosen(scores, model, replace(controls, allowed=controls.allowed & kind)) for kind in kinds
    )
    return _interleaved(old, new, controls)


def _chosen(scores: ListScores, model: Model, controls: Controls) -> Lists:
    if not controls.diversity:
        return _best(scores, controls, controls.n)
    pool = _best(scores, controls, min(controls.n + DIVERSITY_POOL, len(controls.allowed)))
    return _diversified(pool, model.similarity.vectors(len(controls.allowed)), controls)


def _best(scores: ListScores, controls: Controls, n: int) -> Lists:
    """The filters act before the cut, so that a narrow one still fills the list."""
    items, values = scores.candidates(controls, n)
    values[items == UNKNOWN] = -np.inf
    if (missing := n - items.shape[1]) > 0:
        items = np.pad(items, [(0, 0), (0, missing)], constant_values=UNKNOWN)
        values = np.pad(values, [(0, 0), (0, missing)], constant_values=-np.inf)
    return Lists(items, values).at(np.lexsort((items, -values))[:, :n])


def _diversified(pool: Lists, similarity: Floats, controls: Controls) -> Lists:
    """By maximal marginal relevance, with each row's scores stretched over 0..1."""
    listed = pool.items != UNKNOWN
    scores = np.where(listed, pool.scores, 0)
    above = np.where(listed, scores - pool.scores.min(1, initial=np.inf, where=listed)[:, None], 0)
    relevance = (above / np.maximum(above[:, :1], 1e-30)).astype(np.float32)
    places = np.empty((len(relevance), controls.n), np.int32)
    mmr(relevance, pool.items, similarity, controls.diversity, places)
    return pool.at(places)


def _interleaved(old: Lists, new: Lists, controls: Controls) -> Lists:
    """The new items' share, spread evenly among the others. Either fills in for the other."""
    n = controls.n
    share = max(int(controls.explore * n + 0.5), 1)
    slots = np.arange(1, share + 1) * n // share - 1
    spare = n + np.arange(n)
    places = [*np.setdiff1d(np.arange(n), slots), *spare[:share], *slots, *spare[share:]]
    both = Lists(*map(np.hstack, zip(old, new, strict=True)))
    return both.at(np.argsort(np.where(both.items == UNKNOWN, 2 * n, places), kind="stable")[:, :n])
