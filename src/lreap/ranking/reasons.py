"""Why an item is in a list. A reason names an item only if the score falls without it."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Doubles, Indices, Mask, Offsets
from lreap.data.matrix import RatingMatrix
from lreap.data.views import NEUTRAL
from lreap.ranking.candidates import OWN, Candidates
from lreap.ranking.effects import effects, own_entries, suspects
from lreap.ranking.model import Model
from lreap.ranking.query import Controls, Query
from lreap.ranking.scoring import RankerScores, list_scores
from lreap.ranking.source import Source
from lreap.ranking.sources.transitions import TransitionSource
from lreap.ranking.sources.trend import TrendSource

# In a long history, only this many entries are tried for each item: those that do most alone.
SUSPECTS = 3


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


def list_reasons(model: Model, person: Query, controls: Controls, items: Indices) -> list[Reason]:
    """For each item of one person's list."""
    history = person.histories
    scores = list_scores(model, person, controls.love, controls.horizon)
    if isinstance(scores, RankerScores):
        leading = _leading(Candidates.given(scores.retrieval, items[None]), model.is_new[items])
    elif model.rating_model and model.rating_model.training.stars_only:
        return [_of_taste(history, is_new) for is_new in model.is_new[items]]
    else:
        leading = [Cause.HISTORY] * len(items)
    entries = suspects(model, person, controls, items, SUSPECTS)
    falls = effects(model, person, controls, items, entries)
    nameable = _nameable(history)[entries]
    own = own_entries(history, items)
    reasons = []
    for at, general in enumerate(_general(model, controls, items)):
        personal = _personal(leading[at], own[at], entries, falls[:, at], nameable)
        reasons.append(personal or Reason(general))
    return reasons


def _of_taste(history: RatingMatrix, is_new: bool) -> Reason:
    if len(history):
        return Reason(Cause.TASTE)
    return Reason(Cause.NEW if is_new else Cause.WELL_RATED)


def _nameable(history: RatingMatrix) -> Mask:
    """The entries that are neither dislikes nor rated below the middle of the scale."""
    rated_well = history.values >= NEUTRAL
    if history.starred is None:
        return rated_well
    return np.where(history.starred, rated_well, history.values > 0)


def _personal(
    leading: Cause, own_entry: int, entries: Offsets, falls: Doubles, nameable: Mask
) -> Reason | None:
    """What in the history is behind an item, whose score `falls` so far without each entry."""
    helps = falls > 0
    named = helps & nameable
    if own_entry in entries[named]:
        return Reason(Cause.HABIT, int(own_entry))
    if leading == Cause.POPULAR or not helps.any():
        return None
    if not named.any():
        return Reason(Cause.TASTE)
    return Reason(leading, int(entries[named][falls[named].argmax()]))


def _general(model: Model, controls: Controls, items: Indices) -> list[Cause]:
    """What can be said of each item, whoever asks."""
    if model.ranker and TrendSource.name in model.ranker.sources_for(controls.horizon):
        source = model.ranker.popularity
        is_new = source.trend.counts[items] == 0
        rises = (
            source.trend.forecast(source.forecaster.weights)[items] > source.trend.shares[0][items]
        )
    else:
        is_new = model.is_new[items]
        rises = np.full(len(items), bool(model.rating_model and model.rating_model.follows_trend))
    causes = np.full(len(items), Cause.POPULAR, object)
    causes[rises] = Cause.TRENDING
    causes[is_new] = Cause.NEW
    return list(causes)


def _leading(candidates: Candidates, is_new: Mask) -> list[Cause]:
    """For each item, the kind of source that gives most of its score."""
    if not candidates.people.likes_something[0]:
        return [Cause.POPULAR] * len(is_new)
    sources = [each for each in candidates.sources.values() if each.share and each.name != OWN]
    parts = [each.share * candidates.relative(each.name)[0, : len(is_new)] for each in sources]
    causes = np.array([_cause_of(each) for each in sources], object)[np.argmax(parts, axis=0)]
    # Only the catalogue knows of a new item, and it goes by the history.
    causes[is_new] = Cause.HISTORY
    return list(causes)


def _cause_of(source: Source) -> Cause:
    if not source.personal:
        return Cause.POPULAR
    return Cause.SEQUENCE if isinstance(source, TransitionSource) else Cause.HISTORY
