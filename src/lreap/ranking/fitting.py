"""Fitting the parts of a `Model`, from nothing or from an earlier one."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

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
from lreap.training.partitioned import PartitionedLog, PartitionedMatrix
from lreap.training.scorer import Scorer
from lreap.training.trainer import Progress, Run

log = logging.getLogger(__name__)

_HOLDOUT_STREAM, _FEATURES_STREAM = 7000, 7014
_REPORTED_FEATURES = 5


class Fitting(NamedTuple):
    """A log as a fit sees it: its events, its matrix, and the matrix of its sample."""

    log: PartitionedLog
    matrix: PartitionedMatrix
    sample: RatingMatrix

    @classmethod
    def of(cls, log: PartitionedLog | EventLog) -> "Fitting":
        log = PartitionedLog.of(log) if isinstance(log, EventLog) else log
        matrix = PartitionedMatrix.counted(log.parts.map(to_matrix))
        return cls(log, matrix, matrix.parts.values[0] if log.is_whole else to_matrix(log.sample))


def fit_model(
    algorithm: Algorithm,
    events: PartitionedLog | EventLog,
    run: Run,
    with_ranker: bool,
    loop: Callable[[Algorithm, TrainingSet, Run], Scorer],
    old: Model | None = None,
) -> tuple[Algorithm, Model]:
    """The algorithm with its settings filled in, and the parts. `loop` trains the algorithm.

    With an `old` model, its ranker's networks are kept if they still suit the log.
    """
    data = _checked(events)
    graded = data.log.sample.kinds.graded
    if old:
        graded = old.rating_model is not None and old.rating_model.training.graded
    training = TrainingSet.of_partitions(algorithm, data.matrix, data.sample, graded)
    with_ranker = with_ranker and not algorithm.implicit
    if with_ranker:
        require_memory(ranker_memory(data.sample), "The update" if old else "Fitting the ranker")
    rating_model = None
    if len(training.matrix):
        algorithm = algorithm.resolved(training.matrix, run)
        rating_model = _calibrated(training, loop(algorithm, training, run), run)
    elif old and not with_ranker:
        raise LreapError("That would leave no ratings to learn from. Fit a new model instead.")
    elif not old and (algorithm.needs_stars or not with_ranker):
        raise LreapError(
            f"There are no ratings among these events, and {algorithm.name} alone learns nothing "
            "without them. Use the default model with its ranker, or als or ease."
        )
    model = _completed(algorithm, data, rating_model, with_ranker, run, old.ranker if old else None)
    if old:
        return algorithm, replace(model, audience=model.audience or old.audience)
    _describe(model, data.log.sample)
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
    earlier = old.rating_model

    def loop(algorithm: Algorithm, training: TrainingSet, run: Run) -> Scorer:
        if not (earlier and earlier.training.has_users and isinstance(algorithm, Updates)):
            return train(algorithm, training.matrix, run, progress)
        require_memory(algorithm.memory(training.matrix), "The update")
        rows = earlier.training.user_rows[old_ids[0][training.users]]
        columns = earlier.training.item_columns[old_ids[1][training.items]]
        trainer = algorithm.warm_trainer(earlier.scorer, training.matrix, rows, columns, run)
        return run_steps(trainer, "update", progress)

    return fit_model(algorithm, events, run, old.ranker is not None, loop, old)


def with_features(algorithm: Algorithm, old: Model, events: EventLog, run: Run | None) -> Model:
    """The model, with a catalogue that has new columns. Only with a `run` is the ranker learnt."""
    if run:
        model = _completed(algorithm, Fitting.of(events), old.rating_model, bool(old.ranker), run)
        return replace(model, lifts=old.lifts)
    matrix = to_matrix(events)
    features = ItemFeatures.learn(events.catalogue, events.items)
    random = np.random.default_rng(_FEATURES_STREAM)
    return replace(
        old,
        rating_model=old.rating_model and old.rating_model.with_features(features, matrix, random),
        ranker=old.ranker.with_first_features(features) if old.ranker and features else old.ranker,
        features=features,
    )


def _checked(events: PartitionedLog | EventLog) -> Fitting:
    data = Fitting.of(events)
    if not (data.sample.values > 0).any():
        raise LreapError(
            "None of these events counts for an item: each was only shown, is a dislike, or "
            "was taken back. Add what people took, or give a kind a weight with --event-weight."
        )
    return data


def _completed(
    algorithm: Algorithm,
    data: Fitting,
    rating_model: RatingModel | None,
    with_ranker: bool,
    run: Run,
    old: Ranker | None = None,
) -> Model:
    """The model, with all that is learnt after the algorithm."""
    features = ItemFeatures.learn(data.log.sample.catalogue, data.log.sample.items)
    if rating_model:
        random = run.random(_FEATURES_STREAM)
        rating_model = rating_model.with_features(features, data.sample, random)
    return with_lists(algorithm, data, rating_model, features, with_ranker, run, old)


def with_lists(
    algorithm: Algorithm,
    data: Fitting,
    rating_model: RatingModel | None,
    features: ItemFeatures | None,
    with_ranker: bool,
    run: Run,
    old: Ranker | None = None,
) -> Model:
    """The model, with what only lists need. That changes nothing in the `rating_model`."""
    share = repeat_share(data.sample)
    repeats = share >= FEWEST_REPEATS
    ranker = audience = None
    if with_ranker:
        settings = ListSettings.of(algorithm)
        ranker = fit_ranker(*data, features, repeats, settings, run, old)
        # It is learnt again only when the networks of lists are.
        if not (old and ranker.networks is old.networks):
            run.report("Learning audiences", 0, 1)
            audience = fit_audience(data.log.sample, features, repeats, settings, run)
    run.report("Finding similar items", 0, 1)
    taken = data.matrix.map(_taken)
    similarity = ItemSimilarity.fit(taken, rating_model, run.threads)
    facts = taken.column_counts, data.matrix.newest, share
    return Model(rating_model, ranker, features, similarity, *facts, audience)


def _taken(matrix: RatingMatrix) -> RatingMatrix:
    return matrix.plain().positive()


def _describe(model: Model, events: EventLog) -> None:
    if events.implicit:
        again = "may hold items" if model.repeats else "hold no item"
        log.info(
            "%.0f%% of the events are repeats, so lists %s that the user has had.",
            100 * model.repeat_share,
            again,
        )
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
