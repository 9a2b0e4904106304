"""A built-in model or a user's own, fitted on a split, with its scores and its lists."""

import copy
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lreap.arrays import Array, Indices
from lreap.data.log import from_columns, select
from lreap.data.views import repeatable
from lreap.data.vocabulary import as_text
from lreap.data.weights import with_fitted_weights
from lreap.errors import LreapError
from lreap.evaluation.split import Split, was_taken
from lreap.ranking.query import AUTO, ONLY
from lreap.ranking.training_set import TrainingSet
from lreap.recommender.fitting import fit
from lreap.recommender.recommender import Recommender, parts_of
from lreap.recommender.settings_file import spelled
from lreap.training.algorithm import Algorithm
from lreap.training.loop import Progress, train
from lreap.training.threads import thread_pool
from lreap.training.trainer import Run

PairScores = Callable[[Indices, Indices], Array]
# Two of the things that can make a model's lists.
RANKER = "the ranker"
OWN_LISTS = "its own recommend"

# A fit's notes are about all the data. Here they would come again for each model, split and trial.
_quiet = ContextVar("quiet", default=False)
for _name in ("recommender.fitting", "io.diagnostics", "data.weights", "ranking.fitting"):
    logging.getLogger(f"lreap.{_name}").addFilter(lambda record: not _quiet.get())


class Fit(NamedTuple):
    """`scores` are of the starred test rows, and so are `ratings`, if the model predicts those."""

    # What lists are drawn from, if they are wanted.
    model: Any
    scores: Array
    ratings: Array | None
    # None for a model that came fitted.
    seconds: float | None
    settings: dict[str, object]


def fit_on(
    split: Split, model: Any, lists: bool, seed: int, threads: int, progress: Progress | None
) -> Fit:
    if isinstance(model, Recommender):
        return _scored(
            model, split, model.algorithm, None, _settings(model.algorithm, has_ranker(model))
        )
    if not isinstance(model, Algorithm):
        return _fit_own(model, split)
    if lists or split.ratings.catalogue:
        fitted, seconds = _fit_whole(split, model, lists, seed, threads, progress)
        return _scored(fitted, split, model, seconds, _settings(fitted.algorithm, lists))
    model, score, seconds = fit_scorer(split, model, seed, threads, progress)
    scores = score(*split.test_pairs)
    ratings = split.train.scale.from_stars(scores) if model.predicts_ratings else None
    return Fit(None, scores, ratings, seconds, _settings(model, lists))


def fit_scorer(
    split: Split, algorithm: Algorithm, seed: int, threads: int, progress: Progress | None
) -> tuple[Algorithm, PairScores, float]:
    """The algorithm with its settings filled in, its scores by position, and the seconds taken."""
    if split.ratings.catalogue:
        model, seconds = _fit_whole(split, algorithm, False, seed, threads, progress)
        # No id is empty, so the last name stands for an unknown one.
        users, items = (np.append(ids.names, "") for ids in (model.users, model.items))
        return model.algorithm, lambda u, i: model.predict(users[u], items[i]), seconds
    # Calibration, which a whole fit adds, takes longer than the quicker models do.
    training, clock = TrainingSet.of(algorithm, split.matrix), _clock(algorithm, False, threads)
    with thread_pool(threads) as pool:
        run, began = Run(seed, pool), clock()
        algorithm = algorithm.resolved(training.matrix, run)
        scorer = train(algorithm, training.matrix, run, progress)
        seconds = clock() - began
    rows, columns = training.user_rows, training.item_columns
    return algorithm, lambda u, i: scorer.score_pairs(rows[u], columns[i]), seconds


def has_training_data(split: Split, algorithm: Algorithm) -> bool:
    """Whether the algorithm itself learns here. Events of one kind are the ranker's alone."""
    with _quietly():
        graded = with_fitted_weights(split.train).kinds.graded
    return bool(len(TrainingSet.of(algorithm, split.matrix, graded).matrix))


def has_ranker(model: Any) -> bool:
    """Whether lists come from the ranker."""
    return isinstance(model, Recommender) and parts_of(model).model.ranker is not None


def list_source(model: Any) -> str:
    """What makes a fitted model's lists, in words."""
    if has_ranker(model):
        return f"scores + {RANKER}" if parts_of(model).model.rating_model else RANKER
    own = hasattr(model, "recommend") and not isinstance(model, Recommender)
    return OWN_LISTS if own else "scores alone"


def top_lists(
    model: Any, split: Split, users: Sequence[str], n: int, love: float | None = None
) -> pd.DataFrame:
    """Columns `user` and `item`, with each user's best first."""
    if not users:
        return pd.DataFrame({"user": [], "item": []}, dtype=object)
    if isinstance(model, Recommender):
        controls: dict[str, Any] = {"horizon": split.horizon, "repeats": split.list_repeats}
        return model.recommend(users, n, love=love, unknown="fallback", **controls)
    if hasattr(model, "recommend"):
        lists: pd.DataFrame = model.recommend(users, n)[["user", "item"]].map(as_text)
        return lists
    return pd.concat([_best_scored(model, split, user, n) for user in users])


def _settings(algorithm: Algorithm, lists: bool) -> dict[str, object]:
    """The settings that had a say."""
    idle = () if lists else algorithm.list_settings
    return {name: value for name, value in spelled(algorithm).items() if name not in idle}


def _fit_whole(
    split: Split,
    algorithm: Algorithm,
    lists: bool,
    seed: int,
    threads: int,
    progress: Progress | None,
) -> tuple[Recommender, float]:
    data, clock = split.train, _clock(algorithm, lists, threads)
    run: dict[str, Any] = {"seed": seed, "threads": threads, "progress": progress}
    began = clock()
    with _quietly():
        model = fit(algorithm, data, interest=lists, event_weights=data.kinds.weights, **run)
    return model, clock() - began


@contextmanager
def _quietly() -> Iterator[None]:
    before = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(before)


def _fit_own(model: Any, split: Split) -> Fit:
    """Fit a copy, so that nothing learnt on one split is carried to the next."""
    model = copy.deepcopy(model)
    # A row of the frame says that the item was taken.
    frame = select(split.train, was_taken(split.train)).to_frame()
    began = time.perf_counter()
    fitted = model.fit(frame)
    seconds = time.perf_counter() - began
    fitted = fitted if hasattr(fitted, "predict") else model
    if not hasattr(fitted, "predict"):
        raise LreapError("Give the model, or what its fit returns, a predict(users, items) method.")
    return _scored(fitted, split, model, seconds, {})


def _scored(fitted: Any, split: Split, model: Any, seconds: float | None, settings: Any) -> Fit:
    test = split.test
    pairs = test.users.names[test.rows[test.starred]], test.items.names[test.columns[test.starred]]
    scores = np.asarray(fitted.predict(*pairs) if test.has_stars else (), np.float64)
    ratings = scores if getattr(model, "predicts_ratings", False) else None
    return Fit(fitted, scores, ratings, seconds, settings)


def _best_scored(model: Any, split: Split, user: str, n: int) -> pd.DataFrame:
    seen = split.matrix.take_rows(split.train.users.positions([user]))
    items = split.candidates.names
    if split.list_repeats == ONLY:
        items = items[seen.positive().indices]
    elif split.list_repeats == AUTO and split.repeats:
        items = np.delete(items, seen.indices[~repeatable(seen)])
    else:
        items = np.delete(items, seen.indices)
    scores = np.asarray(model.predict(np.full(len(items), user, object), items), np.float64)
    return pd.DataFrame({"user": user, "item": items[np.argsort(-scores, kind="stable")[:n]]})


def _clock(algorithm: Algorithm, lists: bool, threads: int) -> Callable[[], float]:
    """On one thread, CPU time is the same measure, and other jobs do not disturb it."""
    _load_kernels(type(algorithm), lists)
    return time.thread_time if threads == 1 else time.perf_counter


@cache
def _load_kernels(kind: type[Algorithm], lists: bool) -> None:
    """Fit a toy, so that the first timed fit does not pay for loading or compiling kernels."""
    users, items = np.divmod(np.arange(0, 720, 7), 30)
    with suppress(LreapError), _quietly():
        fit(kind(), from_columns(users, items, 1 + items % 5), threads=1, interest=lists)
