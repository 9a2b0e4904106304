"""Fitting the parts of a `Model`, from nothing or from an earlier one."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lreap.arrays import Indices
from lreap.data.log import EventLog
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.data.views import repeat_share, to_matrix
from lreap.errors import LreapError
from lreap.models.content.features import ItemFeatures
from lreap.ranking.audience.fitting import fit_audience
from lreap.ranking.calibration import calibrate
from lreap.ranking.item_similarity import ItemSimilarity
from lreap.ranking.model import FEWEST_REPEATS, Model
from lreap.ranking.ranker import Ranker
from lreap.ranking.ranker_fitting import fit_ranker, ranker_memory
from lreap.ranking.rating_model import RatingModel
from lreap.ranking.settings import ListSettings
from lreap.ranking.training_set import TrainingSet
from lreap.training.abilities import Updates
from lreap.training.algorithm import Algorithm
from lreap.training.loop import run_steps, train
from lreap.training.memory import require_memory
from lreap.training.scorer import Scorer
from lreap.training.trainer import Progress, Run

log = logging.getLogger(__name__)

_HOLDOUT_STREAM, _FEATURES_STREAM = 7000, 7014
_REPORTED_FEATURES = 5


def fit_model(
    algorithm: Algorithm,
    events: EventLog,
    run: Run,
    with_ranker: bool,
    loop: Callable[[Algorithm, RatingMatrix, Run], Scorer],
) -> tuple[Algorithm, Model]:
    """The algorithm with its settings filled in, and the parts. `loop` trains the algorithm."""
    matrix = _matrix(events)
    training = TrainingSet.of(algorithm, matrix, events.kinds.graded)
    with_ranker = with_ranker and not algorithm.implicit
    if with_ranker:
        require_memory(ranker_memory(matrix), "Fitting the ranker")
    rating_model = None
    if len(training.matrix):
        algorithm = algorithm.resolved(training.matrix, run)
        rating_model = _calibrated(training, loop(algorithm, training.matrix, run), run)
    elif algorithm.needs_stars or not with_ranker:
        raise LreapError(
            f"There are no ratings among these events, and {algorithm.name} alone learns nothing "
            "without them. Use the default model with its ranker, or als or ease."
        )
    model = _completed(algorithm, events, matrix, rating_model, with_ranker, run)
    _describe(model, events)
    return algorithm, model


def update_model(
    algorithm: Algorithm,
    old: Model,
    events: EventLog,
    old_ids: tuple[Indices, Indices],
    run: Run,
    progress: Progress | None,
) -> tuple[Algorithm, Model]:
    """Like `fit_model`, from `old`. `old_ids` are the users' and the items' positions in it."""
    matrix, earlier = _matrix(events), old.rating_model
    training = TrainingSet.of(algorithm, matrix, earlier is not None and earlier.training.graded)
    if old.ranker:
        require_memory(ranker_memory(matrix), "The update")
    rating_model = None
    if len(training.matrix):
        algorithm = algorithm.resolved(training.matrix, run)
        if earlier and isinstance(algorithm, Updates):
            require_memory(algorithm.memory(training.matrix), "The update")
            rows = earlier.training.user_rows[old_ids[0][training.users]]
            columns = earlier.training.item_columns[old_ids[1][training.items]]
            trainer = algorithm.warm_trainer(earlier.scorer, training.matrix, rows, columns, run)
            scorer = run_steps(trainer, "update", progress)
        else:
            scorer = train(algorithm, training.matrix, run, progress)
        rating_model = _calibrated(training, scorer, run)
    elif not old.ranker:
        raise LreapError("That would leave no ratings to learn from. Fit a new model instead.")
    with_ranker = old.ranker is not None
    model = _completed(algorithm, events, matrix, rating_model, with_ranker, run, old.ranker)
    return algorithm, replace(model, audience=model.audience or old.audience)


def with_features(algorithm: Algorithm, old: Model, events: EventLog, run: Run | None) -> Model:
    """The model, with a catalogue that has new columns. Only with a `run` is the ranker learnt."""
    matrix = to_matrix(events)
    if run:
        model = _completed(algorithm, events, matrix, old.rating_model, bool(old.ranker), run)
        return replace(model, lifts=old.lifts)
    features = ItemFeatures.learn(events.catalogue, events.items)
    random = np.random.default_rng(_FEATURES_STREAM)
    return replace(
        old,
        rating_model=old.rating_model and old.rating_model.with_features(features, matrix, random),
        ranker=old.ranker.with_first_features(features) if old.ranker and features else old.ranker,
        features=features,
    )


def _matrix(events: EventLog) -> RatingMatrix:
    matrix = to_matrix(events)
    if not (matrix.values > 0).any():
        raise LreapError(
            "None of these events shows interest in an item: each was only shown, is a dislike, or "
            "was taken back. Add what people took, or give a kind a weight with --event-weight."
        )
    return matrix


def _completed(
    algorithm: Algorithm,
    events: EventLog,
    matrix: RatingMatrix,
    rating_model: RatingModel | None,
    with_ranker: bool,
    run: Run,
    old: Ranker | None = None,
) -> Model:
    """The model, with all that is learnt after the algorithm."""
    features = ItemFeatures.learn(events.catalogue, events.items)
    if rating_model:
        rating_model = rating_model.with_features(features, matrix, run.random(_FEATURES_STREAM))
    return with_lists(algorithm, events, matrix, rating_model, features, with_ranker, run, old)


def with_lists(
    algorithm: Algorithm,
    events: EventLog,
    matrix: RatingMatrix,
    rating_model: RatingModel | None,
    features: ItemFeatures | None,
    with_ranker: bool,
    run: Run,
    old: Ranker | None = None,
) -> Model:
    """The model, with what only lists need. That changes nothing in the `rating_model`."""
    share = repeat_share(matrix)
    ranker = audience = None
    if with_ranker:
        settings = ListSettings.of(algorithm)
        ranker = fit_ranker(events, matrix, features, share >= FEWEST_REPEATS, settings, run, old)
        # It is learnt again only when the networks of lists are.
        if not (old and ranker.networks is old.networks):
            audience = fit_audience(events, features, share >= FEWEST_REPEATS, settings, run)
    taken = matrix.positive().plain()
    similarity = ItemSimilarity.fit(taken, rating_model, run.threads)
    facts = taken.column_counts, matrix.newest, share
    return Model(rating_model, ranker, features, similarity, *facts, audience)


def _describe(model: Model, events: EventLog) -> None:
    if events.implicit:
        again = "hold items again" if model.repeats else "hold no item that the user has had"
        log.info("%.0f%% of the events are repeats, so lists %s.", 100 * model.repeat_share, again)
    network = model.ranker and model.ranker.networks.get(model.default_horizon)
    if network:
        order = np.argsort(-network.importance, kind="stable")[:_REPORTED_FEATURES]
        shares = (f"{network.features[at]} {network.importance[at]:.0%}" for at in order)
        log.info("The features that matter most to the ranker: %s.", ", ".join(shares))


def _calibrated(training: TrainingSet, scorer: Scorer, run: Run) -> RatingModel:
    matrix = training.matrix
    if matrix.starred is not None and not matrix.starred.all():
        return RatingModel.trained(training, scorer, None)
    holdout = Holdout.draw(matrix.plain(), run.random(_HOLDOUT_STREAM))
    return RatingModel.trained(training, scorer, calibrate(scorer, matrix.plain(), holdout, run))
