"""Giving each kind of event its weight.

The goal is the kind whose name says that money changed hands, or else the rarest, since a funnel
narrows. It weighs 1, and the other kinds less the commoner they are.
"""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lreap.checks import finite_number
from lreap.data.kinds import PLAIN, Kinds, Meaning, is_purchase
from lreap.data.log import EventLog
from lreap.errors import LreapError
from lreap.limits import MAX_EVENT_KINDS

log = logging.getLogger(__name__)

# The weights of the commonest kind beside a goal, and of the rarest.
LIGHTEST = 0.25
HEAVIEST = 0.7
# Without a telling name, a kind needs this share of the events to be the goal.
RAREST_GOAL = 0.005


def with_given_weights(data: EventLog, given: Mapping[Any, Any] | None) -> EventLog:
    """The log, with only the `given` weights, which then go with every part of it."""
    weights = _checked({} if given is None else given, data)
    return replace(data, kinds=Kinds(data.kinds.names, weights))


def with_fitted_weights(data: EventLog, by_kind: Mapping[str, int] | None = None) -> EventLog:
    """The log, with a weight for each kind that is taken and has none yet.

    An outline needs its events without stars to be counted `by_kind`.
    """
    if not data.implicit:
        return data
    kinds = replace(data.kinds, fitted=False)
    sizes = np.bincount(data.column("codes")[~data.starred], minlength=len(kinds.names))
    if by_kind is not None:
        sizes = np.array([by_kind.get(name, 0) for name in kinds.names])
    counts = {
        kinds.names[code]: int(sizes[code])
        for code in np.argsort(-sizes, kind="stable")
        if sizes[code] and kinds.meanings[code] == Meaning.TAKEN
    }
    weights = _guessed(counts, kinds.weights) | dict(kinds.weights)
    fitted = replace(kinds, weights=weights, fitted=True)
    if not data.kinds.fitted and len(fitted.named) > 1:
        log.info("Kinds of event: %s.", _described(fitted, sizes > 0))
    return replace(data, kinds=fitted)


def _checked(given: Mapping[Any, Any], data: EventLog) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise LreapError('event_weights maps kinds to numbers, such as {"view": 0.2}.')
    if given and not data.implicit:
        raise LreapError(
            "There is no kind of event to weigh. Kinds come from an `event` column, in a table "
            "that is read with --implicit."
        )
    if len(given) > MAX_EVENT_KINDS:
        raise LreapError(f"There are {len(given):,} weights, and the limit is {MAX_EVENT_KINDS}.")
    weights = {
        str(kind).strip().casefold(): finite_number(f"The weight of {str(kind)[:60]!r}", value)
        for kind, value in given.items()
    }
    if absent := sorted(weights.keys() - data.kinds.names):
        log.warning(
            "No event is of the kind %s yet, so its weight waits. The kinds are: %s.",
            ", ".join(repr(name[:60]) for name in absent),
            ", ".join(data.kinds.named) or "none",
        )
    largest = max([1, *weights.values()])
    return {name: max(weight / largest, -1) for name, weight in weights.items()}


def _guessed(counts: Mapping[str, int], given: Mapping[str, float]) -> dict[str, float]:
    """`counts` are by kind, commonest first."""
    free = [kind for kind in counts if kind and kind not in given]
    goals = [kind for kind in free if is_purchase(kind)]
    has_goal = bool(goals) or 1 in given.values()
    common = [kind for kind in free if counts[kind] >= RAREST_GOAL * sum(counts.values())]
    if not has_goal and common and len(counts) > 1:
        goals = common[-1:]
        log.warning(
            "No kind of event is named like a purchase, so the rarest, %r, is taken to be the "
            "goal. If another is, give it the weight 1 with --event-weight.",
            goals[0],
        )
    others = [kind for kind in free if kind not in goals]
    ladder = np.linspace(LIGHTEST, HEAVIEST, len(others)).round(2).tolist()
    if not (has_goal or goals):
        ladder = [PLAIN] * len(others)
    return dict.fromkeys(goals, 1.0) | dict(zip(others, ladder, strict=True))


def _described(kinds: Kinds, used: Any) -> str:
    words = {
        Meaning.NEGATIVE: "is a dislike",
        Meaning.TAKEN_BACK: "takes an event back",
        Meaning.SHOWN: "was only shown",
    }
    names = sorted(np.array(kinds.names, object)[used], key=kinds.weight)
    return ", ".join(
        f"{name or 'no kind'} {words.get(kinds.meaning(name), f'weighs {kinds.weight(name):g}')}"
        for name in names
    )
