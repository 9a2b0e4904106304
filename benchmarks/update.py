"""An update with 5% new ratings beside a full fit, and the RMSE of expected ratings.

The data set is ml-1m, or the one named: `python -m benchmarks.update ml-100k`.
"""

import sys
import time

import numpy as np

from benchmarks.list_peers import frames
from benchmarks.lists import judge
from benchmarks.protocol import REPORT_SEEDS
from lreap import LREAP, Bias
from tests.means import rated_item_metrics


def newest(training, seed):
    """Marks 5% of the ratings: all of 1% of the users and of the items, and the rest at random."""
    random = np.random.default_rng(seed)
    lateness = random.random(len(training))
    for ids in (training.user, training.item):
        distinct = ids.unique()
        lateness += ids.isin(random.permutation(distinct)[: len(distinct) // 100]).to_numpy()
    return lateness >= np.quantile(lateness, 0.95)


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def main(name="ml-1m"):
    seed = REPORT_SEEDS[0]
    training, test = frames(name, None, seed)
    new, scale = newest(training, seed), (training.rating.min(), training.rating.max())
    stale = LREAP().fit(training[~new], threads=1)
    full, fit_seconds = timed(lambda: LREAP().fit(training, threads=1))
    updated, update_seconds = timed(lambda: stale.update(training[new], threads=1))
    print(f"{name}: fit {fit_seconds:.1f} s, update {update_seconds:.1f} s")
    print(f"  {update_seconds / fit_seconds:.2f} of a fit's time (target 0.25)")

    def of_rated_items(model):
        scores = model.predict(test.user, test.item)
        return rated_item_metrics(test.user, test.rating, scores, scale)["ndcg"]

    def of_lists(model):
        lists = model.recommend(full.users, unknown="fallback")
        return judge(lists, test, training)["list_ndcg"]

    for kind, ndcg in (("rated items", of_rated_items), ("lists", of_lists)):
        before, after, refitted = map(ndcg, (stale, updated, full))
        print(f"NDCG@10 of {kind}: before {before:.4f}, updated {after:.4f}, fit {refitted:.4f}")
        print(f"  {after - refitted:+.4f} against the fit (target -0.003)")

    ours, bias = (
        np.sqrt(np.mean((model.predict(test.user, test.item, stars=True) - test.rating) ** 2))
        for model in (full, Bias().fit(training, interest=False))
    )
    print(f"RMSE of stars: {ours:.4f} (target below bias's {bias:.4f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
