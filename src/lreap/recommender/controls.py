"""The choices that shape a list, from what callers give to `Controls`."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from lreap.arrays import UNKNOWN, Mask
from lreap.checks import one_of, share, whole_number
from lreap.errors import LreapError
from lreap.ranking.query import ALWAYS, AUTO, EVER, HORIZONS, NEXT, ONLY, REPEATS, Controls
from lreap.recommender.fitted import Fitted
from lreap.recommender.merchandising import checked_boosts, checked_caps, checked_pins
from lreap.recommender.requests import id_list

log = logging.getLogger(__name__)

Horizon = Literal["next", "soon", "ever"]
Rules = str | Sequence[str] | None


class ListControls(TypedDict, total=False):
    """The choices that every kind of list takes. `Recommender.recommend` describes them."""

    love: float | None
    horizon: Horizon | str | None
    repeats: Literal["auto", "never", "only"]
    include_seen: bool
    allow: Any
    block: Any
    min_ratings: int
    where: Rules
    boost: Rules | Mapping[str, float]
    diversity: float
    explore: float
    pin: Any
    cap: Rules | Mapping[str, int]
    reasons: bool


def checked_controls(
    fitted: Fitted, n: int = 10, *, has_cart: bool = False, **given: Unpack[ListControls]
) -> Controls:
    if strange := given.keys() - ListControls.__optional_keys__:
        known = ", ".join(ListControls.__annotations__)
        raise TypeError(f"A list has no control {min(strange)!r}. The controls are: {known}.")
    n = whole_number("n", n, 1)
    allowed = _allowed(fitted, given)
    repeats = _checked_repeats(given.get("repeats", AUTO), given.get("include_seen", False))
    horizon = checked_horizon(fitted, given.get("horizon"), has_cart)
    if repeats == ONLY and horizon == EVER:
        # `ever` knows nothing of taking an item again.
        horizon = fitted.model.default_horizon
    return Controls(
        min(n, len(allowed)),
        checked_love(fitted, given.get("love"), horizon),
        allowed,
        repeats,
        share("diversity", given.get("diversity", 0.0)),
        horizon,
        bool(given.get("reasons")),
        share("explore", given.get("explore", 0.0)),
        checked_boosts(fitted.rules, given.get("boost")),
        checked_pins(fitted.log.items, given.get("pin"), n, allowed),
        checked_caps(fitted.rules, given.get("cap")),
    )


def _allowed(fitted: Fitted, given: ListControls) -> Mask:
    allowed = fitted.visible
    if given.get("allow") is not None:
        allowed = allowed & _marked(fitted, given["allow"], "allow")
    if given.get("block") is not None:
        allowed = allowed & ~_marked(fitted, given["block"], "block")
    if fewest := whole_number("min_ratings", given.get("min_ratings", 0), 0):
        allowed = allowed & (fitted.model.counts >= fewest)
    passing = fitted.rules.passing(given.get("where"))
    return allowed if passing is None else allowed & passing


def _checked_repeats(repeats: str, include_seen: bool) -> str:
    if one_of("repeats", repeats, REPEATS) == AUTO:
        return ALWAYS if include_seen else AUTO
    if include_seen:
        raise LreapError(f"include_seen lists any item, so leave out repeats={repeats!r}, or it.")
    return repeats


def checked_horizon(fitted: Fitted, horizon: str | None, has_cart: bool = False) -> str:
    """The horizon asked for, or else the model's own. A cart is about to be bought."""
    if horizon is None and has_cart and fitted.model.timed:
        return NEXT
    return fitted.model.default_horizon if horizon is None else one_of("horizon", horizon, HORIZONS)


def checked_love(fitted: Fitted, love: float | None, horizon: str) -> float:
    """The balance asked for, or else the model's own."""
    if love is None:
        return fitted.model.default_love_at(horizon)
    if share("love", love) < 1 and not (fitted.model.ranker or fitted.algorithm.implicit):
        raise LreapError(
            "This model was fitted without the ranker, so its lists follow its own scores. "
            "Leave love unset.",
            remedy="Or fit again without --no-interest.",
        )
    return float(love)


def _marked(fitted: Fitted, items: Any, purpose: str) -> Mask:
    positions = fitted.log.items.positions(id_list(items))
    known = positions[positions != UNKNOWN]
    if missing := len(positions) - len(known):
        log.warning("The model has never seen %d of the items to %s.", missing, purpose)
    marked = np.zeros(len(fitted.log.items), np.bool_)
    marked[known] = True
    return marked
