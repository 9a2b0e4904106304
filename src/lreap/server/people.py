"""Whom a request is about, and their history. This runs on the event loop, with the changes."""

from collections.abc import Sequence

import numpy as np

from lreap.data.dataset import Dataset
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError, UnknownIdError
from lreap.ranking.query import QueryBatch
from lreap.recommender.requests import NEW_USER, People, check_scale, strangers, training_users
from lreap.server.live.changes import Change, events_dataset
from lreap.server.live.histories import History
from lreap.server.schemas import Event, Someone
from lreap.server.served import Served


def is_as_trained(served: Served, user: str) -> bool:
    """Whether the model knows a user's whole history, and so need not fold it in."""
    return user in served.model.users and as_text(user) not in served.histories.changed


def history_of(served: Served, user: str, unknown: str | None = None) -> History:
    """`unknown` is the request's field, if it has one."""
    history = served.histories.of(served.fitted, as_text(user))
    if not len(history.data) and unknown != "fallback":
        remedy = " For the default list, set unknown to fallback." if unknown else ""
        raise UnknownIdError(
            f"The model has no user {user[:60]!r}. Ids are text, spelled as in the ratings.{remedy}"
        )
    return history


def person_of(served: Served, asked: Someone, unknown: str | None = None) -> People:
    fitted = served.fitted
    if asked.user is None:
        given = _as_dataset(asked.events, fitted.ratings) if asked.events else asked.ratings
        return strangers(fitted, {} if given is None else given)
    if is_as_trained(served, asked.user):
        return training_users(fitted, asked.user)
    matrix = history_of(served, asked.user, unknown).matrix
    return People(np.array([asked.user], object), QueryBatch(matrix))


def check_events(events: Sequence[Event], data: Dataset) -> None:
    """Refuse events that a model of this data cannot take."""
    ratings = [event.rating for event in events if event.rating is not None]
    if len(ratings) < len(events) and data.events is None:
        raise LreapError("This model learnt from ratings alone. Give each event a rating.")
    check_scale(np.array(ratings), data.scale)


def _as_dataset(events: Sequence[Event], like: Dataset) -> Dataset:
    check_events(events, like)
    times = [event.time for event in events if event.time is not None]
    last = max(times, default=0.0)
    changes = [
        Change("event", NEW_USER, as_text(event.item), event.rating, event.event, time)
        for at, event in enumerate(events, 1)
        for time in [last + 1e-3 * at if event.time is None else event.time]
    ]
    return events_dataset(changes, like, timed=bool(times))
