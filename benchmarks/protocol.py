"""The data and splits behind every accuracy figure. Rows are (user, item, rating) in file order."""

import os
import re
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from lreap import read_ratings

# Settings are chosen on the first seeds, and figures reported on the second.
DEVELOPMENT_SEEDS = range(10, 22)
REPORT_SEEDS = (0, 1, 2)
CACHE = Path(__file__).resolve().parents[1] / ".cache"

_TABLES = {
    "filmtrust": ("ratings.txt", {"sep": " ", "header": None}),
    "ml-100k": ("u.data", {"sep": "\t", "header": None}),
    "ml-1m": ("ratings.csv.gz", {}),
    "ml-latest-small": ("ratings.csv", {}),
    "movietweetings-100k": ("ratings.dat", {"sep": "::", "header": None, "engine": "python"}),
}


def data_folder():
    if "LREAP_DATA" not in os.environ:
        sys.exit("Set LREAP_DATA to the folder of data sets; see docs/benchmarks.md.")
    return Path(os.environ["LREAP_DATA"])


@cache
def rows_of(name):
    """A data set in file order, which the splits depend on and `read_ratings` does not keep."""
    if name == "netflix-3m1k":
        return _netflix_rows(data_folder() / name / "netflix_3m1k.arff")
    file, options = _TABLES[name]
    return pd.read_csv(data_folder() / name / file, **options).iloc[:, :3].to_numpy(float)


def timed_rows_of(name):
    """Like `rows_of`, with a fourth column of times. An event without stars has the rating NaN."""
    folder = data_folder() / name
    if name == "netflix-3m1k":
        return read_ratings(folder / "netflix_3m1k.arff").to_frame().to_numpy(float)
    if name == "amazon-beauty":
        return np.insert(pd.read_csv(folder / "events.csv.gz").to_numpy(float), 2, np.nan, axis=1)
    file, options = _TABLES[name]
    return pd.read_csv(folder / file, **options).to_numpy(float)


def _netflix_rows(path):
    rows = []
    for line in path.read_text("latin-1").splitlines():
        if line.startswith("{"):
            cells = {int(at): value for at, value in re.findall(r"(\d+) ([^,}]+)", line)}
            user = cells.pop(0, 0)
            rows += [(user, item, value) for item, value in cells.items() if item <= 1000]
    return np.array(rows, float)


def split(name, given, seed):
    return split_rows(rows_of(name), given, seed)


def split_rows(rows, given, seed):
    """Training and test rows: `given` random ratings a user, or 80/20 if `given` is None."""
    random = np.random.default_rng(seed)
    if given is None:
        training = np.zeros(len(rows), bool)
        training[random.permutation(len(rows))[: int(0.8 * len(rows))]] = True
        return rows[training], rows[~training]
    table = pd.DataFrame(rows, columns=["user", "item", "rating"])
    table = table[table.groupby("user").item.transform("size") >= given + 10]
    table = table.assign(draw=random.random(len(table))).sort_values(["user", "draw"])
    training = table.groupby("user").cumcount() < given
    return table[training].to_numpy()[:, :3], table[~training].to_numpy()[:, :3]


def as_frame(rows):
    """Rows as a frame that `read_ratings` and `fit` take."""
    users, items = rows[:, :2].astype(np.int64).T
    return pd.DataFrame({"user": users, "item": items, "rating": rows[:, 2]})


def label(name, given):
    return f"{name}, " + ("80/20" if given is None else f"N = {given}")
