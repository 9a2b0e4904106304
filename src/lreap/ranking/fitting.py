"""Fitting the parts of a `Ranker`, from nothing or from an earlier one."""

from collections.abc import Callable
from dataclasses import replace

from lreap.arrays import Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.data.windows import has_order
from lreap.errors import LreapError
from lreap.ranking.calibration import calibrate
from lreap.ranking.horizons.fitting import fit_horizons, refit_horizons
from lreap.ranking.interest.fitting import fit_interest, interest_memory, refit_interest
from lreap.ranking.ranker import Ranker
from lreap.ranking.taste import Taste, TrainingSet
from lreap.ranking.timeless import dislikes_in
from lreap.training.abilities import Updates
from lreap.training.algorithm import Algorithm
from lreap.training.loop import run_steps, train
from lreap.training.memory import require_memory
from lreap.training.scorer import Scorer
from lreap.training.trainer import Progress, Run

_HOLDOUT_STREAM = 7000


def fit_ranker(
    algorithm: Algorithm,
    matrix: RatingMatrix,
    run: Run,
    with_interest: bool,
    loop: Callable[[Algorithm, RatingMatrix, Run], Scorer],
) -> tuple[Algorithm, Ranker]:
    """The algorithm with its settings filled in, and the parts. `loop` trains the taste."""
    training, taste, interest = TrainingSet.of(algorithm, matrix), None, None
    if with_interest := with_interest and not algorithm.implicit:
        require_memory(interest_memory(matrix), "Fitting the interest model")
    if len(training.matrix):
        algorithm = algorithm.resolved(training.matrix, run)
        taste = _calibrated(training, loop(algorithm, training.matrix, run), run)
    elif algorithm.needs_stars or not with_interest:
        raise LreapError(
            f"There are no ratings among these events, and {algorithm.name} alone learns nothing "
            "without them. Use the default model with its interest model, or als or ease."
        )
    if with_interest:
        interest = fit_interest(matrix, _holdout(matrix, run), run, run.progress)
    ranker = Ranker(matrix, taste, interest, dislikes=dislikes_in(matrix))
    return algorithm, _with_horizons(ranker, run)


def update_ranker(
    algorithm: Algorithm,
    old: Ranker,
    matrix: RatingMatrix,
    old_ids: tuple[Indices, Indices],
    run: Run,
    progress: Progress | None,
) -> tuple[Algorithm, Ranker]:
    """Like `fit_ranker`, from `old`. `old_ids` are the users' and the items' positions in it."""
    (old_users, old_items), training, taste = old_ids, TrainingSet.of(algorithm, matrix), None
    if old.interest:
        require_memory(interest_memory(matrix), "The update")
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
    interest = old.interest and refit_interest(old.interest, old_items, matrix, run)
    ranker = replace(old, matrix=matrix, taste=taste, interest=interest)
    return algorithm, _with_horizons(ranker, run)


def _with_horizons(ranker: Ranker, run: Run) -> Ranker:
    """Horizons keep the weights that they have, and move on to the ranker's entries."""
    if ranker.horizons:
        return replace(ranker, horizons=refit_horizons(ranker.horizons, ranker.matrix, run))
    if ranker.interest and has_order(ranker.matrix):
        return replace(ranker, horizons=fit_horizons(ranker.timeless, run))
    return ranker


def _calibrated(training: TrainingSet, scorer: Scorer, run: Run) -> Taste:
    matrix = training.matrix
    if matrix.starred is not None and not matrix.starred.all():
        return Taste(training, scorer, None)
    return Taste(training, scorer, calibrate(scorer, matrix, _holdout(matrix, run), run))


def _holdout(matrix: RatingMatrix, run: Run) -> Holdout:
    return Holdout.draw(matrix, run.random(_HOLDOUT_STREAM))
