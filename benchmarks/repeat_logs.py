"""Logs in which people come back to items, and their splits.

A log is a frame of `user`, `item` and `time`, in which both ids count from 0.
"""

import gzip
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.protocol import data_folder

BASKETS = "complete-journey", "online-retail"
CLICKS = "diginetica", "tmall"


class Task(NamedTuple):
    """Fit to `training`, and find each user's `wanted` items. `shown` is for users who are new."""

    training: pd.DataFrame
    wanted: pd.DataFrame
    shown: pd.DataFrame | None = None

    @property
    def users(self):
        return np.unique(self.wanted.user)


def basket_log(name):
    """Purchases by known customers. A basket has the time of its first line, and an item once."""
    if name == "complete-journey":
        columns = ["household_id", "product_id", "basket_id", "transaction_timestamp", "quantity"]
        lines = pd.read_parquet(data_folder() / name / "transactions.parquet")[columns]
    else:
        columns = ["CustomerID", "StockCode", "InvoiceNo", "InvoiceDate", "Quantity"]
        texts = {"StockCode": str, "InvoiceNo": str}
        lines = pd.read_csv(data_folder() / name / "invoices.csv.gz", dtype=texts)[columns]
    lines.columns = ["user", "item", "basket", "time", "quantity"]
    lines = lines[lines.user.notna() & (lines.quantity >= 1)]
    seconds = pd.to_datetime(lines.time).astype("datetime64[s]").astype("int64")
    lines = lines.assign(time=seconds.groupby(lines.basket).transform("min"))
    lines = lines.drop_duplicates(["basket", "item"])
    ids = {role: np.unique(lines[role], return_inverse=True)[1] for role in ("user", "item")}
    return lines.assign(**ids)[["user", "item", "time"]].reset_index(drop=True)


def next_basket(log):
    """One cut at nine tenths of the events, and each known user's first basket after it."""
    cut = log.time.quantile(0.9)
    training = log[log.time <= cut]
    later = log[(log.time > cut) & log.user.isin(training.user)]
    return Task(training, later[later.time == later.groupby("user").time.transform("min")])


def half_carts(baskets):
    """Each basket of two items or more, cut at random: the cart, and what is to find."""
    draws = np.random.default_rng(0).random(len(baskets))
    baskets = baskets.sort_values("user", kind="stable")
    baskets = baskets.iloc[np.lexsort((draws, baskets.user))]
    sizes = baskets.groupby("user").item.transform("size")
    in_cart = baskets.groupby("user").cumcount() < sizes // 2
    return baskets[in_cart], baskets[~in_cart & (sizes > 1)]


def next_click(name):
    """The published split. Session k starts at minute k, and test sessions just after the last."""
    training, cases = (_sessions(name, part) for part in ("train", "test"))
    log = _clicks(training, 1_600_000_000, 60)
    wanted = pd.DataFrame({"user": range(len(cases)), "item": [case[-1] for case in cases]})
    return Task(log, wanted, _clicks([case[:-1] for case in cases], log.time.max() + 60, 0))


def last_clicks(log, most):
    """The same task within a log: up to `most` clicks of its last tenth of sessions."""
    first = log.user.quantile(0.9)
    later = log[log.user > first].assign(place=lambda rows: rows.groupby("user").cumcount())
    targets = later[later.place > 0].sample(frac=1, random_state=0)[:most]
    targets = targets.assign(case=range(len(targets)))
    shown = later.merge(targets[["user", "place", "case"]], on="user", suffixes=("", "_wanted"))
    shown = shown[shown.place < shown.place_wanted].sort_values(["case", "place"])
    return Task(
        log[log.user <= first],
        targets.assign(user=targets.case)[["user", "item"]],
        shown.assign(user=shown.case)[["user", "item", "time"]],
    )


def _sessions(name, part):
    with gzip.open(data_folder() / name / f"{part}.txt.gz", "rt") as lines:
        return [[int(item) for item in line.split()] for line in lines]


def _clicks(sessions, start, apart):
    sizes = np.array([len(session) for session in sessions])
    log = pd.DataFrame({"user": np.arange(len(sizes)).repeat(sizes)})
    log["item"] = np.concatenate(sessions)
    return log.assign(time=start + apart * log.user + 20 * log.groupby("user").cumcount())
