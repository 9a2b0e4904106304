"""Putting a log that is in memory into a folder of histories."""

from collections.abc import Iterator

import numpy as np

from lreap.data.log import EventLog, taken
from lreap.data.matrix import indptr_of
from lreap.io.histories.folder import Folder, Manifest
from lreap.io.histories.parts import part_numbers
from lreap.io.histories.tables import table_of

# A worker holds a partition at a time: about this many events at most, in this many parts.
PARTITION_EVENTS = 2_000_000
PARTS_A_PARTITION = 8


def part_count(n_events: int) -> int:
    """It follows the log alone, so the number of workers changes no source's sums."""
    pairs_of_partitions = max(-(-n_events // (2 * PARTITION_EVENTS)), 1)
    return 2 * pairs_of_partitions * PARTS_A_PARTITION


def by_part(log: EventLog, count: int) -> Iterator[EventLog]:
    """The events of each of `count` parts, under the log's vocabularies."""
    numbers = part_numbers(log.users, count)[log.rows]
    order = np.argsort(numbers, kind="stable")
    bounds = indptr_of(np.bincount(numbers, minlength=count))
    return (taken(log, order[bounds[at] : bounds[at + 1]]) for at in range(count))


def write_log(log: EventLog, folder: Folder, count: int | None = None) -> Manifest:
    """A part that the folder has already is not written again."""
    parts = enumerate(by_part(log, count or part_count(len(log))))
    return Manifest(tuple(folder.write_part(number, table_of(own)) for number, own in parts))
