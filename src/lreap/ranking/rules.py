"""From scores to a list: filters, boosts, diversity, and then the places (docs/rules.md)."""

from dataclasses import replace

import numpy as np

from lreap.arrays import UNKNOWN, Floats, Indices, Mask
from lreap.kernels.candidates import entries_of
from lreap.kernels.placing import place
from lreap.kernels.scores import best_few
from lreap.kernels.top_k import mmr
from lreap.ranking.boosts import boosted_offers, boosted_scores
from lreap.ranking.model import Model
from lreap.ranking.query import NEVER, ONLY, Controls, Lists, Query
from lreap.ranking.scoring import ListScores, ModelScores, list_scores

# A diverse list is chosen from this many more items than it holds. So is a capped one, if its
# scores are a model's own.
POOL = 90
# A longer list is quicker to sort than to build by insertion.
LONGEST_INSERTED = 100
_NOTHING = np.empty(0, np.int32)


def arranged(model: Model, query: Query, controls: Controls) -> Lists:
    scores = list_scores(model, query, controls.love, controls.horizon)
    pool = _pool(scores, model, controls, len(query))
    if not (controls.explore or controls.pins or controls.caps):
        return pool
    if controls.pins:
        pinned = pool.items[:, : len(controls.pins.items)]
        stays = controls.allowed[pinned] & _may_be_pinned(query, pinned, controls.repeats)
        pinned[~stays] = UNKNOWN
    lists = _placed(pool, model, controls)
    for row in np.flatnonzero(lists.items[:, -1] == UNKNOWN).tolist() if controls.caps else ():
        allowed = _still_open(lists.items[row], controls)
        if allowed.any():
            one = slice(row, row + 1)
            if len(query) > 1:
                person = query.between(row, row + 1)
                scores = list_scores(model, person, controls.love, controls.horizon)
            own = Lists(pool.items[one], pool.scores[one])
            lists.items[one], lists.scores[one] = _filled_up(own, scores, model, controls, allowed)
    return lists


def _pool(scores: ListScores, model: Model, controls: Controls, n_rows: int) -> Lists:
    """The pins, and then the items in order of merit. With `explore`, the new ones come last."""
    if not controls.explore:
        return _ordered(scores, model, controls, n_rows)
    old = replace(controls, allowed=controls.allowed & ~model.is_new)
    new = replace(controls, allowed=controls.allowed & model.is_new, pins=None)
    return _side_by_side(_ordered(scores, model, old, n_rows), _ordered(scores, model, new, n_rows))


def _ordered(scores: ListScores, model: Model, controls: Controls, n_rows: int) -> Lists:
    """The filters act before the cut, so that a narrow one still fills the list."""
    n = controls.n
    if controls.diversity or (controls.caps and isinstance(scores, ModelScores)):
        n = min(n + POOL, len(controls.allowed))
    pool = _candidates(scores, model, controls, n, n_rows)
    pinned = None
    if controls.pins:
        count = len(controls.pins.items)
        pinned = Lists(pool.items[:, :count], pool.scores[:, :count])
        pool = Lists(pool.items[:, count:], pool.scores[:, count:])
    if controls.caps and n == controls.n:
        # The ranker has scored many more than `n`, which may take the places of capped items.
        n = max(n, pool.items.shape[1])
    best = _best(pool, n)
    if controls.diversity:
        vectors = model.similarity.vectors(len(controls.allowed))
        best = _diversified(best, vectors, controls.diversity, n if controls.caps else controls.n)
    return best if pinned is None else _side_by_side(pinned, best)


def _candidates(scores: ListScores, model: Model, controls: Controls, n: int, n_rows: int) -> Lists:
    """The pins come first."""
    more = []
    if controls.pins:
        more.append(controls.pins.items[None].repeat(n_rows, axis=0))
    if controls.boosts:
        more += boosted_offers(scores, model, controls, n)
    pool = scores.candidates(controls, n, more)
    if controls.boosts:
        return Lists(pool.items, boosted_scores(scores, model, controls.boosts, pool))
    return pool


def _best(pool: Lists, n: int) -> Lists:
    items, values = pool
    if n <= LONGEST_INSERTED:
        return Lists(*best_few(np.ascontiguousarray(items), np.ascontiguousarray(values), n))
    values[items == UNKNOWN] = -np.inf
    if (missing := n - items.shape[1]) > 0:
        items = np.pad(items, [(0, 0), (0, missing)], constant_values=UNKNOWN)
        values = np.pad(values, [(0, 0), (0, missing)], constant_values=-np.inf)
    return Lists(items, values).at(np.lexsort((items, -values))[:, :n])


def _diversified(pool: Lists, similarity: Floats, diversity: float, n: int) -> Lists:
    """By maximal marginal relevance, with each row's scores stretched over 0..1."""
    listed = pool.items != UNKNOWN
    scores = np.where(listed, pool.scores, 0)
    above = np.where(listed, scores - pool.scores.min(1, initial=np.inf, where=listed)[:, None], 0)
    relevance = (above / np.maximum(above[:, :1], 1e-30)).astype(np.float32)
    places = np.empty((len(relevance), n), np.int32)
    mmr(relevance, pool.items, similarity, diversity, places)
    return pool.at(places)


def _may_be_pinned(query: Query, pinned: Indices, repeats: str) -> Mask:
    """A pin gives way to the cart, and to a list of only new items or only repeats."""
    histories = query.histories
    if not len(histories) or (query.cart is None and repeats not in (NEVER, ONLY)):
        return np.full(pinned.shape, repeats != ONLY)
    entries = entries_of(histories.indptr, histories.indices, np.ascontiguousarray(pinned))
    had = entries != UNKNOWN
    if repeats == NEVER:
        return np.asarray(~had)
    outside = ~(had & query.in_cart[entries])
    if repeats == ONLY:
        return np.asarray(outside & had & (histories.values[entries] > 0))
    return np.asarray(outside)


def _placed(pool: Lists, model: Model, controls: Controls) -> Lists:
    share = max(int(controls.explore * controls.n + 0.5), 1) if controls.explore else 0
    pin_places = controls.pins.places if controls.pins else _NOTHING
    if controls.caps:
        caps = controls.caps.values.indptr, controls.caps.values.indices, controls.caps.limits
    else:
        caps = np.zeros(len(controls.allowed) + 1, np.int64), _NOTHING, _NOTHING
    places = place(pool.items, model.is_new, share, pin_places, caps, controls.n)
    lists = pool.at(places)
    lists.items[places == UNKNOWN] = UNKNOWN
    lists.scores[places == UNKNOWN] = -np.inf
    return lists


def _filled_up(
    pool: Lists, scores: ListScores, model: Model, controls: Controls, allowed: Mask
) -> Lists:
    """One person's list, with the best of the `allowed` items added until the caps are met."""
    while True:
        more = _pool(scores, model, replace(controls, allowed=allowed, pins=None), 1)
        is_spent = np.isin(more.items, np.append(pool.items, UNKNOWN)).all()
        pool = _side_by_side(pool, more)
        lists = _placed(pool, model, controls)
        if is_spent or lists.items[0, -1] != UNKNOWN:
            return lists
        allowed = _still_open(lists.items[0], controls)
        if not allowed.any():
            return lists


def _still_open(listed: Indices, controls: Controls) -> Mask:
    """The items that a list's caps leave room for. None are, if no cap has shortened it."""
    assert controls.caps
    values, limits = controls.caps
    is_full = np.bincount(values.take_rows(listed).indices, minlength=len(limits)) >= limits
    allowed = controls.allowed & is_full.any()
    allowed[values.rows()[is_full[values.indices]]] = False
    allowed[listed[listed != UNKNOWN]] = False
    return allowed


def _side_by_side(left: Lists, right: Lists) -> Lists:
    items = np.concatenate([left.items, right.items], axis=1)
    return Lists(items, np.concatenate([left.scores, right.scores], axis=1))
