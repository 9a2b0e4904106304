"""The job of fitting one model on one split, and measuring it there."""

import copy
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lreap.arrays import UNKNOWN, Array, Doubles
from lreap.data.dataset import from_columns, select
from lreap.data.vocabulary import as_text
from lreap.errors import LreapError
from lreap.evaluation.jobs import Result, Runner
from lreap.evaluation.list_metrics import ListHits
from lreap.evaluation.metrics import Ranking
from lreap.evaluation.splits import Split
from lreap.evaluation.tuning import search, search_space
from lreap.recommender.estimators import Estimator
from lreap.recommender.settings_file import spelled
from lreap.training.loop import Progress, train
from lreap.training.threads import thread_pool
from lreap.training.trainer import Run


class _Fit(NamedTuple):
    scores: Array
    seconds: float
    # The scores on the ratings' own scale, if they are ratings.
    ratings: Array | None
    settings: dict[str, object]
    # Has `recommend` or `predict`, if lists are wanted.
    model: Any = None


@dataclass(frozen=True)
class Assessment:
    """Tune `model` if there are `trials`, fit it, and test it.

    The result's arrays have an entry for each of the ratings' users, which is NaN if undefined.
    With a `panel`, the chosen settings are fitted and tested there too, as `panel_ndcg` and so on.
    """

    name: str
    model: Any
    split: Split
    seed: int
    k: int = 10
    trials: int = 0
    fixed: tuple[str, ...] = ()
    lists: bool = False
    panel: Split | None = None

    def identity(self) -> object:
        space = search_space(self.model, self.fixed) if self.trials else {}
        return [
            self.model.settings(),
            {name: declared.search for name, declared in space.items()},
            [self.split.digest, self.panel.digest if self.panel else None],
            [self.seed, self.k, self.trials if space else 0, self.lists],
        ]

    def run(self, threads: int, progress: Progress | None) -> Result:
        try:
            return self._assess(threads, progress)
        except LreapError as error:
            raise LreapError(f"{self.name}: {error}") from error

    def _assess(self, threads: int, progress: Progress | None) -> Result:
        model, split = self.model, self.split
        if self.trials and isinstance(model, Estimator) and search_space(model, self.fixed):
            runner = Runner(threads=threads, progress=progress)
            model = search(model, split.train, self.trials, self.seed, runner, self.fixed).best
        fit = self._fit(model, split, threads, progress)
        arrays = self._by_user(split, fit.scores)
        facts: dict[str, Any] = {"fit_seconds": fit.seconds, "settings": fit.settings}
        if fit.ratings is not None:
            errors = np.clip(fit.ratings, *split.train.scale) - split.test.values
            facts["rmse"] = float(np.sqrt(np.mean(errors**2)))
        if self.lists:
            hits = _list_hits(fit.model, split, self.k)
            facts |= hits.overall(len(split.train.items))
            arrays |= _aligned(hits.by_user(), split.ratings.users.positions(hits.users), split)
        if self.panel:
            if self.panel.digest != split.digest:
                fit = self._fit(model, self.panel, threads, progress)
            there = self._by_user(self.panel, fit.scores)
            arrays |= {f"panel_{name}": there[name] for name in ("ndcg", "ap")}
        return Result(facts, arrays)

    def _fit(self, algorithm: Any, split: Split, threads: int, progress: Progress | None) -> _Fit:
        if not isinstance(algorithm, Estimator):
            return _fit_own_model(algorithm, split)
        _load_kernels(type(algorithm), self.lists)
        # On one thread, CPU time is the same measure, and other jobs do not disturb it.
        clock = time.thread_time if threads == 1 else time.perf_counter
        matrix, model, began = split.matrix, None, clock()
        if self.lists:
            model = algorithm.fit(split.train, seed=self.seed, threads=threads, progress=progress)
            seconds, algorithm = clock() - began, model.algorithm
            scores: Array = model.predict(*_test_ids(split))
        else:
            with thread_pool(threads) as pool:
                run, began = Run(self.seed, pool), clock()
                algorithm = algorithm.resolved(matrix, run)
                scorer = train(algorithm, matrix, run, progress)
                seconds = clock() - began
                scores = scorer.score_pairs(*split.test_pairs)
        ratings = split.train.scale.from_stars(scores) if algorithm.predicts_ratings else None
        return _Fit(scores, seconds, ratings, spelled(algorithm), model)

    def _by_user(self, split: Split, scores: Array) -> dict[str, Array]:
        ranking = Ranking(split.ratings.rows[split.testing], split.test.values, scores)
        return _aligned(ranking.metrics(split.ratings.scale, self.k), ranking.users, split)


def _fit_own_model(model: Any, split: Split) -> _Fit:
    """Fit a copy, so that nothing learnt on one split is carried to the next."""
    model, frame = copy.deepcopy(model), split.train.to_frame()
    began = time.perf_counter()
    fitted = model.fit(frame)
    seconds = time.perf_counter() - began
    fitted = fitted if hasattr(fitted, "predict") else model
    if not hasattr(fitted, "predict"):
        raise LreapError("Give the model, or what its fit returns, a predict(users, items) method.")
    scores = np.asarray(fitted.predict(*_test_ids(split)), np.float64)
    ratings = scores if getattr(model, "predicts_ratings", False) else None
    return _Fit(scores, seconds, ratings, {}, fitted)


def _test_ids(split: Split) -> tuple[Array, Array]:
    return split.test.users.names[split.test.rows], split.test.items.names[split.test.columns]


def _list_hits(model: Any, split: Split, k: int) -> ListHits:
    test = select(split.test, split.test_pairs[0] != UNKNOWN).to_frame()
    users = test["user"].unique().tolist()
    if not users:
        raise LreapError("No test user has training ratings, so there are no lists to score.")
    if hasattr(model, "recommend"):
        lists = model.recommend(users, k)[["user", "item"]].map(as_text)
    else:
        lists = pd.concat([_best_unseen(model, split, user, k) for user in users])
    return ListHits(lists, test, split.ratings.scale, k)


def _best_unseen(model: Any, split: Split, user: str, k: int) -> pd.DataFrame:
    seen = split.matrix.take_rows(split.train.users.positions([user])).indices
    items = np.delete(split.train.items.names, seen)
    scores = np.asarray(model.predict(np.full(len(items), user, object), items), np.float64)
    return pd.DataFrame({"user": user, "item": items[np.argsort(-scores, kind="stable")[:k]]})


def _aligned(metrics: dict[str, Doubles], users: Array, split: Split) -> dict[str, Array]:
    """Put each user's value at their position, so that splits and models line up."""
    table = np.full((len(metrics), len(split.ratings.users)), np.nan)
    table[:, users] = list(metrics.values())
    return dict(zip(metrics, table, strict=True))


@cache
def _load_kernels(kind: type[Estimator], interest: bool) -> None:
    """Fit a toy, so that the first timed fit does not pay for loading or compiling kernels."""
    users, items = np.divmod(np.arange(0, 720, 7), 30)
    with suppress(LreapError):
        kind().fit(from_columns(users, items, 1 + items % 5), threads=1, interest=interest)
