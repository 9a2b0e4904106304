"""Top 10 for all users on one and on two Dask workers of one thread. Needs a quiet machine."""

import time

import pandas as pd

from benchmarks.report import check
from lreap import LREAP
from lreap.cluster.connection import connected
from tests.long_tailed import long_tailed

RATINGS, USERS, ITEMS = 1_000_000, 80_000, 20_000


def main():
    model = LREAP(steps=10, validation=False).fit(long_tailed(RATINGS, USERS, ITEMS))
    seconds, lists = {}, {}
    for count in (1, 2):
        with connected("local", count, threads=count) as client:
            next(model.recommend_all(1_000, client=client))  # loads the kernels
            start = time.perf_counter()
            lists[count] = pd.concat(model.recommend_all(client=client))
            seconds[count] = time.perf_counter() - start
        print(f"{count} worker(s): {seconds[count]:.1f} s")
    print("The same lists:", lists[1].equals(lists[2]))
    check("Two workers against one", seconds[1] / seconds[2], least=1.6)


if __name__ == "__main__":
    main()
