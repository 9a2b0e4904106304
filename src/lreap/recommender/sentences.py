"""Reasons, in words."""

import numpy as np

from lreap.arrays import UNKNOWN
from lreap.data.kinds import is_purchase
from lreap.data.matrix import RatingMatrix
from lreap.data.views import LIKED
from lreap.ranking.query import Query
from lreap.ranking.reasons import Cause, Reason
from lreap.recommender.fitted import PURCHASES, Fitted

PEERS = "Popular with people like you"
PINNED = "Pinned to this list"
BOOSTED = " (boosted)"
_DAY = 86_400
# What someone did, by a word in the kind's name.
_VERBS = {
    "view": "viewed",
    "click": "clicked",
    "play": "played",
    "watch": "watched",
    "listen": "played",
    "read": "read",
    "like": "liked",
    "cart": "chose",
}
# From this many items a visit, events of no kind are taken to be purchases.
_BASKET = 1.5


def sentence(reason: Reason, person: Query, fitted: Fitted, name: str) -> str:
    """`name` is what the item behind the reason is called, if there is one."""
    if reason.entry == UNKNOWN:
        return reason.cause.value
    if person.in_cart[reason.entry]:
        return f"Goes with {name}"
    history = person.histories
    verb = _verb(history, reason.entry, fitted)
    if reason.cause == Cause.SEQUENCE and verb in ("tried", "liked"):
        return f"Often follows {name}"
    if reason.cause == Cause.SEQUENCE:
        return f"Often follows {name}, which you {verb}"
    if reason.cause == Cause.HABIT:
        return _habit(history, reason.entry, fitted)
    return f"Because you {verb} {name}"


def _verb(history: RatingMatrix, entry: int, fitted: Fitted) -> str:
    """By the entry's stars, or else its weightiest kind."""
    if history.starred is None or history.starred[entry]:
        return "liked" if history.values[entry] >= LIKED else "tried"
    events = history.pair_events().of_entries(slice(entry, entry + 1))
    code = 0
    if events.codes is not None and events.weights is not None:
        code = events.codes[events.weights.argmax()]
    names = fitted.log.kinds.names
    kind = names[code] if code < len(names) else ""
    if is_purchase(kind) or (not code and PURCHASES in fitted.provenance):
        return "bought"
    return next((verb for word, verb in _VERBS.items() if word in kind), "tried")


def _habit(history: RatingMatrix, entry: int, fitted: Fitted) -> str:
    verb = _verb(history, entry, fitted)
    everything = history.pair_events()
    if everything.times is None:
        return f"You {verb} this before"
    if verb == "tried" and len(everything.times) >= _BASKET * len(np.unique(everything.times)):
        verb = "bought"
    events = everything.of_entries(slice(entry, entry + 1))
    assert events.times is not None
    counted = slice(None) if events.weights is None else events.weights == events.weights.max()
    visits = np.unique(events.times[counted])
    days = round(np.ptp(visits) / max(len(visits) - 1, 1) / _DAY)
    if not days:
        return f"You {verb} this before"
    often = "every day" if days == 1 else f"every {days:,} days"
    return f"You {'buy' if verb == 'bought' else 'come back to'} this about {often}"
