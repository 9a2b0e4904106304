"""The demo's made-up ratings as a shop would hold them: among clicks, and with a catalogue."""

import numpy as np
import pandas as pd

from lreap.data.synthetic import demo_ratings

_DAY, _VIEWS, _SEQUEL_EVERY = 86_400, 20_000, 12


def demo_shop(seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A log of ratings, views and purchases, and a catalogue that also holds unrated sequels.

    People view what is in fashion that month, mostly in the genres that they rate well, and buy
    some of it.
    """
    (data, titles), random = demo_ratings(seed), np.random.default_rng(seed)
    films = pd.DataFrame({"item": data.items.names, "title": [*map(titles.get, data.items)]})
    films["genre"] = films["title"].str.extract(r"\((.*)\)")
    ratings = data.to_frame().assign(event="rating")

    codes = pd.factorize(films["genre"])[0]
    sums, counts = np.zeros((2, len(data.users), codes.max() + 1))
    np.add.at(sums, (data.rows, codes[data.columns]), data.values - 3)
    np.add.at(counts, (data.rows, codes[data.columns]), 1)
    users, ages = random.integers(len(data.users), size=_VIEWS), random.uniform(0, 730, _VIEWS)
    liking = (sums / (counts + 2))[users][:, codes]
    fashion = 3 * np.exp(-np.abs(ages[:, None] - random.uniform(0, 730, len(films))) / 20)
    viewed = (1.5 * liking + fashion + random.gumbel(size=liking.shape)).argmax(axis=1)
    views = pd.DataFrame({"user": data.users.names[users], "item": data.items.names[viewed]})
    views = views.assign(time=ratings["time"].max() - _DAY * ages, event="view")
    bought = views[random.random(_VIEWS) < 0.15 * liking[np.arange(_VIEWS), viewed]]
    bought = bought.assign(time=bought["time"] + 300, event="purchase")
    log = pd.concat([ratings, views, bought]).sort_values("time", kind="stable", ignore_index=True)
    log = log.assign(time=pd.to_datetime(log["time"].round(), unit="s"))

    sequels = films[::_SEQUEL_EVERY].assign(title=films["title"].str.replace(" (", " II ("))
    sequels["item"] = [str(len(films) + at) for at in range(1, len(sequels) + 1)]
    items = pd.concat([films, sequels], ignore_index=True)
    items["price"] = random.choice([2.99, 4.99, 7.99, 12.99], len(items))
    items["in_stock"] = np.where(random.random(len(items)) < 0.9, "yes", "no")
    return log.astype({"rating": "Int64"}), items
