"""The speed of lists, on one thread: for everyone, for a new user, and streamed to a file.

Training is cut to a few steps, which changes what is listed and not what that costs.
"""

import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.list_peers import Table, fit_als
from benchmarks.protocol import as_frame, rows_of
from lreap import LREAP, load
from lreap.cli.output import write_table
from tests.long_tailed import long_tailed

BRIEF = LREAP(steps=10, validation=False)
USERS, ITEMS, RATINGS = 200_000, 50_000, 4_000_000


def best_seconds(job):
    job()
    return min(timeit.repeat(job, number=1, repeat=3))


def on_movielens():
    ratings = as_frame(rows_of("ml-1m"))
    model, matrix = BRIEF.fit(ratings), Table(ratings).matrix
    everyone = np.arange(matrix.shape[0])
    users = model.users.names[::20]
    histories = [model.ratings_of(user).set_index("item").rating.to_dict() for user in users]
    with threadpool_limits(1):
        peer = fit_als(matrix, 64, 40, 3, sweeps=2)
        ours = best_seconds(lambda: list(model.recommend_all()))
        theirs = best_seconds(lambda: peer.recommend(everyone, matrix, N=10))
        new = best_seconds(lambda: [model.recommend_for(one) for one in histories])
        known = best_seconds(lambda: [model.recommend(user) for user in users])
    print(f"top-10 for all ml-1m users: {ours:.2f} s, implicit {theirs:.2f} s")
    print(f"  {ours / theirs:.1f} times implicit's (target 1)")
    length = np.mean([len(one) for one in histories])
    print(f"a new user's list from {length:.0f} ratings: {1e3 * new / len(users):.2f} ms")
    print(f"a known user's list: {1e3 * known / len(users):.2f} ms")


def stream(path):
    """Runs in a process of its own, and says when it has loaded the model and its kernels."""
    model = load(path)
    model.recommend(model.users.names[0])
    print(flush=True)
    input()
    with threadpool_limits(1):
        write_table(model.recommend_all(), f"{path}.csv", False)


def streamed(folder):
    path = folder / "large.lreap"
    BRIEF.fit(long_tailed(RATINGS, USERS, ITEMS)).save(path)
    command = [sys.executable, "-m", "benchmarks.list_speed", path]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        loaded = peak = child.memory_info().rss
        start = time.perf_counter()
        child.stdin.write(b"\n")
        child.stdin.flush()
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.005)
    seconds = time.perf_counter() - start
    with Path(f"{path}.csv").open() as file:
        rows = sum(1 for _ in file) - 1
    print(f"top-10 for {USERS:,} users x {ITEMS:,} items: {rows:,} rows in {seconds:.0f} s")
    print(f"  {(peak - loaded) / 1e6:.0f} MB beyond the {loaded / 1e6:.0f} MB loaded (target 500)")


if __name__ == "__main__":
    if sys.argv[1:]:
        stream(sys.argv[1])
    else:
        on_movielens()
        with tempfile.TemporaryDirectory() as scratch:
            streamed(Path(scratch))
