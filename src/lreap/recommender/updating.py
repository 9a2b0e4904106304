"""Taking in new ratings, and forgetting users, without a full fit."""

from typing import Any, cast

import numpy as np

from lreap.data.dataset import Dataset, from_positions, select, to_matrix
from lreap.data.splitters import Holdout
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.io.reading import read_ratings
from lreap.models.lreap.algorithm import LREAP
from lreap.ranking.calibration import calibrate
from lreap.ranking.interest.fitting import interest_memory, refit_interest
from lreap.recommender.explanations import local_scorer
from lreap.recommender.fitted import Fitted
from lreap.recommender.requests import check_scale, id_list, known_positions
from lreap.training.loop import Progress, run_steps
from lreap.training.memory import require_memory
from lreap.training.threads import thread_pool
from lreap.training.trainer import Run


def update(
    old: Fitted, new: Any, forget: Any, seed: int, threads: int | None, progress: Progress | None
) -> Fitted:
    """What `Recommender.update` does."""
    old_scorer = local_scorer(old, old.scorer, "update")
    ratings = _changed(old.ratings, new, id_list(forget))
    matrix = to_matrix(ratings)
    old_users = old.ratings.users.positions(ratings.users)
    old_items = old.ratings.items.positions(ratings.items)
    require_memory(max(old.algorithm.memory(matrix), interest_memory(matrix)), "The update")
    with thread_pool(threads) as pool:
        run = Run(seed, pool)
        algorithm = cast(LREAP, old.algorithm)
        trainer = algorithm.warm_trainer(old_scorer, matrix, old_users, old_items, run)
        scorer = run_steps(trainer, "update", progress)
        interest = old.interest and refit_interest(old.interest, old_items, matrix, run)
        calibration = calibrate(scorer, matrix, Holdout.draw(matrix, run.random(7000)), run)
    return Fitted(algorithm, ratings, matrix, old.titles, scorer, interest, calibration)


def _changed(ratings: Dataset, new: Any, forget: list[str]) -> Dataset:
    if new is None and not forget:
        raise LreapError("There is nothing to update. Give new ratings, or users to forget.")
    if new is not None:
        ratings = _merged(ratings, read_ratings(new))
    if forget:
        kept = ~np.isin(ratings.rows, known_positions(ratings.users, forget, "user"))
        if not kept.any():
            raise LreapError("That would forget every user. Delete the model file instead.")
        ratings = select(ratings, kept)
    return ratings


def _merged(old: Dataset, new: Dataset) -> Dataset:
    """Both sets of ratings. Where they share a pair, the new rating counts."""
    check_scale(new.values, old.scale)
    users, items = (
        Vocabulary.sorted([*old.users, *new.users]),
        Vocabulary.sorted([*old.items, *new.items]),
    )
    return from_positions(
        users,
        items,
        np.concatenate([users.positions(part.users)[part.rows] for part in (old, new)]),
        np.concatenate([items.positions(part.items)[part.columns] for part in (old, new)]),
        np.concatenate([old.values, new.values]),
        None,
        old.scale,
    )
