"""A built-in model or a user's own, fitted on a split, with its scores and its lists."""

import copy
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lreap.arrays import Array
from lreap.data.dataset import from_columns
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.evaluation.splits import Split
from lreap.recommender.estimators import Estimator
from lreap.recommender.recommender import Recommender
from lreap.recommender.settings_file import spelled
from lreap.training.loop import Progress, train
from lreap.training.threads import thread_pool
from lreap.training.trainer import Run


class Fit(NamedTuple):
    """`scores` are of the starred test rows, and so are `ratings`, if the model predicts those."""

    # What lists are drawn from, if they are wanted.
    model: Any
    scores: Array
    ratings: Array | None
    seconds: float
    settings: dict[str, object]


def fit_on(
    split: Split, model: Any, lists: bool, seed: int, threads: int, progress: Progress | None
) -> Fit:
    if not isinstance(model, Estimator):
        return _fit_own(model, split)
    _load_kernels(type(model), lists)
    # On one thread, CPU time is the same measure, and other jobs do not disturb it.
    clock = time.thread_time if threads == 1 else time.perf_counter
    if lists:
        data, began = split.train, clock()
        fitted = model.fit(data, seed=seed, threads=threads, progress=progress)
        return _scored(fitted, split, model, clock() - began, spelled(fitted.algorithm))
    # Calibration, which a whole fit adds, takes longer than the quicker models do.
    with thread_pool(threads) as pool:
        matrix, run, began = split.matrix, Run(seed, pool), clock()
        model = model.resolved(matrix, run)
        scorer = train(model, matrix, run, progress)
        seconds, scores = clock() - began, scorer.score_pairs(*split.test_pairs)
    ratings = split.train.scale.from_stars(scores) if model.predicts_ratings else None
    return Fit(None, scores, ratings, seconds, spelled(model))


def top_lists(model: Any, split: Split, users: Sequence[str], n: int) -> pd.DataFrame:
    """Columns `user` and `item`, with each user's best first."""
    if not users:
        return pd.DataFrame({"user": [], "item": []}, dtype=object)
    if isinstance(model, Recommender):
        return model.recommend(users, n)
    if hasattr(model, "recommend"):
        lists: pd.DataFrame = model.recommend(users, n)[["user", "item"]].map(as_text)
        return lists
    return pd.concat([_best_unseen(model, split, user, n) for user in users])


def _fit_own(model: Any, split: Split) -> Fit:
    """Fit a copy, so that nothing learnt on one split is carried to the next."""
    model, frame = copy.deepcopy(model), split.train.to_frame()
    began = time.perf_counter()
    fitted = model.fit(frame)
    seconds = time.perf_counter() - began
    fitted = fitted if hasattr(fitted, "predict") else model
    if not hasattr(fitted, "predict"):
        raise LreapError("Give the model, or what its fit returns, a predict(users, items) method.")
    return _scored(fitted, split, model, seconds, {})


def _scored(fitted: Any, split: Split, model: Any, seconds: float, settings: Any) -> Fit:
    test = split.test
    pairs = test.users.names[test.rows[test.starred]], test.items.names[test.columns[test.starred]]
    scores = np.asarray(fitted.predict(*pairs) if test.has_stars else (), np.float64)
    ratings = scores if getattr(model, "predicts_ratings", False) else None
    return Fit(fitted, scores, ratings, seconds, settings)


def _best_unseen(model: Any, split: Split, user: str, n: int) -> pd.DataFrame:
    seen = split.matrix.take_rows(split.train.users.positions([user])).indices
    items = np.delete(split.train.items.names, seen)
    scores = np.asarray(model.predict(np.full(len(items), user, object), items), np.float64)
    return pd.DataFrame({"user": user, "item": items[np.argsort(-scores, kind="stable")[:n]]})


@cache
def _load_kernels(kind: type[Estimator], interest: bool) -> None:
    """Fit a toy, so that the first timed fit does not pay for loading or compiling kernels."""
    users, items = np.divmod(np.arange(0, 720, 7), 30)
    with suppress(LreapError):
        kind().fit(from_columns(users, items, 1 + items % 5), threads=1, interest=interest)
