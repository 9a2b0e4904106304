"""Lists for the coming days and for the next item, beside rivals that are tuned on the test rows.

python -m benchmarks.horizons                      # soon, next and cost
python -m benchmarks.horizons soon --data ml-100k
python -m benchmarks.horizons sasrec --python PATH # an interpreter that has rectools[torch]
"""

import argparse
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from benchmarks.protocol import CACHE, timed_rows_of
from benchmarks.report import table
from benchmarks.time_rivals import Log, next_rivals, soon_rivals
from lreap import LREAP, Trending

PUBLISHED = "amazon-beauty, published"
DATA = {
    # Nothing was tried or chosen on the last data set of either list.
    "soon": ("ml-100k", "netflix-3m1k", "movietweetings-100k", "ml-latest-small"),
    "next": (
        *("ml-100k", "ml-latest-small", "amazon-beauty", PUBLISHED),
        *("movietweetings-100k", "netflix-3m1k"),
    ),
    "cost": ("ml-100k", "amazon-beauty"),
}
DISCOUNTS = 1 / np.log2(np.arange(10) + 2)
remembered = joblib.Memory(CACHE, verbose=0).cache


@cache
def rows_of(name):
    """With positions for ids."""
    rows = timed_rows_of(name.removesuffix(", published")).copy()
    for column in 0, 1:
        rows[:, column] = np.unique(rows[:, column], return_inverse=True)[1]
    return rows


def leave_last(rows, ties):
    rows = rows[np.lexsort((ties, rows[:, 3], rows[:, 0]))]
    last = np.append(rows[1:, 0] != rows[:-1, 0], True)
    return rows[~last], rows[last]


def splits(horizon, name):
    """Yields the rows to fit, the histories to show, and the rows to find."""
    rows = rows_of(name)
    if horizon == "soon":
        liked = rows[:, 2] >= 0.8 * rows[:, 2].max()
        for low, high in np.quantile(rows[:, 3], [(0.7, 0.8), (0.8, 0.9), (0.9, 1)]):
            past = rows[rows[:, 3] <= low]
            yield past, past, rows[(rows[:, 3] > low) & (rows[:, 3] <= high) & liked]
    elif name == PUBLISHED:
        rows = rows[np.lexsort((rows[:, 3], rows[:, 0]))]
        rows[:, 3] += np.arange(len(rows)) - np.searchsorted(rows[:, 0], rows[:, 0])
        shown, test = leave_last(rows, rows[:, 3])
        yield leave_last(shown, shown[:, 3])[0], shown, test
    else:
        training, test = leave_last(rows, np.random.default_rng(0).random(len(rows)))
        yield training, training, test


def frame(rows):
    columns = pd.DataFrame(rows, columns=["user", "item", "rating", "time"])
    return columns.astype({"user": int, "item": int}).dropna(axis=1)


def fit(algorithm, events, **options):
    return algorithm.fit(events, implicit="rating" not in events, **options)


def tested_users(shown, test):
    return np.intersect1d(shown[:, 0], test[:, 0]).astype(int)


def ndcg(lists, users, test):
    """Binary NDCG@10 of a row of items for each of the users."""
    hits = np.isin(users[:, None] * 1e7 + lists, test[:, 0] * 1e7 + test[:, 1])
    wanted = np.minimum(np.bincount(test[:, 0].astype(int))[users], 10)
    return np.mean(hits @ DISCOUNTS / np.cumsum(DISCOUNTS)[wanted - 1])


def as_rows(lists, users):
    lists = lists.astype({"user": int, "item": int})
    return lists.pivot(index="user", columns="rank", values="item").loc[users].to_numpy()


def ours(horizon, name):
    results = []
    for training, shown, test in splits(horizon, name):
        users, model = tested_users(shown, test), fit(LREAP(), frame(training))
        ask, who = model.recommend, users
        if shown is not training:
            ask, who = model.recommend_for, frame(shown)
        lists = {each: ask(who, horizon=each) for each in (horizon, "ever")}
        if horizon == "soon":
            lists["trending"] = fit(Trending(), frame(training)).recommend(users)
        results.append({f"`{key}`": ndcg(as_rows(lists[key], users), users, test) for key in lists})
    return pd.DataFrame(results).mean()


@remembered
def rivals(horizon, name):
    """Each rival's NDCG@10 at its best setting."""
    results, shape = [], rows_of(name)[:, :2].max(axis=0).astype(int) + 1
    for training, shown, test in splits(horizon, name):
        log, histories, users = Log(training, shape), Log(shown, shape), tested_users(shown, test)
        seen, contenders = histories.matrix(), {"soon": soon_rivals, "next": next_rivals}[horizon]
        for rival, setting, score in contenders(log, histories):
            blocks = np.array_split(users, len(users) // 256 + 1)
            lists = np.vstack([best_ten(score(each), seen[each], log.counts) for each in blocks])
            results.append((rival, setting, ndcg(lists, users, test)))
    results = pd.DataFrame(results, columns=["rival", "setting", "ndcg"])
    means = results.groupby(["rival", "setting"], sort=False).ndcg.mean()
    return means.groupby("rival", sort=False).max()


def best_ten(scores, seen, counts):
    scores[seen.nonzero()] = scores[:, counts == 0] = -np.inf
    best = np.argpartition(-scores, 10)[:, :10]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)


def accuracy(horizon, names):
    lines = []
    for name in names:
        own, others = ours(horizon, name), rivals(horizon, name)
        figures = (f"{value:.4f}".removeprefix("0") for value in (*own, *others))
        lines.append((name, *figures, f"{own.iloc[0] / others.max():.2f}"))
    table(("Data", *own.index, *others.index, "Against the best"), lines)


def seconds(job, *arguments, **options):
    start = time.process_time()
    result = job(*arguments, **options)
    return time.process_time() - start, result


def cost(names):
    """CPU time with times, over that without. Lists take turns, and their least times count."""
    lines = []
    fit(LREAP(), frame(rows_of("ml-100k")[:5_000]), threads=1)
    for name in names:
        events = frame(rows_of(name))
        plain_fit, plain = seconds(fit, LREAP(), events.drop(columns="time"), threads=1)
        timed_fit, timed = seconds(fit, LREAP(), events, threads=1)
        users, stranger = list(plain.users)[:900], dict.fromkeys(list(plain.items)[:5], 4)
        ratios = [timed_fit / plain_fit]
        for ask in (
            lambda model, horizon, user=users[0]: model.recommend(user, horizon=horizon),
            lambda model, horizon, who=stranger: model.recommend_for(who, horizon=horizon),
            lambda model, horizon, who=users: model.recommend(who, horizon=horizon),
        ):
            cases, until, rounds = [(plain, "ever"), (timed, "soon"), (timed, "next")], 0, []
            while until < 1.5:
                rounds.append([seconds(ask, *case)[0] for case in cases])
                until += sum(rounds[-1])
            least = np.min(rounds, axis=0)
            ratios.append(least[1:].max() / least[0])
        lines.append((name, f"{plain_fit:.1f} s", *(f"{ratio:.2f}" for ratio in ratios)))
    table(("Data", "Fit without times", "Fit", "One list", "A stranger's", "900 lists"), lines)


def sasrec(python):
    ((training, _, test),) = splits("next", "ml-100k")
    users, script = tested_users(training, test), Path(__file__).with_name("sasrec.py")
    with tempfile.TemporaryDirectory() as folder:
        frame(training).to_csv(f"{folder}/training.csv", index=False)
        command = [python, "-I", script, "training.csv", "lists.csv"]
        run = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
        results = {"SASRec": (float(run.stdout.split()[-1]), pd.read_csv(f"{folder}/lists.csv"))}
    spent, model = seconds(fit, LREAP(), frame(training), threads=1)
    results["`next`"] = spent, model.recommend(users, horizon="next")
    lines = [
        (name, f"{ndcg(as_rows(lists, users), users, test):.4f}", f"{spent:.0f} s")
        for name, (spent, lists) in results.items()
    ]
    table(("ml-100k", "NDCG@10", "CPU time of the fit"), lines)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=[*DATA], help="soon, next, cost or sasrec")
    parser.add_argument("--data", nargs="+")
    parser.add_argument("--python", default="python")
    asked = parser.parse_args()
    for part in asked.parts:
        if part == "sasrec":
            sasrec(asked.python)
        elif part == "cost":
            cost(asked.data or DATA[part])
        else:
            accuracy(part, asked.data or DATA[part])


if __name__ == "__main__":
    main()
