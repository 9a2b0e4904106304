"""Small models of each sort that the page must make sense of."""

from functools import cache

import numpy as np
import pandas as pd

import lreap
from lreap.data.synthetic_grocer import demo_grocer
from tests.films import MARKUP

GENRES = ["Crime", "Comedy", "Horror", "<b>Odd</b>"]
# This user has rated 300 films.
BUFF = "buff"
RATED_ITEMS, ITEMS = 320, 340


def title_of(item):
    return MARKUP if int(item) == 1 else f"Film {int(item):03}"


def _ratings():
    """Each user keeps mostly to one genre, and likes it. Stars run from 0.5 to 5."""
    random = np.random.default_rng(0)
    users, items = np.mgrid[:120, 1 : RATED_ITEMS + 1]
    loves = users % 4 == items % 4
    taken = np.where(users == 0, items <= 300, random.random(loves.shape) < 0.02 + 0.3 * loves)
    stars = np.round(2 * random.normal(2 + 2.2 * loves, 0.8)).clip(1, 10) / 2
    frame = pd.DataFrame({"user": users[taken], "item": items[taken], "rating": stars[taken]})
    frame["user"] = [f"u{user}" if user else BUFF for user in frame["user"]]
    return frame.assign(time=1_600_000_000 + random.integers(0, 10**7, len(frame)))


@cache
def films():
    """With stars, times and a catalogue, whose last items nobody has rated."""
    ids = np.arange(1, ITEMS + 1)
    catalogue = pd.DataFrame(
        {
            "item": ids,
            "title": [title_of(item) for item in ids],
            "genres": [f"{GENRES[item % 4]}|Colour" for item in ids],
            "price": ids % 7 + 0.5,
            "released": [f"{2000 + item % 20}-06-01" for item in ids],
        }
    )
    return lreap.LREAP(anchors=4, steps=25).fit(_ratings(), items=catalogue, threads=1)


@cache
def clicks():
    """With kinds of event, but no stars, times or titles."""
    frame = _ratings()
    frame["event"] = np.where(frame["rating"] >= 4.5, "purchase", "view")
    return lreap.EASE().fit(frame[["user", "item", "event"]], implicit=True, threads=1)


@cache
def grocer():
    """With baskets, repeats, prices and stock, but no stars."""
    orders, products, _ = demo_grocer()
    return lreap.LREAP().fit(orders, implicit=True, items=products, threads=1)


def linked(titles=None):
    """Whose every reason names one of the visitor's items."""
    return lreap.EASE().fit(_ratings(), titles=titles or films().titles, threads=1)


def rescaled(low, high):
    """With stars on another scale, and nothing else."""
    frame = _ratings().drop(columns="time")
    frame["rating"] = low + (high - low) * (frame["rating"] - 0.5) / 4.5
    return lreap.Bias().fit(frame, interest=False, threads=1)
