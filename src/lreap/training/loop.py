"""The one training loop."""

import logging
import math

import numpy as np

from lreap.data.matrix import RatingMatrix
from lreap.errors import LreapError
from lreap.storage import PathLike
from lreap.training.algorithm import Algorithm
from lreap.training.checkpoint import Checkpoint
from lreap.training.memory import require_memory
from lreap.training.scorer import Scorer
from lreap.training.shards import LocalShards, restarting
from lreap.training.trainer import Progress as Progress
from lreap.training.trainer import Run, Trainer

log = logging.getLogger(__name__)


def train(
    algorithm: Algorithm,
    matrix: RatingMatrix,
    run: Run,
    progress: Progress | None = None,
    checkpoint: PathLike | None = None,
) -> Scorer:
    """Train a resolved algorithm until it converges or reaches its step cap."""
    if run.placement is LocalShards:
        require_memory(algorithm.memory(matrix), f"Fitting {algorithm.name}")
    file = None if checkpoint is None else Checkpoint(checkpoint, algorithm, matrix, run.seed)
    return restarting(
        lambda: run_steps(algorithm.trainer(matrix, run), algorithm.name, progress, file)
    )


def run_steps(
    trainer: Trainer,
    stage: str,
    progress: Progress | None = None,
    checkpoint: Checkpoint | None = None,
) -> Scorer:
    losses = checkpoint.load(trainer) if checkpoint else []
    if losses:
        log.info("Going on from the checkpoint at step %d.", len(losses))
    # An overflow is reported once, as divergence, and not as a warning from each operation.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        while len(losses) < trainer.steps and not _converged(losses, trainer.tolerance):
            loss = trainer.step(len(losses))
            if loss is not None and not math.isfinite(loss):
                raise _diverged(stage)
            losses.append(None if loss is None else float(loss))
            if checkpoint:
                checkpoint.save_if_due(trainer, losses)
            if progress:
                progress(stage, len(losses), trainer.steps)
        scorer = trainer.scorer()
    if not all(np.isfinite(array).all() for array in scorer.arrays().values()):
        raise _diverged(stage)
    return scorer


def _converged(losses: list[float | None], tolerance: float) -> bool:
    """Whether the last three measured losses agree. Two could do so by chance."""
    if not losses or losses[-1] is None:
        return False
    last = [loss for loss in losses if loss is not None][-3:]
    return len(last) == 3 and max(last) - min(last) < tolerance * abs(last[-1])


def _diverged(stage: str) -> LreapError:
    return LreapError(
        f"Training diverged ({stage}): its numbers are no longer finite. "
        "Lower the rate, or raise the penalty."
    )
