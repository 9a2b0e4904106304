"""Fitting one of our models on a split, and scoring anyone's predictions for it."""

import time

import numpy as np

from benchmarks.protocol import as_frame
from tests.means import rated_item_metrics


def metrics(training, test, scores, scale=None):
    """NDCG@10 and average precision."""
    both = np.concatenate([training[:, 2], test[:, 2]])
    found = rated_item_metrics(test[:, 0], test[:, 2], scores, scale or (both.min(), both.max()))
    return np.array([found["ndcg"], found["ap"]])


def run_ours(algorithm, training, test, interest=False):
    """The scores of the test rows, and the CPU seconds of the fit on one thread."""
    ratings, pairs = as_frame(training), as_frame(test)
    start = time.process_time()
    model = algorithm.fit(ratings, threads=1, interest=interest)
    seconds = time.process_time() - start
    return model.predict(pairs.user, pairs.item), seconds


def warm_up(algorithm):
    """Load the kernels, so that no timed fit pays for that."""
    rows = np.array([[user, item, 1 + user * item % 5] for user in range(9) for item in range(7)])
    algorithm.fit(as_frame(rows), threads=1)
