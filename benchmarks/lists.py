"""Whole-catalogue top-10 lists beside tuned ALS and EASE, and lists for users folded in.

Name data sets to run only those: `python -m benchmarks.lists ml-100k netflix-3m1k`.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.list_peers import CELLS, als, ease, frames, popularity, reported, tuned
from benchmarks.protocol import REPORT_SEEDS, as_frame, label, rows_of
from lreap import ALS, EASE, LREAP, ItemKNN, Popularity
from tests.means import list_metrics


def judge(lists, test, training):
    lists = lists.astype({"user": int, "item": int})
    scale = training.rating.min(), training.rating.max()
    return list_metrics(lists, test[test.user.isin(lists.user)], scale, training.item.nunique())


def ours(name, given):
    """Mean metrics of default lists, and of each half of them alone."""
    results = []
    for seed in REPORT_SEEDS:
        training, test = frames(name, given, seed)
        model = LREAP().fit(training, seed=seed)
        for kind, love in (("default", None), ("the ranker alone", 0), ("taste alone", 1)):
            lists = pd.concat(model.recommend_all(love=love))
            results.append({"kind": kind, **judge(lists, test, training)})
        for baseline in (ALS(), EASE(), ItemKNN()):
            lists = pd.concat(baseline.fit(training, seed=seed).recommend_all())
            results.append({"kind": f"our {baseline.name}", **judge(lists, test, training)})
    return pd.DataFrame(results).groupby("kind").mean()


def compare(name, given):
    table = ours(name, given)
    for peer in (als, ease, popularity):
        table.loc[peer.__name__] = reported(peer, name, given)
    lead = table.list_ndcg["default"] - table.list_ndcg
    fewer = 1 - table.disliked["default"] / table.disliked["als"]
    print(f"\n{label(name, given)}; ALS {tuned(als, name, given)}, EASE {tuned(ease, name, given)}")
    print(table.round(4).to_string(index_names=False))
    print(f"NDCG@10 above ALS {lead['als']:+.4f} (target +0.005), above EASE {lead['ease']:+.4f}")
    print(f"our als, untuned, above implicit's {lead['als'] - lead['our als']:+.4f} (target 0)")
    print(f"disliked hits {fewer:.0%} fewer than ALS's (target 10%)", flush=True)


def folded_in(seed):
    """NDCG@10 for a fifth of the users, left out of training and known by 10 ratings each."""
    ratings = as_frame(rows_of("ml-100k")).sample(frac=1, random_state=seed)
    users = np.unique(ratings.user)
    new = ratings.user.isin(np.random.default_rng(seed).permutation(users)[: len(users) // 5])
    shown = ratings.groupby("user").cumcount() < 10
    training, histories, test = ratings[~new], ratings[new & shown], ratings[new & ~shown]
    return [
        judge(model.fit(training, seed=seed).recommend_for(histories), test, training)["list_ndcg"]
        for model in (LREAP(), Popularity())
    ]


def main(names):
    for name, given in CELLS:
        if name in names:
            compare(name, given)
    if "ml-100k" in names:
        lists, popular = np.mean([folded_in(seed) for seed in REPORT_SEEDS], axis=0)
        print(f"\nml-100k, users folded in from 10 ratings: {lists:.4f}, popularity {popular:.4f}")
        print(f"NDCG@10 above popularity {lists - popular:+.4f} (target +0.05)")


if __name__ == "__main__":
    main(sys.argv[1:] or [name for name, _ in CELLS])
