"""Small made-up logs, and models of them that the tests share."""

from functools import cache

import numpy as np
import pandas as pd

import lreap
from lreap.data.synthetic import demo_ratings
from lreap.data.synthetic_grocer import demo_grocer
from lreap.data.synthetic_shop import demo_shop

HORIZONS = ("next", "soon", "ever")
START, DAY = 1.7e9, 86_400
GENRES, GENRE_ITEMS = "abcd", 15


def fit(log, model=None, **options):
    """The ranker needs no more than the quickest model of stars."""
    model = model or lreap.LREAP(anchors=2, hidden=2, steps=10, validation=False)
    return model.fit(log, **{"threads": 1, "implicit": "rating" not in log, **options})


def items(table):
    return table["item"].tolist()


def pairs(table):
    return set(zip(table["user"], table["item"], strict=True))


@cache
def grocer_log():
    """The orders of 120 households. `h1` also buys milk every nine days."""
    orders = demo_grocer()[0][["user", "item", "time"]]
    orders = orders[orders["user"].str[1:].astype(int) <= 120]
    orders = orders[(orders["user"] != "h1") | (orders["item"] != "basics-milk")]
    times = orders["time"].max() - pd.to_timedelta(np.arange(8, 170, 9), "D")
    milk = pd.DataFrame({"user": "h1", "item": "basics-milk", "time": times})
    return pd.concat([orders, milk], ignore_index=True).assign(event="purchase")


@cache
def film_log():
    """Half of the demo's users."""
    ratings = demo_ratings()[0]
    frame = ratings.to_frame()
    return frame[frame["user"].isin(ratings.users.names[::2])]


@cache
def shop_log():
    """Each user views items of one genre once, and is shown others. Some views are purchases."""
    random, rows = np.random.default_rng(0), []
    for user in range(240):
        begin = START + random.uniform(0, 60) * DAY
        viewed = random.permutation(GENRE_ITEMS)[: random.integers(3, 9)]
        for place, item in enumerate(viewed):
            kind = "purchase" if random.random() < 0.3 else "view"
            rows.append((f"u{user}", f"{GENRES[user % 4]}{item}", begin + place * 600, kind))
            rows.append((f"u{user}", f"{GENRES[user % 4 - 1]}{item}", begin, "impression"))
    rows += [("shown", "a1", START + day * DAY, "impression") for day in range(3)]
    return pd.DataFrame(rows, columns=["user", "item", "time", "event"])


LOGS = {
    "films": film_log,
    "grocer": grocer_log,
    "shop": shop_log,
    "timeless grocer": lambda: grocer_log().drop(columns="time"),
}


@cache
def model_of(name):
    return fit(LOGS[name]())


@cache
def demo_shop_model():
    log, catalogue = demo_shop()
    model = lreap.LREAP(anchors=4, hidden=4, steps=60, validation=False)
    return fit(log, model, implicit=True, items=catalogue)


def events(*rows):
    """One stranger's items and kinds, a minute apart, after all of the shop's log."""
    table = pd.DataFrame(rows, columns=["item", "event"])
    return table.assign(user="x", time=START + 61 * DAY + 60 * np.arange(len(rows)))
