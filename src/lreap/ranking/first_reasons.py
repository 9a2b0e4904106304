"""Reasons for someone who has little or no history, where leaving an item out shows nothing."""

import numpy as np

from lreap.arrays import Indices, Mask
from lreap.ranking.model import Model
from lreap.ranking.query import Controls, Query
from lreap.ranking.reasons import Cause, Reason
from lreap.ranking.scoring import RankerScores, list_scores
from lreap.ranking.sources.baskets import BasketSource

# Attributes are a reason for an item if they multiply its chance by this much.
TELLING_LIFT = 1.1


def is_lifted(model: Model, person: Query, controls: Controls, items: Indices) -> Mask:
    """Which items of one person's list their attributes have raised."""
    if not model.lifts or person.attributes is None or (model.rating_model and controls.love == 1):
        return np.zeros(len(items), np.bool_)
    return np.asarray(model.lifts.log_lifts(person, items[None])[0] >= np.log(TELLING_LIFT))


def with_lone_cart(
    model: Model, person: Query, controls: Controls, items: Indices, reasons: list[Reason]
) -> list[Reason]:
    """If one item in a cart is all that is known, it is the reason for those bought with it."""
    if len(person.histories) != 1 or not person.in_cart[0]:
        return reasons
    scores = list_scores(model, person, controls.love, controls.horizon)
    if not isinstance(scores, RankerScores):
        return reasons
    by_source = scores.retrieval.scores
    together = by_source.get(BasketSource.name, by_source["ease"]).of(items[None])[0]
    return [
        Reason(Cause.HISTORY, 0) if share > 0 else reason
        for reason, share in zip(reasons, together, strict=True)
    ]
