"""Small random logs, as plain rows and as an `EventLog`."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from lreap.data.log import TEXT, EventLog, in_order, split_by_kind
from lreap.data.scale import Scale
from lreap.data.vocabulary import Vocabulary

KINDS = ["", "view", "cart", "purchase", "return", "remove_from_cart", "dislike", "impression"]


class Event(NamedTuple):
    user: str
    item: str
    time: int
    kind: str = ""
    count: int = 1
    rating: float | None = None
    session: str = ""
    id: str = ""


def logs(kinds=KINDS):
    one = st.sampled_from
    ratings = one([None, None, None, 1.0, 5.0])
    fields = [one("abc"), one("xy"), st.integers(0, 3), one(kinds), st.integers(1, 3), ratings]
    events = st.builds(Event, *fields, one(["", "s", "t"]), one(["", "", "e", "f"]))
    return st.lists(events, min_size=1, max_size=30)


def in_log_order(events):
    return sorted(events, key=lambda event: event[:3])


def by_pair(events):
    pairs = {}
    for event in in_log_order(events):
        pairs.setdefault(event[:2], []).append(event)
    return pairs


def log_of(events):
    users, items, times, kinds, counts, ratings, sessions, ids = zip(*events, strict=True)
    user_ids = Vocabulary.sorted(users)
    item_ids = Vocabulary.sorted(items)
    names = Vocabulary.sorted(filter(None, sessions))
    log = EventLog(user_ids, item_ids, user_ids.positions(users), item_ids.positions(items))
    log = replace(
        log,
        ratings=np.array(ratings, float),
        times=np.array(times, float),
        counts=np.array(counts),
        sessions=names.positions(sessions),
        session_names=names,
        ids=np.array(ids, TEXT),
        implicit=True,
        declared_scale=Scale(1, 5),
    )
    return in_order(split_by_kind(log, [[kind] for kind in kinds], np.arange(len(events))))


def events_of(log):
    frame = log.to_events()[["user", "item", "time", "event", "count", "rating", "session", "id"]]
    events = [Event(*row) for row in frame.itertuples(index=False)]
    return [e._replace(rating=None) if math.isnan(e.rating) else e for e in events]


def cells_of(matrix, log):
    pairs = zip(log.users.names[matrix.rows()], log.items.names[matrix.indices], strict=True)
    return dict(zip(pairs, matrix.values.tolist(), strict=True))
