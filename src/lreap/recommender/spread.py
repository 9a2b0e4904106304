"""Fits and updates of a log that stays on a cluster. The coordinator holds only its outline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from distributed import Client

from lreap.cluster.partitions import DaskPartitions
from lreap.cluster.shards import replacement_wait
from lreap.cluster.training import train_partitions
from lreap.data.log import EventLog, appended, outline_of, select
from lreap.data.overlap import amended
from lreap.data.vocabulary import Vocabulary
from lreap.data.weights import with_fitted_weights
from lreap.errors import LreapError
from lreap.io.histories.folder import Folder, Manifest
from lreap.io.histories.lookup import StoredHistories, StoredUsers
from lreap.io.histories.parts import part_numbers
from lreap.io.histories.tables import table_of
from lreap.io.histories.writing import PARTITION_EVENTS, PARTS_A_PARTITION, by_part, write_log
from lreap.io.log_files import log_files
from lreap.io.options import Options
from lreap.io.reading import read_ratings
from lreap.ranking.fitting import fit_model
from lreap.ranking.model import Model
from lreap.ranking.training_set import TrainingSet
from lreap.redaction import without_secrets
from lreap.training.algorithm import Algorithm
from lreap.training.partitioned import PartitionedLog
from lreap.training.scorer import Scorer
from lreap.training.trainer import Progress, Run

# The sample is whole partitions, with at most about this many events.
SAMPLE_EVENTS = 1.1 * PARTITION_EVENTS


def read_into(
    client: Client, source: Any, folder: Folder, progress: Progress | None, **reading: Any
) -> EventLog:
    """Put a log into the folder, and return its outline. The workers read it, if it is files."""
    if isinstance(source, EventLog) and source.is_outline:
        return source
    options = Options.checked(**reading)
    files = log_files(source, options)
    if files is None:
        log = read_ratings(source, **reading).with_fixed_scale()
        outline = outline_of(log, StoredUsers(folder, write_log(log, folder)))
        return replace(outline, origin=log.origin)
    from lreap.cluster.shuffling import shuffle_into  # slow to import

    report = progress or (lambda *_: None)
    wait_for_replacements = replacement_wait(client)
    outline, manifest, origin = shuffle_into(
        client, without_secrets(source), files, options, folder, report
    )
    wait_for_replacements()
    return replace(outline, users=StoredUsers(folder, manifest), origin=origin)


def fit_spread(
    client: Client,
    algorithm: Algorithm,
    outline: EventLog,
    run: Run,
    with_ranker: bool,
    old: Model | None = None,
) -> tuple[Algorithm, Model, EventLog]:
    """Like `fit_model`. It also returns the sample, whose kinds have their weights."""
    assert isinstance(outline.users, StoredUsers)
    parts = outline.users.manifest.parts
    outline = with_fitted_weights(outline, sum((Counter(part.kinds) for part in parts), Counter()))
    wait_for_replacements = replacement_wait(client)

    def loop(algorithm: Algorithm, training: TrainingSet, run: Run) -> Scorer:
        assert training.partitions is not None
        wait_for_replacements()
        return train_partitions(client, algorithm, training.partitions, training.matrix, run)

    run.report("Loading partitions", 0, 1)
    log = _partitioned(client, outline)
    return *fit_model(algorithm, log, run, with_ranker, loop, old), log.sample


def _partitioned(client: Client, outline: EventLog) -> PartitionedLog:
    assert isinstance(outline.users, StoredUsers)
    parts = outline.users.manifest.parts
    # Updates may have doubled the log, whose number of parts never changes.
    events = sum(part.events for part in parts)
    width = int(np.clip(SAMPLE_EVENTS * len(parts) // events, 1, PARTS_A_PARTITION))
    groups = [range(first, min(first + width, len(parts))) for first in range(0, len(parts), width)]
    groups = [group for group in groups if any(parts[number].events for number in group)]
    sizes = [sum(parts[number].events for number in group) for group in groups]
    sampled = max(sum(total <= SAMPLE_EVENTS for total in accumulate(sizes)), 1)
    bare = replace(outline, catalogue=None, attributes=None, origin=None)
    partitions = DaskPartitions.loaded(client, [partial(_load, bare, group) for group in groups])
    return PartitionedLog(partitions, _load(outline, range(groups[sampled - 1].stop)), sizes)


def _load(outline: EventLog, numbers: Sequence[int]) -> EventLog:
    return StoredHistories(outline).of_parts(numbers)


def rewritten(outline: EventLog, more: EventLog | None, forget: list[str], now: float) -> EventLog:
    """The outline of the log with `more` events and without some users. Only their parts change."""
    users = outline.users
    assert isinstance(users, StoredUsers)
    parts = list(users.manifest.parts)
    histories = StoredHistories(outline)
    touched = set(part_numbers(forget, len(parts)).tolist())
    new = {}
    if more is not None:
        if more.times is None:
            more = replace(more, times=np.full(len(more), now))
        for number, own in enumerate(by_part(more, len(parts))):
            if len(own):
                new[number] = select(own, np.ones(len(own), np.bool_))
    for number in sorted(touched | new.keys()):
        log = amended(histories.of_parts([number]), new.get(number), forget)
        parts[number] = users.folder.write_part(number, table_of(log))
    manifest = Manifest(tuple(parts))
    if not manifest.total("events"):
        raise LreapError(
            "That would forget every user. Delete the model and its histories instead."
        )
    if more is not None:
        nobody = Vocabulary([])
        outline = appended(outline_of(outline, nobody), outline_of(more.with_fixed_scale(), nobody))
        outline = replace(
            outline, declared_scale=outline.declared_scale or more.with_fixed_scale().declared_scale
        )
    return replace(outline, users=StoredUsers(users.folder, manifest))
