"""The users for an item, beside simple rivals that are tuned on the test rows.

python -m benchmarks.audiences accuracy                # the last tenth of each log
python -m benchmarks.audiences accuracy --window .8 .9 # settings are chosen on earlier ones
python -m benchmarks.audiences speed                   # a million made-up users
"""

import argparse
import time
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.protocol import data_folder
from benchmarks.report import check, table
from lreap import LREAP
from lreap.data.log import EventLog, in_order
from lreap.data.vocabulary import Vocabulary
from lreap.ranking import fitting
from lreap.ranking.audience.crowd import Crowd
from lreap.ranking.audience.features import Prospects
from lreap.ranking.audience.fitting import fit_audience
from lreap.ranking.audience.profiles import Profiler
from lreap.ranking.audience.scoring import best_users, user_scores
from lreap.ranking.settings import ListSettings
from lreap.training.threads import thread_pool
from lreap.training.trainer import Run

DATA = ("online-retail", "complete-journey")
BEST_SELLERS, LENGTH = 200, 50
HALF_LIVES = (7, 14, 30, 60, 120, 365, np.inf)
DAY = 86_400
DISCOUNTS = 1 / np.log2(np.arange(LENGTH) + 2)


def purchases(name):
    """A row for each item of each basket, at the basket's first time."""
    folder = data_folder() / name
    if name == "complete-journey":
        rows = pd.read_parquet(folder / "transactions.parquet")
        columns = ["household_id", "product_id", "basket_id", "transaction_timestamp", "quantity"]
    else:
        rows = pd.read_csv(folder / "invoices.csv.gz", dtype=str)
        columns = ["CustomerID", "StockCode", "InvoiceNo", "InvoiceDate", "Quantity"]
    rows = rows[columns].set_axis(["user", "item", "basket", "time", "quantity"], axis=1).dropna()
    rows = rows[rows["quantity"].astype(float) >= 1].drop_duplicates(["basket", "item"])
    seconds = pd.to_datetime(rows["time"]).astype("datetime64[s]").astype(np.int64)
    ids = rows[["user", "item"]].astype(str)
    return ids.assign(time=seconds.groupby(rows["basket"]).transform("min"))


def ndcg(audiences, buyers):
    """The mean over the items that have buyers."""
    hits = audiences.merge(buyers)
    gains = pd.Series(DISCOUNTS[hits["rank"] - 1]).groupby(hits["item"]).sum()
    sizes = buyers.groupby("item").size().clip(upper=LENGTH)
    return (gains.reindex(sizes.index, fill_value=0) / DISCOUNTS.cumsum()[sizes - 1]).mean()


def rivals(past, items, half_life):
    """The busiest users, and each item's own buyers, whose ties go to the busier."""
    decayed = past.assign(weight=2 ** ((past["time"] - past["time"].max()) / (DAY * half_life)))
    activity = decayed.groupby("user")["weight"].sum()
    own = decayed[decayed["item"].isin(items)].groupby(["user", "item"])["weight"].sum()
    own = own.unstack(fill_value=0).reindex(activity.index, fill_value=0)
    for share in 0, 1:
        scores = (share * own).add(1e-9 * activity, axis=0)
        ranks = scores.rank(ascending=False, method="first").stack().rename("rank")
        yield ranks[ranks <= LENGTH].astype(int).reset_index()


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def fitted(past):
    """The default model, and what audiences add to the processor time of its fit."""
    spent = []

    def noting(*arguments):
        network, seconds = timed(fit_audience, *arguments)
        spent.append(seconds)
        return network

    with patch.object(fitting, "fit_audience", noting):
        model, seconds = timed(LREAP().fit, past, implicit=True, threads=1)
    return model, f"{spent[0]:.1f} s to {seconds - spent[0]:.1f} s"


def accuracy(names, window):
    fitted(purchases(DATA[0])[:20_000])  # so that no kernel is compiled in a timed fit
    lines, ratios = [], []
    for name in names:
        rows = purchases(name)
        low, high = rows["time"].quantile(window)
        past, coming = rows[rows["time"] <= low], rows[rows["time"].between(low, high, "right")]
        items = past["item"].value_counts().index[:BEST_SELLERS]
        known = coming["item"].isin(items) & coming["user"].isin(past["user"])
        buyers = coming.loc[known, ["item", "user"]].drop_duplicates()
        tried = [[ndcg(one, buyers) for one in rivals(past, items, days)] for days in HALF_LIVES]
        best = np.max(tried, axis=0)
        model, cost = fitted(past)
        own = ndcg(model.audience(items, LENGTH), buyers)
        ratios.append(own / best.max())
        lines.append([name, *(f"{each:.4f}" for each in (*best, own, ratios[-1])), cost])
    header = ["Data", "The busiest", "Its own buyers", "lreap", "Ratio", "Added to the fit"]
    table(header, lines)
    check("The mean ratio", np.mean(ratios), least=1.05)
    check("The lowest ratio", min(ratios), least=0.98)


def made_up(n_users, n_items=20_000, events_a_user=10):
    """A year of purchases. Half are of a user's few favourites, and the rest have a long tail."""
    random = np.random.default_rng(0)
    users = np.arange(n_users).repeat(random.geometric(1 / events_a_user, n_users))
    draws = random.random(len(users))
    favourites = random.random((n_users, 3))[users, random.integers(3, size=len(users))]
    items = n_items ** np.where(random.random(len(users)) < 0.5, favourites, draws) - 1
    times = DAY * random.integers(365, size=len(users)).astype(float)
    ids = (Vocabulary(map(str, range(size))) for size in (n_users, n_items))
    positions = users.astype(np.int32), items.astype(np.int32)
    return in_order(EventLog(*ids, *positions, times=times, implicit=True))


def speed(n_users):
    def find(item):
        prospects = Prospects(crowd, Profiler(crowd, None).of(item))
        return best_users(user_scores(network, prospects), prospects.listed("auto"), 1000)

    log = made_up(n_users)
    with thread_pool(1) as pool:
        network, learning = timed(fit_audience, log, None, True, ListSettings(), Run(0, pool))
    assert network
    crowd, arranging = timed(Crowd.of, log)
    first = arranging + timed(find, 5)[1]
    seconds = [timed(find, item)[1] for item in (0, 1, 3, 10, 30, 100, 1000, 10_000)]
    print(f"{n_users:,} users and {len(log):,} events. Learning took {learning:.1f} s.")
    print(f"The first item took {first:.1f} s, and a later one {np.median(seconds):.2f} s.")
    check("Seconds for the slowest later item", max(seconds), most=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "speed"])
    parser.add_argument("--data", nargs="+", choices=DATA, default=DATA)
    parser.add_argument("--window", nargs=2, type=float, default=[0.9, 1])
    parser.add_argument("--users", type=int, default=1_000_000)
    asked = parser.parse_args()
    if asked.part == "accuracy":
        accuracy(asked.data, asked.window)
    else:
        speed(asked.users)


if __name__ == "__main__":
    main()
