"""What users' attributes add to the lists of people with little or no history.

Each fold of the users is left out of a fit, but for their attributes. A list's NDCG@10 is against
all that its user took (on MovieLens, rated 4 or 5), other than the items given as a history.
"""

import numpy as np
import pandas as pd

from benchmarks.protocol import data_folder
from benchmarks.report import table
from lreap import LREAP

FOLDS = 4
GIVEN = 0, 1, 3, 10
# The part of Complete Journey that is used: its last weeks, and their best sellers.
WEEKS, PRODUCTS = 16, 4_000
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def movielens():
    folder = data_folder() / "ml-100k"
    log = pd.read_csv(folder / "u.data", sep="\t", names=["user", "item", "rating", "time"])
    return log.astype({"user": str, "item": str}), pd.read_csv(folder / "users.csv", dtype=str)


def complete_journey():
    """The households that have demographics."""
    folder = data_folder() / "complete-journey"
    users = pd.read_parquet(folder / "demographics.parquet")
    users = users.rename(columns={"household_id": "user"}).astype({"user": str})
    names = {"household_id": "user", "product_id": "item", "transaction_timestamp": "time"}
    log = pd.read_parquet(folder / "transactions.parquet", columns=[*names, "week"])
    log = log[log.week > log.week.max() - WEEKS].drop(columns="week").rename(columns=names)
    log = log.astype({"user": str, "item": str})
    log = log[log.user.isin(users.user)]
    return log[log.item.isin(log.item.value_counts().index[:PRODUCTS])], users


def fitted(log):
    return LREAP().fit(log, implicit="rating" not in log, threads=1)


def ndcgs(model, held, given):
    """For each held-out user, with a random `given` of their items as a history."""
    pairs = held.drop_duplicates(["user", "item"]).sample(frac=1, random_state=0)
    is_given = pairs.groupby("user").cumcount() < given
    wanted = pairs[~is_given & (pairs.get("rating", 5) >= 4)].groupby("user").item.agg(set)
    if given:
        lists = model.recommend_for(pairs[is_given], repeats="never")
    else:
        lists = model.recommend(wanted.index, unknown="fallback")
    lists = lists.groupby("user").item.agg(list)
    return [
        DISCOUNTS @ [item in own for item in lists[user]] / DISCOUNTS[: len(own)].sum()
        for user, own in wanted.items()
    ]


def rows_for(name, log, users):
    folds = pd.factorize(log.user)[0] % FOLDS
    noise = users.assign(user=np.random.default_rng(0).permutation(users.user))
    found = {given: [] for given in GIVEN}
    for fold in range(FOLDS):
        plain = fitted(log[folds != fold])
        models = [plain, *(plain.update(users=one, threads=1) for one in (users, noise))]
        for given in GIVEN:
            found[given].append([ndcgs(model, log[folds == fold], given) for model in models])
    for given in GIVEN:
        without, told, shuffled = np.hstack(found[given])
        margin = 1.96 * np.std(told - without) / np.sqrt(len(told)) / without.mean()
        gain = f"{told.mean() / without.mean() - 1:+.1%} ± {margin:.1%}"
        means = (f"{each.mean():.4f}" for each in (without, told, shuffled))
        yield name, given, *means, gain


def main():
    sets = {"MovieLens-100K": movielens, "Complete Journey": complete_journey}
    for name, read in sets.items():
        header = "Data", "Items in the history", "Without", "With", "Shuffled", "Gain"
        table(header, rows_for(name, *read()))


if __name__ == "__main__":
    main()
