"""A small shop with baskets and repeats, in which items 2k and 2k + 1 are bought together."""

from functools import cache

import numpy as np
import pandas as pd

from lreap import LREAP
from lreap.recommender.estimators import MODELS

SOLD, ITEMS, USERS = 400, 420, 200


def catalogue():
    """The first aisle has the best sellers, and the last has 20 items that nobody has bought."""
    numbers = np.arange(ITEMS)
    return pd.DataFrame(
        {
            "item": [f"i{at}" for at in numbers],
            "title": [f"Item {at}" for at in numbers],
            "aisle": [f"a{at // 100}" if at < 380 else f"a{4 + at % 2}" for at in numbers],
            "tags": [("red|big", "red", "big|old", "", "blue")[at % 5] for at in numbers],
            "price": numbers % 7 + 1.0,
        }
    )


def purchases():
    random, rows = np.random.default_rng(0), []
    shares = 1 / (np.arange(SOLD // 2) + 20)
    for user in range(USERS):
        usual = random.choice(SOLD // 2, 12, replace=False, p=shares / shares.sum())
        for day in random.choice(100, 8, replace=False):
            for pair in random.choice(usual, 2, replace=False):
                rows += [
                    (f"u{user}", f"i{2 * pair + half}", 1.7e9 + 86_400 * day) for half in (0, 1)
                ]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


@cache
def shop_model(name):
    """`ranker` scores chances. The scores of `ease` and of `stars` may be below zero."""
    log, options = purchases(), {"items": catalogue(), "threads": 1}
    if name == "ranker":
        return LREAP().fit(log, implicit=True, **options)
    if name == "ease":
        return MODELS["ease"].fit(log, implicit=True, **options)
    log = log.drop_duplicates(["user", "item"]).drop(columns="time")
    noise = np.random.default_rng(0).integers(2, size=len(log))
    log["rating"] = 1 + log.item.str[1:].astype(int) % 4 + noise
    return MODELS["bias"].fit(log, interest=False, **options)
