"""The choices that shape a list, from what callers give to `Controls`."""

import logging
from typing import Any

import numpy as np

from lreap.arrays import UNKNOWN, Mask
from lreap.checks import one_of, share, whole_number
from lreap.errors import LreapError
from lreap.ranking.query import ALWAYS, AUTO, EVER, HORIZONS, ONLY, REPEATS, Controls
from lreap.recommender.fitted import Fitted
from lreap.recommender.requests import id_list

log = logging.getLogger(__name__)


def checked_controls(
    fitted: Fitted,
    n: int = 10,
    love: float | None = None,
    allow: Any = None,
    block: Any = None,
    include_seen: bool = False,
    min_ratings: int = 0,
    diversity: float = 0.0,
    horizon: str | None = None,
    reasons: bool = False,
    where: Any = None,
    explore: float = 0.0,
    repeats: str = AUTO,
) -> Controls:
    allowed = fitted.visible
    if allow is not None:
        allowed = allowed & _marked(fitted, allow, "allow")
    if block is not None:
        allowed = allowed & ~_marked(fitted, block, "block")
    if whole_number("min_ratings", min_ratings, 0):
        allowed = allowed & (fitted.model.counts >= min_ratings)
    if (passing := fitted.rules.passing(where)) is not None:
        allowed = allowed & passing
    horizon = checked_horizon(fitted, horizon)
    if repeats == ONLY and horizon == EVER:
        # `ever` knows nothing of taking an item again.
        horizon = fitted.model.default_horizon
    return Controls(
        min(whole_number("n", n, 1), len(allowed)),
        checked_love(fitted, love, horizon),
        allowed,
        _checked_repeats(repeats, include_seen),
        share("diversity", diversity),
        horizon,
        bool(reasons),
        share("explore", explore),
    )


def _checked_repeats(repeats: str, include_seen: bool) -> str:
    if one_of("repeats", repeats, REPEATS) == AUTO:
        return ALWAYS if include_seen else AUTO
    if include_seen:
        raise LreapError(f"include_seen lists any item, so leave out repeats={repeats!r}, or it.")
    return repeats


def checked_horizon(fitted: Fitted, horizon: str | None) -> str:
    """The horizon asked for, or else the model's own."""
    return fitted.model.default_horizon if horizon is None else one_of("horizon", horizon, HORIZONS)


def checked_love(fitted: Fitted, love: float | None, horizon: str) -> float:
    """The balance asked for, or else the model's own."""
    if love is None:
        return fitted.model.default_love_at(horizon)
    if share("love", love) < 1 and not (fitted.model.ranker or fitted.algorithm.implicit):
        raise LreapError(
            "This model was fitted without the interest model, so its lists follow taste alone. "
            "Leave love unset, or fit again with interest."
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
