"""Learning what each kind of event is worth, by how well links on them find what users buy.

The goal is the kind whose name says that money changed hands, or else the rarest, since a funnel
narrows; and anything with high stars. The other kinds start on a ladder by rarity, and move while
that clearly helps to find hidden goals.
"""

import logging
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lreap.arrays import Array, Doubles, Floats
from lreap.data.dataset import Dataset, to_matrix
from lreap.data.events import PLAIN, Events, EventWeights
from lreap.data.splitters import MOST_USERS, Holdout, random_places
from lreap.data.tails import without_robots
from lreap.errors import LreapError
from lreap.ranking.interest.fitting import FEWEST_VALIDATED, links_alone
from lreap.ranking.interest.validation import HoldoutEvaluator, lead
from lreap.training.trainer import Run

log = logging.getLogger(__name__)

# The weights that a kind may learn. The goal alone has 1, so that taste sees it preferred.
LADDER = (0.05, 0.12, 0.25, 0.4, 0.6, 0.8)
REPEATS = (0.3, 0.0, 0.8)
CLEAR_LEAD, MOST_TUNED = 1.5, 6
# Trials are on a sample of the log.
MOST_ITEMS, MOST_ENTRIES = 4_096, 300_000
# Without a telling name, a kind needs this share of the pairs to be the goal.
RAREST_GOAL = 0.005
LIKED = 3.5
_GOALS = re.compile("purchas|buy|bought|order|transaction|paid|sale|sold|booking|conver")
_REFUSALS = re.compile("dislike|unlike|down$|remov|return|refund|cancel|skip|hide|dismiss|report")
_STREAM = 7015


def with_event_weights(data: Dataset, given: Mapping[Any, Any] | None, run: Run) -> Dataset:
    """The data, with a weight for each kind of its events: as `given`, or else learnt."""
    fixed = _checked(given or {}, data.events)
    if not (events := data.events) or data.starred.all():
        return data
    counts = _pairs_by_kind(events.take(~data.starred))
    goal = _goal(counts, fixed)
    free = [kind for kind in counts if kind not in fixed and kind != goal]
    weights = EventWeights(_first_guess(free, goal) | fixed)
    if (goal or data.has_stars or events.counts.max() > 1) and (judge := _judge(data, goal, run)):
        weights = _improved(weights, free[:MOST_TUNED], events.counts.max() > 1, judge)
    if events.names:
        ordered = sorted(weights.kinds.items(), key=lambda pair: pair[1])
        log.info("Weights of events: %s.", ", ".join(f"{k or 'no kind'} {w:g}" for k, w in ordered))
    return replace(data, events=replace(events, weights=weights))


def with_given_weights(data: Dataset, given: Mapping[Any, Any] | None) -> Dataset:
    """The data, with only the `given` weights, which then go with every part of it."""
    weights = EventWeights(_checked(given or {}, data.events))
    return replace(data, events=data.events and replace(data.events, weights=weights))


def _checked(given: Mapping[Any, Any], events: Events | None) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise LreapError('event_weights maps kinds to numbers, such as {"view": 0.2}.')
    names, fixed = events.names if events else (), {}
    for kind, value in given.items():
        if (name := str(kind).strip().casefold()) not in names:
            known = f"The kinds are: {', '.join(names)}." if names else _NO_KINDS
            raise LreapError(f"There is no kind of event {name[:60]!r} to weigh. {known}")
        try:
            fixed[name] = float(value)
        except (TypeError, ValueError, OverflowError):
            fixed[name] = math.nan
        if not 0 <= fixed[name] < math.inf:
            raise LreapError(f"The weight of {name!r} must be a number, 0 or more, not {value!r}.")
    largest = max([1, *fixed.values()])
    return {name: weight / largest for name, weight in fixed.items()}


_NO_KINDS = "Kinds come from an `event` column, in a table that is read with --implicit."


def _pairs_by_kind(events: Events) -> dict[str, int]:
    """Commonest first."""
    counts = {name: int(events.has(name).sum()) for name in ("", *events.names)}
    return {name: n for name, n in sorted(counts.items(), key=lambda pair: -pair[1]) if n}


def _goal(counts: Mapping[str, int], fixed: Mapping[str, float]) -> str:
    """Empty, if no kind stands above another."""
    if fixed and max(fixed.values()) == 1:
        return max(fixed, key=fixed.__getitem__)
    kinds = [kind for kind in counts if kind and kind not in fixed and not _REFUSALS.search(kind)]
    named = [kind for kind in kinds if _GOALS.search(kind)]
    common = [kind for kind in kinds if counts[kind] >= RAREST_GOAL * sum(counts.values())]
    return [*named, *common[::-1], ""][0] if len(counts) > 1 else ""


def _first_guess(kinds: list[str], goal: str) -> dict[str, float]:
    """For the kinds but the goal, commonest first."""
    welcome = [kind for kind in kinds if not _REFUSALS.search(kind)]
    rungs = np.linspace(3, len(LADDER) - 1, len(welcome)).round().astype(int)
    guesses = dict.fromkeys(kinds, LADDER[0])
    guesses |= {
        kind: LADDER[at] if goal else PLAIN for kind, at in zip(welcome, rungs, strict=True)
    }
    return guesses | ({goal: 1.0} if goal else {})


def _improved(
    weights: EventWeights, kinds: list[str], repeats: bool, judge: Callable[[EventWeights], Doubles]
) -> EventWeights:
    best = judge(weights)

    def adopts(rival: EventWeights) -> bool:
        nonlocal weights, best
        if wins := lead(quality := judge(rival), best) > CLEAR_LEAD:
            weights, best = rival, quality
        return wins

    for kind in kinds:
        first = LADDER.index(weights.kinds[kind])
        for rungs in LADDER[:first][::-1], LADDER[first + 1 :]:
            for weight in rungs:
                if not adopts(replace(weights, kinds={**weights.kinds, kind: weight})):
                    break
            if weights.kinds[kind] != LADDER[first]:
                break
    for power in REPEATS[1:] if repeats else ():
        adopts(replace(weights, repeats=power))
    return weights


def _judge(data: Dataset, goal: str, run: Run) -> Callable[[EventWeights], Doubles] | None:
    """The quality of each held-out user's list under some weights. None if there are too few."""
    assert data.events
    random, events, whole = run.random(_STREAM), data.events, to_matrix(data)
    # Entries carry their own places through the sampling, in the room that times would take.
    sample = without_robots(replace(whole, times=np.arange(len(whole), dtype=np.float64)))
    ranks = np.argsort(np.argsort(-sample.column_counts, kind="stable"))
    sample = sample.of_columns(ranks < MOST_ITEMS)
    users = random.permutation(sample.n_rows)
    users = users[: np.searchsorted(np.cumsum(sample.row_counts[users]), MOST_ENTRIES) + 1]
    sample = sample.take_rows(users)
    sample = replace(sample, values=_gains(data, whole.values, goal)[_places(sample.times)])
    goals = sample.select(sample.values > 0)
    judged = np.flatnonzero((goals.row_counts > 0) & (sample.row_counts > 1))[:MOST_USERS]
    if len(judged) < FEWEST_VALIDATED:
        return None
    asked = sample.take_rows(judged)
    hide = asked.values > 0
    rows = asked.rows()[hide]
    hide[hide] = random_places(rows, random) < np.maximum(goals.row_counts[judged] // 3, 1)[rows]
    holdout = Holdout.of(sample, judged.astype(np.int32), hide)

    def judge(weights: EventWeights) -> Doubles:
        values = np.where(data.starred, whole.values, events.strengths(weights))
        shown, rest = (
            replace(part, values=values[_places(part.times)])
            for part in (holdout.shown, holdout.rest)
        )
        evaluator = HoldoutEvaluator(replace(holdout, shown=shown))
        return evaluator.trial(links_alone(rest, run)).quality

    return judge


def _gains(data: Dataset, stars: Floats, goal: str) -> Floats:
    """What it is worth to find each entry."""
    assert data.events
    gains: Array = np.minimum(1 + np.log2(data.events.counts), 4)
    if goal or data.has_stars:
        gains = data.events.has(goal) & bool(goal)
    return np.where(data.starred, stars >= LIKED, gains).astype(np.float32)


def _places(times: Doubles | None) -> Array:
    return np.asarray(times, np.int64)
