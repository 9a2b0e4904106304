"""Rivals at whole-catalogue lists: `implicit`'s ALS, EASE and popularity, tuned on another split.

Running this module fills the cache of their results, which `benchmarks.lists` reads.
"""

import json
import sys
from functools import cache

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from benchmarks.protocol import CACHE, DEVELOPMENT_SEEDS, REPORT_SEEDS, as_frame, label, split
from tests.means import list_metrics

CELLS = [("ml-100k", 10), ("ml-100k", None), ("netflix-3m1k", 10), ("ml-1m", None)]
# (factors, penalty, confidence). Short histories want few factors and a high confidence.
SPARSE_GRID = [(4, 20, 5), (8, 30, 10), (16, 50, 10), (16, 110, 35), (16, 140, 35), (16, 190, 64)]
DENSE_GRID = [(32, 15, 3), (64, 20, 2), (64, 30, 3), (64, 40, 3), (128, 40, 2), (128, 60, 3)]
EASE_GRID = [(penalty, graded) for graded in (False, True) for penalty in (100, 300, 1000)]


class Table:
    """A training frame as a matrix of ratings mapped onto 0.2..1, and the ids of its sides."""

    def __init__(self, frame):
        self.scale = frame.rating.min(), frame.rating.max()
        self.users, rows = np.unique(frame.user, return_inverse=True)
        self.items, columns = np.unique(frame.item, return_inverse=True)
        values = np.interp(frame.rating, self.scale, (0.2, 1))
        self.matrix = sparse.csr_matrix((values, (rows, columns)), dtype=np.float32)

    def judge(self, best, test):
        """The metrics of each user's best columns."""
        lists = {"user": self.users.repeat(best.shape[1]), "item": self.items[best.ravel()]}
        test = test[test.user.isin(self.users)]
        return list_metrics(pd.DataFrame(lists), test, self.scale, len(self.items))

    def best(self, scores):
        scores[self.matrix.nonzero()] = -np.inf
        best = np.argpartition(-scores, 10)[:, :10]
        return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)


def fit_als(matrix, factors, penalty, confidence, seed=0, sweeps=15):
    from implicit.cpu.als import AlternatingLeastSquares

    model = AlternatingLeastSquares(
        factors, penalty, confidence, iterations=sweeps, num_threads=1, random_state=seed
    )
    model.fit(matrix, show_progress=False)
    return model


def als(table, settings, seed):
    model = fit_als(table.matrix, *settings, seed)
    return model.recommend(np.arange(len(table.users)), table.matrix, N=10)[0]


def ease(table, settings, seed):
    penalty, graded = settings
    matrix = table.matrix if graded else table.matrix.sign()
    dense = matrix.toarray()
    gram = dense.T @ dense
    gram[np.diag_indices_from(gram)] += penalty
    inverse = linalg.inv(gram, overwrite_a=True)
    return table.best(dense @ (np.eye(len(gram), dtype=np.float32) - inverse / inverse.diagonal()))


def popularity(table, settings, seed):
    counts = table.matrix.getnnz(axis=0).astype(np.float32)
    return table.best(np.tile(counts, (len(table.users), 1)))


@cache
def frames(name, given, seed):
    return tuple(map(as_frame, split(name, given, seed)))


def result(peer, settings, name, given, seed):
    """A peer's metrics on one split, from the cache if they are there."""
    words = map(str, [peer.__name__, *settings, name, given, seed])
    path = CACHE / "lists" / f"{'-'.join(words)}.json"
    if not path.exists():
        print(f"{peer.__name__} {settings} on {label(name, given)}, seed {seed}", file=sys.stderr)
        training, test = frames(name, given, seed)
        table = Table(training)
        with threadpool_limits(1):
            metrics = table.judge(peer(table, settings, seed), test)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(metrics))
    return json.loads(path.read_text())


def tuned(peer, name, given):
    """The peer's best settings on a development split."""
    grid = {als: SPARSE_GRID if given else DENSE_GRID, ease: EASE_GRID, popularity: [()]}[peer]
    seed = DEVELOPMENT_SEEDS[0]
    return max(grid, key=lambda settings: result(peer, settings, name, given, seed)["list_ndcg"])


def reported(peer, name, given, seeds=REPORT_SEEDS):
    """The tuned peer's metrics, averaged over splits."""
    settings = tuned(peer, name, given)
    return pd.DataFrame([result(peer, settings, name, given, seed) for seed in seeds]).mean()


if __name__ == "__main__":
    for cell in CELLS:
        for rival in (als, ease, popularity):
            metrics = reported(rival, *cell).round(4).to_dict()
            print(label(*cell), rival.__name__, tuned(rival, *cell), metrics, flush=True)
