"""Why an item is in a list: the largest part of its score, and the user's item behind that."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.models.implicit.trending import Trending
from lreap.ranking.horizons.model import UserHorizons
from lreap.ranking.query import Controls, QueryBatch, Scores
from lreap.ranking.ranker import Ranker
from lreap.ranking.timeless import NEUTRAL
from lreap.training.algorithm import Algorithm

# From here up, stars are a liking.
LIKED = 3.5
_BLOCK_CELLS = 2**22


class Reason(Enum):
    """A sentence, with room for the name of the user's item."""

    LIKED = "Because you liked {}"
    TRIED = "Because you tried {}"
    FOLLOWS = "Often follows {}"
    TRENDING = "Trending now"
    POPULAR = "Popular with others"
    TASTE = "Suits your taste"
    WELL_RATED = "Rated highly by others"
    NEW = "New in the catalogue"


_OF_OTHERS = (Reason.TRENDING, Reason.POPULAR, Reason.WELL_RATED)


class _Part(NamedTuple):
    """What one signal adds to each listed item's score, and the entry that gives most of it."""

    sizes: Array
    entries: Array


def list_reasons(
    algorithm: Algorithm, ranker: Ranker, person: QueryBatch, controls: Controls, items: Indices
) -> list[tuple[Reason, int]]:
    """For each item of one person's list, its reason and their item behind it, or `UNKNOWN`."""
    reasons = _largest_parts(algorithm, ranker, person, controls, items)
    # An item that nobody has taken is not trending, popular or well rated.
    untried = ranker.matrix.column_counts[items] == 0
    return [
        (Reason.NEW if new and reason in _OF_OTHERS else reason, cause)
        for (reason, cause), new in zip(reasons, untried, strict=True)
    ]


def _largest_parts(
    algorithm: Algorithm, ranker: Ranker, person: QueryBatch, controls: Controls, items: Indices
) -> list[tuple[Reason, int]]:
    history, taste = person.histories, ranker.taste
    if ranker.interest and not (taste and controls.love == 1):
        scores = ranker.interests(history, controls.horizon)
        general = Reason.TRENDING if isinstance(scores, UserHorizons) else Reason.POPULAR
        parts = _parts(ranker, history, scores, items)
    elif taste and algorithm.implicit:
        general = Reason.TRENDING if isinstance(algorithm, Trending) else Reason.POPULAR
        effects, nobodys = _alone(history, lambda some: taste.of(QueryBatch(some)), items)
        # Such a model has no part that is the same for all, unless it has no other.
        effects[effects == nobodys] = 0
        parts = [_general(items, 0), _part(history, np.ones(len(items)), effects)]
    else:
        return [(Reason.TASTE if len(history) else Reason.WELL_RATED, UNKNOWN)] * len(items)
    reasons = []
    for place, largest in enumerate(np.argmax([part.sizes for part in parts], axis=0)):
        entry = parts[largest].entries[place]
        if entry == UNKNOWN:
            reasons.append((general, UNKNOWN))
            continue
        starred = history.starred is None or history.starred[entry]
        own = Reason.LIKED if starred and history.values[entry] >= LIKED else Reason.TRIED
        reasons.append((own if largest == 1 else Reason.FOLLOWS, int(history.indices[entry])))
    return reasons


def _parts(ranker: Ranker, history: RatingMatrix, scores: Scores, items: Indices) -> list[_Part]:
    """What everybody gets, what interest adds for this history, and what its sequence does."""
    timed = scores if isinstance(scores, UserHorizons) else None
    timeless = timed.timeless if timed else ranker.timeless
    interest, rows = timeless.interest.of, np.zeros_like(items)
    seen = timed.histories if timed else ranker.timeless.felt(history)
    effects, nobodys = _alone(seen, interest, items)
    effects -= nobodys
    own, total = interest(seen).of_pairs(rows, items) - nobodys, scores.of_pairs(rows, items)
    if not timed:
        return [_general(items, total - own), _part(history, own, effects)]
    factors, transitions = timed.factors(rows, items), timed.model.transitions
    own, follows = own * factors, transitions.pair_scores(timed.pulls, rows, items) * factors
    apart, pairs = (_apart(history).indptr, *timed.pulls[1:]), _all_pairs(len(history), items)
    steps = transitions.pair_scores(apart, *pairs).reshape(effects.shape)
    personal = [_part(history, own, effects), _part(history, follows, steps)]
    # The two count together against what everybody gets.
    general = total - own - follows
    return [_general(items, general - np.maximum(np.minimum(own, follows), 0)), *personal]


def _alone(
    history: RatingMatrix, score: Callable[[RatingMatrix], Scores], items: Indices
) -> tuple[Floats, Array]:
    """The items' scores given each entry alone, shaped (entries, items), and given none."""
    apart, size = _apart(history), max(_BLOCK_CELLS // history.n_columns, 1)
    effects = np.empty((len(history), len(items)), np.float32)
    for first in range(0, len(history), size):
        some = apart.slice_rows(first, min(first + size, len(history)))
        scores = score(some).of_pairs(*_all_pairs(some.n_rows, items))
        effects[first : first + size] = scores.reshape(some.n_rows, len(items))
    # An empty history would get the default list's own mix, so this one's entries weigh nothing.
    weightless = replace(history, values=np.zeros_like(history.values))
    return effects, score(weightless).of_pairs(np.zeros_like(items), items)


def _all_pairs(n_rows: int, items: Indices) -> tuple[Indices, Indices]:
    return np.arange(n_rows, dtype=np.int32).repeat(len(items)), np.tile(items, n_rows)


def _apart(history: RatingMatrix) -> RatingMatrix:
    """A row for each entry."""
    return replace(history, indptr=np.arange(len(history) + 1))


def _general(items: Indices, sizes: Array | float) -> _Part:
    return _Part(np.zeros(len(items)) + sizes, np.full(len(items), UNKNOWN))


def _part(history: RatingMatrix, sizes: Array, effects: Floats) -> _Part:
    """Only an entry that raises the score, and is no dislike, can be its reason."""
    welcome = history.values >= NEUTRAL
    if history.starred is not None:
        welcome |= ~history.starred
    effects = np.vstack([np.zeros(len(sizes)), effects * welcome[:, None]])
    entries = effects.argmax(axis=0) - 1
    return _Part(np.where(entries == UNKNOWN, -np.inf, sizes), entries)
