"""LREAP's defaults on data unlike the usual: real ratings, each set changed in one way."""

import sys

import numpy as np
import pandas as pd

from benchmarks.accuracy import metrics, run_ours
from benchmarks.peers import run_peer
from benchmarks.protocol import CACHE, REPORT_SEEDS, rows_of, split_rows
from benchmarks.report import check, lead, pair, table
from lreap import LREAP

PEERS = ("Surprise BaselineOnly", "cmfrec", "myFM probit")


def counts(rows, side):
    """For each rating, how many its user (side 0) or its item (side 1) has."""
    ids = rows[:, side].astype(int)
    return np.bincount(ids)[ids]


def blockbusters(random):
    rows = rows_of("ml-1m")
    return rows[(counts(rows, 1) > 1750) & (rows[:, 0] % 2 == 0)]


def thumbs(random):
    rows = rows_of("netflix-3m1k")
    return np.column_stack([rows[:, :2], rows[:, 2] >= 4])


def little_taste(random):
    """Ratings dealt out again among each item's raters, four times in five."""
    table = pd.DataFrame(rows_of("ml-100k"))
    dealt = random.random(len(table)) < 0.8
    table.loc[dealt, 2] = table[dealt].groupby(1)[2].transform(lambda r: random.permutation(r))
    return table.to_numpy()


def long_tails(random):
    rows = rows_of("ml-latest-small")
    return rows[random.random(len(rows)) < 0.3]


def swapped(random):
    return rows_of("netflix-3m1k")[:, [1, 0, 2]]


def heavy_raters(random):
    rows = rows_of("movietweetings-100k")
    return rows[counts(rows, 0) >= 20]


# How each set is made, and its N, or None for 80/20.
SETS = {
    "MovieLens-1M's top films only": (blockbusters, None),
    "The same, N = 5": (blockbusters, 5),
    "Netflix as thumbs up or down": (thumbs, None),
    "MovieLens-100K, mostly shuffled within items": (little_taste, None),
    "A random 30% of latest-small": (long_tails, None),
    "Netflix with users and items swapped": (swapped, None),
    "MovieTweetings' heavy raters, N = 10": (heavy_raters, 10),
}


def split_of(name, seed):
    make, given = SETS[name]
    return split_rows(make(np.random.default_rng(0)), given, seed)


def peer_metrics(name, seed):
    """A row for each peer, from the cache if it is there."""
    make, given = SETS[name]
    path = CACHE / "peers" / f"odd-{make.__name__}-{given}-{seed}.npy"
    if not path.exists():
        training, test = split_of(name, seed)
        dense = len(training) > 30 * len(np.unique(training[:, 0]))
        scores = (run_peer(peer, training, test, dense)[0] for peer in PEERS)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, [metrics(training, test, each) for each in scores])
    return np.load(path)


def main(seeds):
    rows, leads = [], []
    for name in SETS:
        best = np.mean([peer_metrics(name, seed) for seed in seeds], axis=0).max(axis=0)
        splits = (split_of(name, seed) for seed in seeds)
        ours = np.mean([metrics(*each, run_ours(LREAP(), *each)[0]) for each in splits], axis=0)
        leads.append(ours - best)
        rows.append((name, lead(ours - best), pair(ours), pair(best)))
    table(("Data", "Lead", "lreap", "Best peer"), rows)
    check("Worst lead on either metric", np.min(leads), least=-0.003)


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or REPORT_SEEDS)
