"""The training loop, with its shards on a cluster."""

import logging
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import Client

from lreap.cluster.shards import DaskShards
from lreap.cluster.workers import Worker
from lreap.data.matrix import RatingMatrix
from lreap.errors import LreapError
from lreap.storage import PathLike
from lreap.training.abilities import Sharded
from lreap.training.algorithm import Algorithm
from lreap.training.loop import Progress, run_steps, train
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.scorer import Scorer
from lreap.training.shards import restarting
from lreap.training.trainer import Run

log = logging.getLogger(__name__)


def require_sharded(algorithm: Algorithm) -> None:
    if not algorithm.sharded:
        raise LreapError(
            f"Only LREAP and its presets train on a cluster, and {algorithm.name} does not. "
            "Fit it without one."
        )


def train_on(
    client: Client,
    algorithm: Algorithm,
    matrix: RatingMatrix,
    run: Run,
    progress: Progress | None = None,
    checkpoint: PathLike | None = None,
) -> Scorer:
    """There is always a checkpoint, to go back to when a worker is lost."""
    with closing(DaskShards(client)) as shards, TemporaryDirectory(prefix="lreap-") as folder:
        _require_room(shards.workers, algorithm.memory(matrix))
        log.info("Training on %d worker(s).", shards.count)
        spread = replace(run, placement=lambda threads: shards)
        return train(algorithm, matrix, spread, progress, checkpoint or Path(folder, "checkpoint"))


def train_partitions(
    client: Client, algorithm: Algorithm, matrix: PartitionedMatrix, sample: RatingMatrix, run: Run
) -> Scorer:
    """A checkpoint would bring every user here, so a lost worker means a new start."""
    assert isinstance(algorithm, Sharded)
    with closing(DaskShards(client)) as shards:
        _require_room(shards.workers, algorithm.memory(matrix))
        spread = replace(run, placement=lambda threads: shards)
        start = partial(algorithm.sharded_trainer, matrix, sample, spread)
        return restarting(lambda: run_steps(start(), algorithm.name, run.progress))


def _require_room(workers: list[Worker], total: int) -> None:
    share = total / len(workers)
    for worker in workers:
        if 0 < worker.memory_limit < share:
            raise LreapError(
                f"Each worker needs about {share / 1e9:,.1f} GB of memory, and {worker.address} "
                f"may use {worker.memory_limit / 1e9:,.1f} GB. Use more workers, or raise their "
                "--memory-limit."
            )
