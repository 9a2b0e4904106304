"""Top 10 for all users on one and on two Dask workers of one thread. Needs a quiet machine."""

import statistics
import time

import pandas as pd

from benchmarks.report import check
from lreap import LREAP
from lreap.cluster.connection import connected
from tests.long_tailed import long_tailed

RATINGS, USERS, ITEMS = 1_000_000, 80_000, 20_000


def timed_lists(model, client):
    """The seconds include sending the model to the workers."""
    start = time.perf_counter()
    lists = pd.concat(model.recommend_all(client=client))
    return lists, time.perf_counter() - start


def main():
    model = LREAP(steps=10, validation=False).fit(long_tailed(RATINGS, USERS, ITEMS))
    seconds, lists = {}, {}
    for count in (1, 2):
        with connected("local", count, threads=count) as client:
            # The first round also loads the kernels.
            rounds = [timed_lists(model, client) for _ in range(4)][1:]
        lists[count], seconds[count] = rounds[0][0], statistics.median(each for _, each in rounds)
        print(f"{count} worker(s): {seconds[count]:.1f} s")
    print("The same lists:", lists[1].equals(lists[2]))
    check("Two workers against one", seconds[1] / seconds[2], least=1.6)


if __name__ == "__main__":
    main()
