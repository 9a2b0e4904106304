"""The baselines with their defaults, beside their targets, on MovieLens-100K at N = 20.

With `--wide`, their NDCG@10 from sparse to dense data instead.
"""

import sys
import time

import numpy as np
import pandas as pd

from benchmarks.peers import cached_peer
from benchmarks.protocol import REPORT_SEEDS, as_frame, label, split
from lreap import CofiRank
from lreap.data.scale import Scale
from lreap.recommender.estimators import MODELS
from tests.means import rated_item_metrics
from tests.reference.kendall_density import kendall_scores

CELL = "ml-100k", 20
MOST_SECONDS = 5
# A model's least NDCG@10, or the peer that it must come within some distance of.
TARGETS = {
    "bias": ("Surprise BaselineOnly", 0.003),
    "bpmf": ("myFM", 0.005),
    "pmf": 0.70,
    "rsvd": 0.70,
    "lcr": 0.70,
    "nmf": 0.69,
    "cofirank": 0.68,
    "cofirank, loss=ndcg": 0.68,
    "cofirank, loss=regression": 0.68,
    "rank-density": 0.66,
}
ALGORITHMS = MODELS | {f"cofirank, loss={x}": CofiRank(loss=x) for x in ("ndcg", "regression")}
WIDE_CELLS = [("ml-100k", 5), ("netflix-3m1k", 10), ("ml-100k", None), ("ml-1m", None)]


def ndcg(test, scores):
    return rated_item_metrics(test[:, 0], test[:, 2], scores, Scale(1, 5))["ndcg"]


def measure(model, name, given, seed):
    """NDCG@10, and the CPU seconds of the fit and of scoring the test pairs."""
    training, test = split(name, given, seed)
    ratings, pairs = as_frame(training), as_frame(test)
    start = time.process_time()
    fitted = ALGORITHMS[model].fit(ratings, seed=seed, threads=1, interest=False)
    middle = time.process_time()
    scores = fitted.predict(pairs.user, pairs.item)
    seconds = middle - start, time.process_time() - middle
    return ndcg(test, scores), *seconds


def peer_ndcg(peer):
    return np.mean([ndcg(split(*CELL, s)[1], cached_peer(peer, *CELL, s)[0]) for s in REPORT_SEEDS])


def kendall_ndcg(name, given, seed):
    training, test = split(name, given, seed)
    both = np.concatenate([training, test])
    users, items = (np.unique(both[:, side], return_inverse=True)[1] for side in (0, 1))
    grid, cut = np.zeros((users.max() + 1, items.max() + 1)), len(training)
    grid[users[:cut], items[:cut]] = training[:, 2]
    return ndcg(test, kendall_scores(grid)[users[cut:], items[cut:]])


def against_targets():
    rows = []
    for model, target in TARGETS.items():
        measure(model, "netflix-3m1k", 25, 0)  # loads or compiles the kernels
        score, fit, scoring = np.mean([measure(model, *CELL, s) for s in REPORT_SEEDS], axis=0)
        if isinstance(target, tuple):
            peer, distance = target
            theirs = peer_ndcg(peer)
            wanted, met = f"{peer} {theirs:.4f} - {distance}", score >= theirs - distance
        else:
            wanted, met = f"{target:.3f}", score >= target
        rows.append((model, score, wanted, fit, scoring, met and fit < MOST_SECONDS))
    columns = ["model", "NDCG@10", "at least", f"fit (under {MOST_SECONDS} s)", "scoring", "met"]
    print(pd.DataFrame(rows, columns=columns).round(4).to_string(index=False))
    kendall = np.mean([kendall_ndcg(*CELL, seed) for seed in REPORT_SEEDS])
    print(f"Rank density in its Kendall form, which is not shipped: {kendall:.4f}")
    return all(row[-1] for row in rows)


def across_densities():
    print("model", *(label(*cell) for cell in WIDE_CELLS), sep=" | ")
    for model in [*(name for name in TARGETS if name in MODELS), "popularity"]:
        cells = (measure(model, *cell, REPORT_SEEDS[0]) for cell in WIDE_CELLS)
        print(
            model, *(f"{score:.4f} ({fit:.1f} s)" for score, fit, _ in cells), sep=" | ", flush=True
        )


if __name__ == "__main__":
    sys.exit(across_densities() if "--wide" in sys.argv else not against_targets())
