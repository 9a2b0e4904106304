"""Time and peak memory of reading a large CSV file, and how they grow with its size.

`--against SRC` compares ratings and events with the source folder of another version.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv


def write_ratings(path, rows):
    """Shuffled half-star ratings with times, a hundred a user, of long-tailed items."""
    random = np.random.default_rng(0)
    table = pa.table(
        {
            "userId": random.integers(1, rows // 100 + 1, rows),
            "movieId": (50_000 * random.random(rows) ** 3).astype(np.int64),
            "rating": random.integers(1, 11, rows) / 2,
            "timestamp": random.integers(10**9, 17 * 10**8, rows),
        }
    )
    csv.write_csv(table, path, csv.WriteOptions(quoting_header="none"))


def write_events(path, rows):
    """Shuffled events of three kinds, of which about a third repeat a pair."""
    random = np.random.default_rng(0)
    users = random.integers(1, rows // 100 + 1, rows)
    items = (50_000 * random.random(rows) ** 3).astype(np.int64)
    favourites = (users * 7 + random.integers(0, 10, rows)) % 50_000
    kinds = random.choice(3, rows, p=[0.85, 0.1, 0.05]).astype(np.int8)
    table = pa.table(
        {
            "user": users,
            "item": np.where(random.random(rows) < 0.4, favourites, items),
            "time": random.integers(10**9, 17 * 10**8, rows),
            "event": pa.array(["view", "cart", "purchase"]).take(kinds),
        }
    )
    csv.write_csv(table, path, csv.WriteOptions(quoting_header="none", quoting_style="none"))


def array_bytes(value):
    """The size of the arrays of numbers in an object, and in the objects that it holds."""
    if isinstance(value, np.ndarray):
        return 0 if value.dtype == object else value.nbytes
    parts = value if isinstance(value, tuple) else getattr(value, "__dict__", {}).values()
    return sum(map(array_bytes, parts))


def measure(reader, path):
    """Runs in a process of its own, so that the peak is this reader's."""
    if reader != "pandas":
        from lreap import read_ratings

        def read(path):
            return read_ratings(path, implicit=reader == "events")
    else:
        import pandas as pd

        def read(path):
            return pd.read_csv(path, dtype={"userId": "category", "movieId": "category"})

    start, cpu = time.perf_counter(), time.process_time()
    result = read(path)
    unit = 1 if sys.platform == "darwin" else 1024
    return {
        "seconds": time.perf_counter() - start,
        "cpu": time.process_time() - cpu,
        "gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9,
        "held": array_bytes(result),
    }


def in_new_process(*arguments, source=None):
    command = [sys.executable, "-m", "benchmarks.reading", *map(str, arguments)]
    env = os.environ | ({"PYTHONPATH": source} if source else {})
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, env=env).stdout


def compare(folder, rows, other, rounds):
    """The two versions take turns, and each figure is the least of its rounds."""
    for reader in ("ratings", "events"):
        path = Path(folder, f"{reader}.csv")
        in_new_process("--write", path, "--rows", rows)
        runs = {None: [], other: []}
        for _ in range(rounds):
            for source, results in runs.items():
                results.append(json.loads(in_new_process("--measure", reader, path, source=source)))
        ours, theirs = ({key: min(r[key] for r in own) for key in own[0]} for own in runs.values())
        for key, words in [
            ("seconds", "seconds"),
            ("cpu", "CPU seconds"),
            ("gb", "GB at the peak"),
        ]:
            ratio = ours[key] / theirs[key]
            print(f"{reader}: {ours[key]:.2f} {words}, {ratio:.2f} times the other's")
        print(f"{reader}: {ours['held'] / rows:.1f} bytes a row ({theirs['held'] / rows:.1f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--against", metavar="SRC", help="another version's src folder")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--write", help=argparse.SUPPRESS)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        write = write_events if Path(arguments.write).stem == "events" else write_ratings
        return write(arguments.write, arguments.rows)
    if arguments.measure:
        return print(json.dumps(measure(*arguments.measure)))

    if arguments.against:
        with TemporaryDirectory() as folder:
            return compare(folder, arguments.rows, arguments.against, arguments.rounds)

    results = []
    with TemporaryDirectory() as folder:
        for reader, rows in [
            ("lreap", arguments.rows // 10),
            ("lreap", arguments.rows),
            ("pandas", arguments.rows),
        ]:
            path = Path(folder, f"{rows}.csv")
            if not path.exists():
                # Not here, since on Linux a child starts from its parent's peak.
                in_new_process("--write", path, "--rows", rows)
            results.append(json.loads(in_new_process("--measure", reader, path)))
            print(
                "{:6} {:>10,} rows: {seconds:5.2f} s, {cpu:5.2f} CPU s, {gb:.2f} GB".format(
                    reader, rows, **results[-1]
                )
            )
    small, large, peer = results
    print(f"time:   {large['seconds']:.1f} s (target for 10 million rows: under 10 s)")
    print(f"memory: {large['gb']:.2f} GB (target for 10 million rows: under 1.5 GB)")
    growth = large["seconds"] / small["seconds"]
    print(f"growth: {growth:.1f} times the time of a tenth of the rows (target: at most 12)")
    ratio = large["seconds"] / peer["seconds"]
    print(f"peer:   {ratio:.1f} times pandas.read_csv, which checks, sorts and merges nothing")
    return None


if __name__ == "__main__":
    main()
