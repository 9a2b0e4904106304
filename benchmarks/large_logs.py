"""Fits with `--histories`, on one-thread Dask workers. It needs a quiet machine.

python -m benchmarks.large_logs growth      # 2 and 20 million events, and one worker for two
python -m benchmarks.large_logs huge        # 100 million, and everybody's lists
python -m benchmarks.large_logs kills       # a worker is killed in each stage
python -m benchmarks.large_logs accuracy    # real logs, beside a local fit
python -m benchmarks.large_logs lookup      # one list, from the folder and from memory

`--stars` makes the generated events ratings.
"""

import argparse
import logging
import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from distributed import Client

import lreap
from benchmarks import repeat_logs
from benchmarks.list_peers import frames
from benchmarks.lists import judge
from benchmarks.protocol import REPORT_SEEDS
from benchmarks.repeats import ndcg
from benchmarks.report import check, table
from lreap.cluster.connection import local_cluster
from tests.cluster.probes import key_variables, kill_a_worker

ITEMS, CAMPS = 10_000, 24
EVENTS_A_USER, EVENTS_A_FILE = 100, 1_000_000
YEAR = 365 * 86_400
MEMORY_LIMIT = 4_000_000_000


def write_log(folder, events, stars):
    """A file for each stretch of a year. Each has events of all users, so they must be shuffled."""
    random = np.random.default_rng(0)
    traits = random.normal(0, 0.4, (CAMPS, 6)) @ random.normal(size=(6, ITEMS))
    charts = np.argsort(-(random.normal(size=ITEMS) + traits))
    camps = random.integers(CAMPS, size=events // EVENTS_A_USER)
    activity = random.lognormal(0, 0.8, len(camps))
    files = max(events // EVENTS_A_FILE, 2)
    size = events // files
    folder.mkdir()
    for number in range(files):
        users = random.choice(len(camps), size, p=activity / activity.sum())
        places = (50 * np.expm1(random.random(size) * np.log1p(ITEMS / 50))).astype(int)
        items = charts[camps[users], places]
        times = 1_700_000_000 + (number + np.sort(random.random(size))) * YEAR / files
        frame = pd.DataFrame({"user": users, "item": items, "time": times.astype(int)})
        if stars:
            liking = random.normal(2.5 + 0.7 * traits[camps[users], items], 0.8)
            frame["rating"] = np.clip(np.rint(liking), 1, 5)
        frame.to_parquet(folder / f"{number:03}.parquet")
    return str(folder / "*.parquet")


@contextmanager
def cluster(workers=2):
    """Its scheduler is in this process. Dask kills a worker that outgrows its memory."""
    with (
        local_cluster(workers, 1, MEMORY_LIMIT) as started,
        Client(started, direct_to_workers=True, set_as_default=False) as client,
    ):
        yield client


def peak_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))


class Cost(NamedTuple):
    """`work` is the workers' processor time. The last two are peaks of memory."""

    seconds: float
    work: float
    coordinator: int
    worker: int

    def cells(self):
        times = (f"{each:.0f} s" for each in (self.seconds, self.work))
        return *times, gigabytes(self.coordinator), gigabytes(self.worker)


COSTS = "Time", "Workers' CPU time", "Coordinator", "A worker"


def gigabytes(size):
    return f"{size / 1e9:.2f} GB"


def command(client, *words):
    """Run lreap as the coordinator, in a process of its own."""
    workers = client.run(os.getpid)
    words = [*words, "--cluster", client.scheduler.address]
    start = time.perf_counter()
    worked = sum(client.run(time.process_time).values())
    process = subprocess.Popen(
        [Path(sys.executable).with_name("lreap"), *map(str, words)],
        env=os.environ | key_variables(client.security),
    )
    peak = 0
    # A child's `ru_maxrss` starts from its parent's, so the peak is read while it lives.
    while process.poll() is None:
        try:
            peak = peak_of(process.pid)
        except StopIteration:
            break
        time.sleep(0.1)
    assert process.wait() == 0
    assert client.run(os.getpid) == workers, "a worker outgrew its memory"
    work = sum(client.run(time.process_time).values()) - worked
    return Cost(time.perf_counter() - start, work, peak, max(map(peak_of, workers.values())))


def fit(client, log, place, stars):
    model, histories = place.with_suffix(".lreap"), place.with_suffix(".histories")
    flags = "--threads", 1, "--histories", histories, "-o", model
    return command(client, "fit", log, *flags, *([] if stars else ["--implicit"])), model


def growth(scratch, stars):
    costs, sizes = {}, {}
    for events in (2_000_000, 20_000_000):
        log = write_log(scratch / str(events), events, stars)
        with cluster() as client:
            costs[events], model = fit(client, log, scratch / str(events), stars)
        sizes[events] = model.stat().st_size
    rows = [(f"{n:,}", *cost.cells(), f"{sizes[n] / 1e6:.1f} MB") for n, cost in costs.items()]
    table(("Events", *COSTS, "Model file"), rows)
    (small, large), (small_file, large_file) = costs.values(), sizes.values()
    check("Growth of the coordinator", large.coordinator / small.coordinator, most=1.3)
    check("Growth of the model file", large_file / small_file, most=1.3)
    check("Growth of the time", large.seconds / small.seconds, most=11)
    with cluster(1) as client:
        alone = fit(client, log, scratch / "alone", stars)[0]
    print("On one worker:", *alone.cells())
    check("Two workers against one", alone.seconds / large.seconds, least=1.6)


def huge(scratch, stars, events=100_000_000):
    log = write_log(scratch / "log", events, stars)
    lists = scratch / "lists.parquet"
    with cluster() as client:
        fitting, model = fit(client, log, scratch / "huge", stars)
        histories = model.with_suffix(".histories")
        print("Fitted:", *fitting.cells(), flush=True)
        listing = command(
            client, "recommend", model, "--all", "--histories", histories, "-o", lists
        )
    rows = [("Fit", *fitting.cells()), ("Lists", *listing.cells())]
    table(("Job", *COSTS), rows)
    folder = sum(file.stat().st_size for file in histories.iterdir())
    print(f"Model file: {model.stat().st_size / 1e6:.1f} MB. Histories: {gigabytes(folder)}.")
    print(f"Users with a list: {pd.read_parquet(lists, columns=['user']).user.nunique():,}")
    check("The largest process, in GB", max(*fitting[2:], *listing[2:]) / 1e9, most=4)


def kills(scratch, stars):
    """One fit loses a worker in each of its stages, and must end as an unbroken one does."""
    log = write_log(scratch / "log", 400_000, stars)
    stages = []

    def kill_once(stage, done, total):
        if stage not in stages and done < total:
            stages.append(stage)
            client.wait_for_workers(2)
            kill_a_worker(client)

    results = []
    with cluster() as client:
        for name, progress in (("whole", None), ("broken", kill_once)):
            start = time.perf_counter()
            model = lreap.LREAP().fit(
                log, implicit=not stars, client=client, histories=scratch / name, progress=progress
            )
            model.save(scratch / f"{name}.lreap")
            model.save_lists(scratch / f"{name}.parquet", client=client, progress=progress)
            results.append(pd.read_parquet(scratch / f"{name}.parquet"))
            print(f"{name}: {time.perf_counter() - start:.0f} s", flush=True)
    print("Killed in:", "; ".join(stages))
    files = [(scratch / f"{name}.lreap").read_bytes() for name in ("whole", "broken")]
    print("The same model file:", files[0] == files[1])
    print("The same lists:", results[0].equals(results[1]))


def next_baskets(seed, **where):
    task = repeat_logs.next_basket(repeat_logs.basket_log("complete-journey"))
    model = lreap.LREAP().fit(task.training, implicit=True, seed=seed, **where)
    lists = model.recommend(task.users, horizon="next").astype({"user": int, "item": int})
    return {"Complete Journey, the next basket": ndcg(lists, task.wanted)[0]}


def films(seed, **where):
    training, test = frames("ml-1m", None, seed)
    model = lreap.LREAP().fit(training, seed=seed, **where)
    stars = model.predict(test.user, test.item, stars=True)
    return {
        "MovieLens-1M, lists": judge(pd.concat(model.recommend_all()), test, training)["list_ndcg"],
        "MovieLens-1M, RMSE": float(np.sqrt(np.mean((stars - test.rating.to_numpy()) ** 2))),
    }


def accuracy(scratch, stars):
    seed = REPORT_SEEDS[0]
    for job in (films, next_baskets):
        local = job(seed)
        with cluster() as client:
            spread = job(seed, client=client, histories=scratch / job.__name__)
        for name, figure in local.items():
            print(f"{name}: {figure:.4f} locally, {spread[name]:.4f} on the cluster")
            check("The difference", abs(spread[name] / figure - 1), most=0.01)


def lookup(scratch, stars):
    """Each user is asked for once, so no row group is at hand."""
    log = write_log(scratch / "log", 1_000_000, stars)
    local = lreap.LREAP().fit(log, implicit=not stars)
    lreap.LREAP().fit(log, implicit=not stars, histories=scratch / "h").save(scratch / "m.lreap")
    models = local, lreap.load(scratch / "m.lreap", scratch / "h")
    seconds = [], []
    for user in np.random.default_rng(0).permutation(list(local.users))[:500]:
        for model, own in zip(models, seconds, strict=True):
            start = time.perf_counter()
            model.recommend([user])
            own.append(time.perf_counter() - start)
    memory, folder = map(statistics.median, seconds)
    print(f"A list: {1000 * memory:.2f} ms from memory, {1000 * folder:.2f} ms from the folder")
    check("The folder against memory", folder / memory, most=2)


def main():
    jobs = {job.__name__: job for job in (growth, huge, kills, accuracy, lookup)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--stars", action="store_true")
    asked = parser.parse_args()
    logging.disable(logging.CRITICAL)
    with TemporaryDirectory(prefix="lreap-") as scratch:
        jobs[asked.job](Path(scratch), asked.stars)


if __name__ == "__main__":
    main()
