"""LREAP's defaults on FilmTrust, where most ratings fall on a few dozen of the films."""

import numpy as np
import pandas as pd

from benchmarks.accuracy import metrics, run_ours
from benchmarks.peers import run_peer
from benchmarks.protocol import REPORT_SEEDS, label, rows_of, split_rows
from benchmarks.report import check, lead, pair, table
from lreap import LREAP

PEERS = ("cmfrec", "myFM", "myFM probit")
# Ratings run from 0.5 to 4. On this scale, 3 and up counts as liked.
SCALE = 0, 4


def measure(given, seed):
    """A row of metrics for LREAP, and then one for each peer."""
    rows = pd.DataFrame(rows_of("filmtrust")).drop_duplicates([0, 1]).to_numpy()
    parts = split_rows(rows, given, seed)
    runs = [run_ours(LREAP(), *parts), *(run_peer(peer, *parts, dense=False) for peer in PEERS)]
    return [metrics(*parts, scores, SCALE) for scores, _ in runs]


def main():
    rows, leads = [], []
    for given in (10, 20):
        means = np.mean([measure(given, seed) for seed in REPORT_SEEDS], axis=0)
        leads.append(means[0] - means[1:].max(axis=0))
        rows.append((label("filmtrust", given), lead(leads[-1]), *map(pair, means)))
    table(("Data", "Lead", "lreap", *PEERS), rows)
    check("Worst lead on either metric", np.min(leads), least=0)


if __name__ == "__main__":
    main()
