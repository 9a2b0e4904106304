"""Workers read the files of a log, Dask shuffles the events by user, and they write a folder."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from dask.delayed import delayed
from distributed import Client, as_completed

from lreap.cluster.partitions import DaskPartitions
from lreap.cluster.serialization import Frames, unpack
from lreap.data.log import EventLog
from lreap.data.origin import Origin
from lreap.io.histories.folder import Folder, Manifest
from lreap.io.histories.parts import ORDER, Part, part_numbers
from lreap.io.histories.tables import conformed, schema_of
from lreap.io.histories.writing import PARTS_A_PARTITION, part_count
from lreap.io.log_files import LogFile, Piece, Survey, read_piece, without_repeated_ids
from lreap.io.options import Options
from lreap.training.trainer import Progress

_PART = "part"
_TYPES = {pa.string(): pd.StringDtype("pyarrow")}


def shuffle_into(
    client: Client,
    source: str,
    files: Sequence[LogFile],
    options: Options,
    folder: Folder,
    progress: Progress,
) -> tuple[EventLog, Manifest, Origin]:
    """The log's outline, its files in the folder, and how it was read."""
    pieces = DaskPartitions.loaded(client, [partial(read_piece, file, options) for file in files])
    _follow(client, pieces.values, "Reading files", progress)
    survey = pieces.total(_survey_of, add=Survey.joined)
    outline, origin = survey.finished(source, options)
    schema = schema_of(survey.columns)
    count = part_count(survey.events)
    frames = [
        delayed(_frame, pure=False)(piece, number, schema, count)
        for number, piece in enumerate(pieces.values)
    ]
    events = dd.from_delayed(
        frames, meta=_with_keys(schema.empty_table(), 0, count), verify_meta=False
    )
    shuffled = events.shuffle(
        _PART, ignore_index=True, npartitions=count // PARTS_A_PARTITION, shuffle_method="p2p"
    )
    writes = [delayed(_write, pure=False)(own, schema, folder) for own in shuffled.to_delayed()]
    futures = client.compute(writes)
    _follow(client, futures, "Sorting events by user", progress)
    parts: dict[int, Part] = {}
    for future in futures:
        parts |= future.result()
    for number in set(range(count)) - parts.keys():
        parts[number] = folder.write_part(number, schema.empty_table())
    manifest = Manifest(tuple(parts[number] for number in range(count)))
    return outline, manifest, survey.with_repeats(origin, manifest)


def _follow(client: Client, futures: Sequence[Any], stage: str, progress: Progress) -> None:
    progress(stage, 0, len(futures))
    for done, future in enumerate(as_completed(futures, loop=client.loop), 1):
        if future.status != "finished":
            break
        progress(stage, done, len(futures))
    # In order, so that of several bad files the first is reported, as in a local read.
    for future in futures:
        if error := future.exception():
            raise error


def _survey_of(piece: Piece) -> Survey:
    return piece.survey


def _frame(packed: Frames, number: int, schema: Any, count: int) -> pd.DataFrame:
    return _with_keys(conformed(unpack(packed).table, schema), number, count)


def _with_keys(table: Any, number: int, count: int) -> pd.DataFrame:
    """With each event's part, and its place in the log, since a shuffle keeps no order."""
    users = table["user"].combine_chunks().dictionary_encode()
    parts = part_numbers(users.dictionary.to_pylist(), count)[users.indices.to_numpy()]
    frame: pd.DataFrame = table.to_pandas(types_mapper=_TYPES.get, use_threads=False)
    places = (number << 32) + np.arange(len(frame))
    return frame.assign(**{_PART: parts.astype(np.int32), ORDER: places})


def _write(frame: pd.DataFrame, schema: Any, folder: Folder) -> dict[int, Part]:
    schema = schema.append(pa.field(ORDER, pa.int64()))
    parts = {}
    for number in frame[_PART].unique().tolist():
        own = without_repeated_ids(frame[frame[_PART] == number])
        table = pa.Table.from_pandas(own, schema, preserve_index=False, nthreads=1)
        parts[number] = folder.write_part(number, table)
    return parts
