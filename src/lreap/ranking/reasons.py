"""Why an item is in a list. A reason names an item of the history only if the score falls without it."""

from dataclasses import replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Indices, Offsets
from lreap.data.views import NEUTRAL
from lreap.kernels.candidates import entries_of
from lreap.ranking.candidates import OWN, Candidates
from lreap.ranking.model import Model
from lreap.ranking.query import Controls, Query
from lreap.ranking.scoring import ListScores, RankerScores, list_scores
from lreap.ranking.sources.transitions import TransitionSource
from lreap.ranking.sources.trend import TrendSource

# In a longer history, only this many entries are tried for each item: those that do most alone.
SUSPECTS, SHORT_HISTORY = 3, 24
_BLOCK_CELLS = 2**21


class Cause(Enum):
    HISTORY = "an item of the history"
    SEQUENCE = "an item that it often follows"
    HABIT = "the item itself"
    TRENDING = "Trending now"
    POPULAR = "Popular with others"
    TASTE = "Suits your taste"
    WELL_RATED = "Rated highly by others"
    NEW = "New in the catalogue"


class Reason(NamedTuple):
    """`entry` is the place in the history of the item behind it, or `UNKNOWN`."""

    cause: Cause
    entry: int = UNKNOWN


def effects(
    model: Model, person: Query, controls: Controls, items: Indices, entries: Array
) -> Doubles:
    """How far each item's score falls without each entry of one history. Shaped (entries, items)."""
    whole = _scores(model, replace(person, users=None), controls).of(items[None])
    falls = np.empty((len(entries), len(items)))
    size = max(_BLOCK_CELLS // max(person.histories.n_columns, 8 * len(person.histories)), 1)
    for first in range(0, len(entries), size):
        without = person.without_each(entries[first : first + size])
        scores = _scores(model, without, controls).of(np.tile(items, (len(without), 1)))
        falls[first : first + size] = whole - scores
    return falls


def suspects(
    model: Model, person: Query, controls: Controls, items: Indices, count: int
) -> Offsets:
    """The entries of one history that may move the items' scores most: `count` for each item."""
    history = person.histories
    if len(history) <= max(count, SHORT_HISTORY):
        return np.arange(len(history))
    strongest = np.argsort(-_alone(model, person, controls, items), axis=0, kind="stable")[:count]
    own = entries_of(history.indptr, history.indices, items[None]).ravel()
    latest = [] if history.times is None else np.argsort(history.times, kind="stable")[-SUSPECTS:]
    return np.unique(
        np.concatenate([strongest.ravel(), own[own != UNKNOWN], latest]).astype(np.int64)
    )


def list_reasons(model: Model, person: Query, controls: Controls, items: Indices) -> list[Reason]:
    """For each item of one person's list."""
    history, scores = person.histories, _scores(model, person, controls)
    ranked = isinstance(scores, RankerScores)
    if not ranked and model.rating_model and model.rating_model.training.stars_only:
        reason = Reason(Cause.TASTE if len(history) else Cause.WELL_RATED)
        return [
            reason if len(history) or model.counts[item] else Reason(Cause.NEW) for item in items
        ]
    entries = suspects(model, person, controls, items, SUSPECTS)
    welcome = np.where(
        True if history.starred is None else history.starred,
        history.values >= NEUTRAL,
        history.values > 0,
    )
    entries = entries[welcome[entries]]
    falls = np.vstack([np.zeros(len(items)), effects(model, person, controls, items, entries)])
    causes = np.append(UNKNOWN, entries)[falls.argmax(axis=0)]
    general = _general(model, controls, items)
    personal = [Cause.HISTORY] * len(items)
    if isinstance(scores, RankerScores):
        personal = _leading(Candidates.given(scores.retrieval, items[None]), general)
    elif len(history) == 1:
        # Without its only item a history gets the default scores, which are on another scale.
        causes[:] = entries[0] if len(entries) and model.rating_model.is_personal else UNKNOWN
    own = entries_of(history.indptr, history.indices, items[None])[0]
    reasons = []
    for entry, own_entry, cause, shared in zip(
        causes.tolist(), own.tolist(), personal, general, strict=False
    ):
        if own_entry in entries and falls[1 + entries.searchsorted(own_entry), len(reasons)] > 0:
            reasons.append(Reason(Cause.HABIT, own_entry))
        elif entry == UNKNOWN or cause == shared:
            reasons.append(Reason(shared))
        else:
            reasons.append(Reason(cause, entry))
    return reasons


def _scores(model: Model, query: Query, controls: Controls) -> ListScores:
    return list_scores(model, query, controls.love, controls.horizon)


def _alone(model: Model, person: Query, controls: Controls, items: Indices) -> Doubles:
    """What each entry gives each item, as a history by itself. Shaped (entries, items)."""
    history = person.histories
    apart = Query(
        replace(
            history.plain(),
            indptr=np.arange(len(history) + 1),
            starred=history.starred,
            times=history.times,
        )
    )
    size, parts = max(_BLOCK_CELLS // history.n_columns, 1), []
    for first in range(0, len(history), size):
        some = apart.between(first, first + size)
        scores, tiled = _scores(model, some, controls), np.tile(items, (len(some), 1))
        if isinstance(scores, RankerScores):
            by_source = scores.retrieval.scores
            names = [name for name, each in scores.retrieval.sources.items() if each.personal]
            likes = scores.retrieval.people.likes_something[:, None]
            parts.append([by_source[name].of(tiled) * likes for name in names])
        else:
            parts.append([scores.of(tiled)])
    table = np.concatenate(parts, axis=1)
    shares: Doubles = (table / (np.abs(table).max(axis=1, keepdims=True) + 1e-12)).sum(axis=0)
    return shares


def _general(model: Model, controls: Controls, items: Indices) -> list[Cause]:
    """What can be said of each item, whoever asks."""
    rising = np.full(
        len(items), model.rating_model is not None and model.rating_model.follows_trend
    )
    known = model.counts[items] > 0
    if model.ranker and TrendSource.name in model.ranker.sources_for(controls.horizon):
        trend = model.ranker.popularity.trend
        rising = trend.forecast(model.ranker.popularity.weights)[items] > trend.shares[0][items]
        known = trend.counts[items] > 0
    return [
        Cause.NEW if not old else Cause.TRENDING if up else Cause.POPULAR
        for old, up in zip(known, rising, strict=True)
    ]


def _leading(candidates: Candidates, general: list[Cause]) -> list[Cause]:
    """For each item, the kind of source that gives most of its score."""
    parts = dict.fromkeys((Cause.HISTORY, Cause.SEQUENCE, Cause.POPULAR), np.zeros(len(general)))
    for name, source in candidates.sources.items():
        if name != OWN and source.share:
            cause = Cause.SEQUENCE if name == TransitionSource.name else Cause.HISTORY
            cause = cause if source.personal else Cause.POPULAR
            parts[cause] = np.maximum(
                parts[cause], source.share * candidates.relative(name)[0, : len(general)]
            )
    leading = [list(parts)[at] for at in np.argmax(list(parts.values()), axis=0)]
    return [
        shared if cause == Cause.POPULAR else cause
        for cause, shared in zip(leading, general, strict=True)
    ]
