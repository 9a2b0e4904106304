"""How far live events move the lists of other users."""

import time
from itertools import count
from typing import NamedTuple

import numpy as np

from lreap.recommender.recommender import parts_of
from lreap.server.live.changes import Change, erasure
from lreap.server.live.store import Store
from lreap.server.overlay import Overlay
from lreap.server.served import Served

WATCHED, ORDINARY, OTHERS = 100, 9, 20


class Figures(NamedTuple):
    """The first four are how far the scores in the watched users' top 10s move, in percent."""

    ordinary: float
    repeater: float
    flooder: float
    left_after_forgetting: float
    place_before: int
    place_after_one: int
    place_after_thirty: int


class Shop:
    def __init__(self, model, folder):
        self.model = model
        self._served = Served(parts_of(model), "")
        self._stores = (str(folder / f"{number}.db") for number in count())
        self._now = time.time()

    def events(self, user, items, stars=None):
        """A second apart."""
        pairs = enumerate(zip(items, [5.0] * len(items) if stars is None else stars, strict=True))
        return [Change("event", user, *pair, time=self._now + at) for at, pair in pairs]

    def like(self, user):
        """A new user who takes what that one has."""
        own = self.model.ratings_of(user)
        return self.events(f"like-{user}", own["item"].tolist(), own["rating"].tolist())

    def after(self, *writes):
        """The model as a server has it."""
        store = Store(next(self._stores))
        for changes in writes:
            store.append([changes])
        return Overlay(self._served, store).served.model


def figures(shop):
    """Twenty other users are active meanwhile, since an item's only live user never counts."""
    random = np.random.default_rng(0)
    users = random.permutation(shop.model.users.names).tolist()
    watched, ordinary = users[:WATCHED], users[WATCHED : WATCHED + ORDINARY]
    others = [event for user in users[-OTHERS:] for event in shop.like(user)]

    def scores(n, *writes):
        table = shop.after(others, *writes).recommend(watched, n)
        return table.set_index(["user", "item"])["score"]

    def default_list(*writes):
        return shop.after(*writes).recommend_for({}, len(shop.model.items))["item"].tolist()

    def moved(*writes):
        after = scores(50, *writes).reindex(before.index, fill_value=0)
        return round(100 * float((after / before - 1).abs().mean()), 4)

    before = scores(50).groupby("user").head(10)
    ranked = default_list()
    target = ranked[len(ranked) // 2]
    flood = shop.events("flooder", random.permutation(ranked)[:300].tolist())
    fans = [event for fan in range(30) for event in shop.events(f"fan-{fan}", [target])]
    return Figures(
        ordinary=float(np.mean([moved(shop.like(user)) for user in ordinary])),
        repeater=moved(shop.events("repeater", [target] * 30)),
        flooder=moved(flood),
        left_after_forgetting=moved(flood, [erasure([], "flooder")]),
        place_before=ranked.index(target) + 1,
        place_after_one=default_list(fans[:1]).index(target) + 1,
        place_after_thirty=default_list(fans).index(target) + 1,
    )
