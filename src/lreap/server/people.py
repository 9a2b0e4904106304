"""Whom a request is about, and their history."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lreap.data.kinds import Meaning
from lreap.data.log import EventLog, in_order
from lreap.errors import LreapError, UnknownIdError
from lreap.recommender.requests import NEW_USER, People, check_scale, strangers, training_users
from lreap.server.live.applying import events_log
from lreap.server.live.changes import Change
from lreap.server.live.histories import History
from lreap.server.schemas import Event, Someone
from lreap.server.variants import Visit


def is_as_trained(visit: Visit) -> bool:
    """Whether the model knows a user's whole history, and so need not fold it in."""
    known = visit.served.fitted.all_users
    return visit.user is not None and not visit.history and visit.user in known


def history_of(visit: Visit, unknown: str | None = None) -> History:
    """`unknown` is the request's field, if it has one."""
    user = visit.user or ""
    history = visit.history or History.trained(visit.served.fitted, user)
    if not len(history.log) and unknown != "fallback":
        remedy = " For the default list, set unknown to fallback." if unknown else ""
        raise UnknownIdError(
            f"The model has no user {user[:60]!r}. Ids are text, spelled as in the ratings.{remedy}"
        )
    return history


def person_of(visit: Visit, asked: Someone, unknown: str | None = None) -> People:
    fitted = visit.served.fitted
    if asked.user is None:
        given = _as_log(asked.events, fitted.log) if asked.events else asked.ratings
        return strangers(fitted, {} if given is None else given)
    if is_as_trained(visit):
        return training_users(fitted, asked.user)
    history = history_of(visit, unknown)
    query = history.query(fitted)
    if not history.forgotten:
        query = fitted.with_attributes(query, [asked.user])
    return People(np.array([asked.user], object), query)


def check_events(events: Sequence[Event], data: EventLog) -> None:
    """Refuse events that a model of this data cannot take, unless they answer a list."""
    if not data.implicit:
        unrated = (one for one in events if one.rating is None and not getattr(one, "request", ""))
        if any(
            data.kinds.meaning(kind or "") != Meaning.SHOWN for kind in {e.event for e in unrated}
        ):
            raise LreapError("This model learnt from ratings alone. Give each event a rating.")
    check_scale(
        np.array([event.rating for event in events if event.rating is not None]), data.scale
    )


def unknown_kinds(events: Sequence[Event], data: EventLog) -> list[str]:
    """The kinds among the events that count for nothing in a model of this data."""
    kinds = {event.event for event in events if event.rating is None and event.event}
    meanings = {kind: data.kinds.meaning(kind) for kind in kinds}
    if data.implicit:
        return sorted(kind for kind in kinds if meanings[kind] == Meaning.UNKNOWN)
    return sorted(kind for kind in kinds if meanings[kind] != Meaning.SHOWN)


def _as_log(events: Sequence[Event], like: EventLog) -> EventLog:
    check_events(events, like)
    times = [event.time for event in events if event.time is not None]
    last = max(times, default=0.0)
    changes = [
        Change("event", NEW_USER, event.item, event.rating, event.event, time)
        for at, event in enumerate(events, 1)
        for time in [last + 1e-3 * at if event.time is None else event.time]
    ]
    log = events_log(changes, like)
    return in_order(log if times else replace(log, times=None))
