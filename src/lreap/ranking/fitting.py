"""Fitting the parts of a `Ranker`, from nothing or from an earlier one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lreap.arrays import Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.data.tails import without_robots
from lreap.errors import LreapError
from lreap.models.content.features import ItemFeatures
from lreap.ranking.affinity import Affinity
from lreap.ranking.calibration import calibrate
from lreap.ranking.horizons.fitting import fit_horizons, horizons_memory, refit_horizons
from lreap.ranking.interest.content_fitting import first_guess, with_content
from lreap.ranking.interest.fitting import fit_interest, interest_memory, refit_interest
from lreap.ranking.item_similarity import RATERS_SHARE
from lreap.ranking.pruning import with_pruning
from lreap.ranking.ranker import Ranker
from lreap.ranking.taste import Taste, TrainingSet
from lreap.ranking.timeless import dislikes_in
from lreap.training.abilities import Updates
from lreap.training.algorithm import Algorithm
from lreap.training.loop import run_steps, train
from lreap.training.memory import require_memory
from lreap.training.scorer import Scorer
from lreap.training.trainer import Progress, Run

_HOLDOUT_STREAM, _FEATURES_STREAM, _PRUNING_STREAM, _AFFINITY_STREAM = 7000, 7014, 7016, 7017


def fit_ranker(
    algorithm: Algorithm,
    matrix: RatingMatrix,
    run: Run,
    with_interest: bool,
    loop: Callable[[Algorithm, RatingMatrix, Run], Scorer],
    features: ItemFeatures | None = None,
    graded: bool = False,
) -> tuple[Algorithm, Ranker]:
    """The algorithm with its settings filled in, and the parts. `loop` trains the taste.

    If events are `graded` and none has stars, taste learns from their strengths.
    """
    training, taste, interest = TrainingSet.of(algorithm, matrix, graded), None, None
    if with_interest := with_interest and not algorithm.implicit:
        require_memory(
            interest_memory(matrix) + horizons_memory(matrix), "Fitting the interest model"
        )
    if len(training.matrix):
        algorithm = algorithm.resolved(training.matrix, run)
        taste = _calibrated(training, loop(algorithm, training.matrix, run), run)
    elif algorithm.needs_stars or not with_interest:
        raise LreapError(
            f"There are no ratings among these events, and {algorithm.name} alone learns nothing "
            "without them. Use the default model with its interest model, or als or ease."
        )
    if with_interest:
        human = without_robots(matrix)
        interest = fit_interest(human, _holdout(human, run), run, run.progress, features)
    taste = taste and taste.with_features(features, matrix, run.random(_FEATURES_STREAM))
    ranker = Ranker(matrix, taste, interest, None, dislikes_in(matrix), features, RATERS_SHARE)
    return algorithm, _completed(ranker, run)


def update_ranker(
    algorithm: Algorithm,
    old: Ranker,
    matrix: RatingMatrix,
    old_ids: tuple[Indices, Indices],
    run: Run,
    progress: Progress | None,
    features: ItemFeatures | None = None,
) -> tuple[Algorithm, Ranker]:
    """Like `fit_ranker`, from `old`. `old_ids` are the users' and the items' positions in it."""
    graded = old.taste is not None and old.taste.training.graded
    (old_users, old_items), taste = old_ids, None
    training = TrainingSet.of(algorithm, matrix, graded)
    if old.interest:
        require_memory(interest_memory(matrix) + horizons_memory(matrix), "The update")
    if len(training.matrix):
        algorithm = algorithm.resolved(training.matrix, run)
        if old.taste and isinstance(algorithm, Updates):
            require_memory(algorithm.memory(training.matrix), "The update")
            rows = old.taste.training.user_rows[old_users[training.users]]
            columns = old.taste.training.item_columns[old_items[training.items]]
            trainer = algorithm.warm_trainer(old.taste.scorer, training.matrix, rows, columns, run)
            scorer = run_steps(trainer, "update", progress)
        else:
            scorer = train(algorithm, training.matrix, run, progress)
        taste = _calibrated(training, scorer, run)
    elif not old.interest:
        raise LreapError("That would leave no ratings to learn from. Fit a new model instead.")
    human = without_robots(matrix)
    interest = old.interest and refit_interest(old.interest, old_items, human, run, features)
    taste = taste and taste.with_features(features, matrix, run.random(_FEATURES_STREAM))
    ranker = replace(old, matrix=matrix, taste=taste, interest=interest, features=features)
    return algorithm, _completed(ranker, run)


def _completed(ranker: Ranker, run: Run) -> Ranker:
    """With the parts that build on interest. Horizons keep any weights that they have."""
    if not ranker.interest:
        return ranker
    human = replace(ranker, matrix=without_robots(ranker.matrix)).timeless
    if ranker.matrix.times is not None:
        old = ranker.horizons
        horizons = refit_horizons(old, human, run) if old else fit_horizons(human, run)
        ranker = replace(ranker, horizons=horizons)
    ranker = replace(ranker, affinity=Affinity.fit(human.matrix, run.random(_AFFINITY_STREAM)))
    return with_pruning(ranker, run.random(_PRUNING_STREAM))


def with_features(ranker: Ranker, features: ItemFeatures, run: Run | None) -> Ranker:
    """The same parts, with other features. Without a `run` it is quick, as nothing is validated."""
    matrix, interest = without_robots(ranker.matrix), ranker.interest
    if interest and run:
        earlier = interest.content.counts if interest.content else None
        interest = with_content(interest, interest.content, features, matrix, run, earlier)
    elif interest:
        interest = replace(interest, content=first_guess(interest, features, matrix))
    random = np.random.default_rng(_FEATURES_STREAM)
    taste = ranker.taste and ranker.taste.with_features(features, ranker.matrix, random)
    return replace(ranker, taste=taste, interest=interest, features=features)


def _calibrated(training: TrainingSet, scorer: Scorer, run: Run) -> Taste:
    matrix = training.matrix
    if matrix.starred is not None and not matrix.starred.all():
        return Taste(training, scorer, None)
    return Taste(training, scorer, calibrate(scorer, matrix, _holdout(matrix, run), run))


def _holdout(matrix: RatingMatrix, run: Run) -> Holdout:
    return Holdout.draw(matrix, run.random(_HOLDOUT_STREAM))
