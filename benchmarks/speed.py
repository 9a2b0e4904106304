"""The cost of a step and of a whole fit on 80% of MovieLens-1M. Run it on an idle machine.

`--fits` times only the fits. `--myfm` also times myFM's probit, which takes minutes.
"""

import resource
import sys
import time
import timeit

import numpy as np

from benchmarks.accuracy import metrics, run_ours
from benchmarks.peers import run_peer
from benchmarks.protocol import as_frame, split
from benchmarks.report import check, pair
from lreap import LREAP, read_ratings
from lreap.data.views import to_matrix
from lreap.recommender.estimators import MODELS
from lreap.training.threads import Threads, thread_pool
from lreap.training.trainer import Run

SIZE = {"anchors": 16, "hidden": 8, "head_share": 0}


def unit_seconds(matrix):
    """SciPy's product of the matrix with a dense float32 one, 128 wide."""
    csr, dense = matrix.csr(), np.ones((matrix.n_columns, 128), np.float32)
    return min(timeit.repeat(lambda: csr @ dense, number=1, repeat=9))


def step_seconds(algorithm, matrix, threads=1, steps=15):
    """The median time of a whole training step, once the scores have spread out."""
    with thread_pool(threads) as pool:
        run = Run(0, pool)
        trainer = algorithm.resolved(matrix, run).trainer(matrix, run)
        times = []
        for number in range(5 + steps):
            start = time.perf_counter()
            trainer.step(number)
            times.append(time.perf_counter() - start)
    return float(np.median(times[5:]))


def paired_speed_ups(algorithm, matrix, rounds=100):
    """The median speed-up of a step on two threads, and that of two fits which share nothing.

    Each round takes about a second at most, in which the machine's speed has little time to drift.
    """

    def second_step(trainer):
        trainer.step(0)
        return timeit.timeit(lambda: trainer.step(1), number=1)

    with thread_pool(2) as pool:
        one, other, two = (
            algorithm.trainer(matrix, Run(0, threads)) for threads in (Threads(), Threads(), pool)
        )
        times = [
            (second_step(one), second_step(two), np.mean(pool.each(second_step, [one, other])) / 2)
            for _ in range(rounds)
        ]
    alone, shared, apart = np.transpose(times)
    return np.median(alone / shared), np.median(alone / apart)


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def time_steps(matrix):
    for name, most, speed_up in (("lreap", 8, 1.7), ("lreap-paper", 14, 1.6)):
        algorithm = MODELS[name].with_settings(SIZE).resolved(matrix, Run(0, Threads()))
        # Taken in turn, and each at its best, since a shared machine's speed drifts.
        rounds = [
            [unit_seconds(matrix), *(step_seconds(algorithm, matrix, n) for n in (1, 2))]
            for _ in range(4)
        ]
        unit, one, two = 1000 * np.min(rounds, axis=0)
        print(f"{name}: a unit {unit:.1f} ms, a step {one:.1f} ms, on two threads {two:.1f} ms")
        check(f"{name}: units a step", one / unit, most=most)
        check(f"{name}: speed-up on two threads, best against best", one / two, least=speed_up)
        paired, ceiling = paired_speed_ups(algorithm, matrix)
        check(f"{name}: speed-up on two threads, step against step", paired, least=speed_up)
        print(f"{name}: two fits that share nothing speed up by {ceiling:.2f}")


def time_fits(training, test, rounds=4):
    jobs = {
        "lreap": lambda: run_ours(LREAP(), training, test, interest=True),
        "lreap-fast": lambda: run_ours(MODELS["lreap-fast"], training, test),
        "cmfrec": lambda: run_peer("cmfrec", training, test, dense=True),
    }
    jobs["lreap"]()  # this compiles or loads every kernel
    check("Peak memory, GB", peak_gigabytes(), most=1)
    # Taken in turn, and each at its best.
    turns = [{name: job() for name, job in jobs.items()} for _ in range(rounds)]
    runs = {name: min((turn[name] for turn in turns), key=lambda run: run[1]) for name in jobs}
    ours, fast, cmfrec = runs.values()
    if "--myfm" in sys.argv:
        runs["myFM probit"] = run_peer("myFM probit", training, test, dense=True)
    found = {name: metrics(training, test, scores) for name, (scores, _) in runs.items()}
    for name, (_, seconds) in runs.items():
        print(f"{name}: {pair(found[name])} in {seconds:.1f} s")
    check("Default fit with its ranker, times cmfrec's time", ours[1] / cmfrec[1], most=2)
    check("lreap-fast, times cmfrec's time", fast[1] / cmfrec[1], most=1)
    check("lreap-fast, NDCG@10 over cmfrec's", found["lreap-fast"][0] - found["cmfrec"][0], least=0)


def main():
    training, test = split("ml-1m", None, 0)
    # First, so that the peak of memory is a fit's.
    time_fits(training, test)
    if "--fits" not in sys.argv:
        time_steps(to_matrix(read_ratings(as_frame(training))))


if __name__ == "__main__":
    main()
