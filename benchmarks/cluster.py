"""A training step on one and on two Dask workers, and what follows for a billion ratings.

Prints Markdown. Run it on a quiet machine: traffic is all that crosses the loopback interface.
"""

import argparse
import math
import os
import statistics
import time
from contextlib import closing
from typing import NamedTuple

import numpy as np
import psutil

from lreap import LREAP
from lreap.cluster.connection import connected
from lreap.cluster.shards import DaskShards
from lreap.data.log import to_matrix
from lreap.limits import MAX_RATINGS
from lreap.training.shards import LocalShards
from lreap.training.threads import thread_pool
from lreap.training.trainer import Run
from tests.long_tailed import long_tailed

STEPS = 7
LARGE_RATINGS, LARGE_WORKERS = 1e9, 32
# The one figure that is assumed and not measured: each machine's link, at 10 Gbit/s.
LINK_BYTES_A_SECOND = 1.25e9


class Figures(NamedTuple):
    seconds: float
    traffic: float
    memory: float
    checkpoint: float


def catalogue(ratings):
    """How many items go with so many ratings, as in the MovieLens sets."""
    return int(3_700 * (ratings / 1e6) ** 0.65)


def loopback_bytes():
    counters = psutil.net_io_counters(pernic=True)
    return (counters.get("lo") or counters["lo0"]).bytes_sent


def measure(algorithm, matrix, shards=None, pids=()):
    """The median step after the first, and the most that any of the processes held after one."""
    with thread_pool(1) as threads:
        placement = LocalShards if shards is None else lambda threads: shards
        trainer = algorithm.trainer(matrix, Run(0, threads, placement))
        trainer.step(0)
        times, held, sent = [], [0], loopback_bytes()
        for number in range(1, STEPS + 1):
            start = time.perf_counter()
            trainer.step(number)
            times.append(time.perf_counter() - start)
            held += [psutil.Process(pid).memory_info().rss for pid in pids]
        traffic = (loopback_bytes() - sent) / STEPS
        state = trainer.state().values() if shards is None else ()
    return Figures(statistics.median(times), traffic, max(held), sum(a.nbytes for a in state))


def on_workers(count, algorithm, *matrices):
    with connected("local", count, threads=count) as client, closing(DaskShards(client)) as shards:
        pids = client.run(os.getpid).values()
        return [measure(algorithm, matrix, shards, pids) for matrix in matrices]


class Measured(NamedTuple):
    """`tiny` has next to no data, and `thin` has all the items but next to no ratings."""

    ratings: int
    here: Figures
    one: Figures
    two: Figures
    tiny: Figures
    thin: Figures

    def growth(self, ratings):
        """By what factors the ratings and the items grow."""
        return ratings / self.ratings, catalogue(ratings) / catalogue(self.ratings)

    def step_alone(self, ratings, threads=1):
        return self.here.seconds * self.growth(ratings)[0] / threads

    def step_parts(self, ratings, workers, threads=1):
        items = self.growth(ratings)[1]
        # Half of a worker's traffic comes down in 2 hops, and half goes up the tree of sums.
        hops = (2 + 1 + math.log2(workers)) / 2
        return {
            "arithmetic": self.step_alone(ratings, threads) / workers,
            "scheduling": self.tiny.seconds * workers / 2,
            "item tables": max(self.thin.seconds - self.tiny.seconds, 0) * items,
            "network": self.two.traffic / 2 * items * hops / LINK_BYTES_A_SECOND,
        }

    def worker_memory(self, ratings, workers):
        more_ratings, more_items = self.growth(ratings)
        divided = 2 * (self.one.memory - self.two.memory)
        by_items = max(self.one.memory - divided - self.tiny.memory, 0)
        return self.tiny.memory + by_items * more_items + divided * more_ratings / workers

    def pays_from(self, workers, threads):
        for ratings in np.geomspace(1e5, MAX_RATINGS, 400):
            spread = sum(self.step_parts(ratings, workers, threads).values())
            if spread < self.step_alone(ratings, threads):
                return f"{float(f'{ratings / 1e6:.2g}'):,g} million ratings"
        return "no size"


def print_measurements(found, matrix):
    print(f"{len(matrix):,} ratings by {matrix.n_rows:,} users of {matrix.n_columns:,} items:\n")
    print("| One thread each | A step | Memory a worker | Sent a step |\n|---|---|---|---|")
    print(f"| No cluster | {found.here.seconds:.2f} s | | |")
    for name, row in {
        "1 worker": found.one,
        "2 workers": found.two,
        "2 workers, next to no ratings": found.thin,
        "2 workers, next to no ratings or items": found.tiny,
    }.items():
        sizes = f"{row.memory / 1e6:,.0f} MB | {row.traffic / 1e6:,.1f} MB"
        print(f"| {name} | {row.seconds:.2f} s | {sizes} |")
    print(
        f"\nTwo workers are {found.one.seconds / found.two.seconds:.2f} times as fast as one "
        f"(target: at least 1.4), and each holds {found.two.memory / found.one.memory:.0%} as much "
        "(target: at most 65%)."
    )


def print_estimates(found, steps):
    ratings, workers = LARGE_RATINGS, LARGE_WORKERS
    more_ratings, more_items = found.growth(ratings)
    parts = found.step_parts(ratings, workers)
    step, alone = sum(parts.values()), found.step_alone(ratings)
    print(
        f"\nEstimate for {ratings:,.0f} ratings of {catalogue(ratings):,} items, on {workers} "
        "one-thread workers with 10 Gbit/s links:\n\n| | Estimate |\n|---|---|"
    )
    for name, value in {
        "A step": f"{step:.0f} s: " + ", ".join(f"{name} {s:.1f}" for name, s in parts.items()),
        f"{steps} steps": f"{steps * step / 60:.0f} min ({steps * alone / 60:.0f} on one thread)",
        "Memory a worker": f"{found.worker_memory(ratings, workers) / 1e9:.1f} GB",
        "Sent a step, on all links": f"{found.two.traffic / 2 * workers * more_items / 1e9:.0f} GB",
        "A checkpoint": f"at most {found.here.checkpoint * more_ratings / 1e9:.0f} GB",
    }.items():
        print(f"| {name} | {value} |")
    print("\nEstimated size from which a step is quicker than on one such machine alone:\n")
    print("| Machines | 1 thread each | 8 threads each |\n|---|---|---|")
    for count in (2, 8, workers):
        print(f"| {count} | {found.pays_from(count, 1)} | {found.pays_from(count, 8)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", nargs="?", type=float, default=20e6, help="default: 20e6")
    size = int(parser.parse_args().ratings)
    items = catalogue(size)
    matrix = to_matrix(long_tailed(size, items=items))
    thin = to_matrix(long_tailed(2 * items, users=items // 10, items=items))
    tiny = to_matrix(long_tailed(200, users=20, items=20))
    with thread_pool(1) as threads:
        algorithm = LREAP(validation=False).resolved(matrix, Run(0, threads))

    here = measure(algorithm, matrix)
    (one,) = on_workers(1, algorithm, matrix)
    # Smallest first, since a process may keep memory that it has freed.
    *fixed_costs, two = on_workers(2, algorithm, tiny, thin, matrix)
    found = Measured(size, here, one, two, *fixed_costs)
    print_measurements(found, matrix)
    print_estimates(found, algorithm.steps)


if __name__ == "__main__":
    main()
