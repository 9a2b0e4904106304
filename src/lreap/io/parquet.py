"""Parquet files, read a column at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lreap.errors import LreapError
from lreap.io.files import File, open_bytes
from lreap.io.frames import ArrowTable, as_pandas, text_bytes
from lreap.io.room import require_room
from lreap.io.table import Table

KINDS = (".parquet", ".pq")


@contextmanager
def _opened(file: File, **options: Any) -> Iterator[Any]:
    with open_bytes(file) as content:
        try:
            yield pq.ParquetFile(content, **options)
        except MemoryError:
            raise
        except pa.ArrowException as error:
            raise LreapError(
                f"{file} is damaged, or is not Parquet ({error}). Export it again."
            ) from error


def parquet_frame(file: File) -> pd.DataFrame:
    with _opened(file) as parquet:
        require_room(file, parquet.metadata.num_rows * parquet.metadata.num_columns // 4)
        return as_pandas(parquet.read())


def parquet_table(file: File) -> Table:
    with _opened(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
    require_room(file, metadata.num_rows)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]

    def fetch(at: int, rows: int | None) -> Any:
        name, twin = schema.names[at], schema.names[:at].count(schema.names[at])
        own = [chunk for chunk in chunks if chunk.path_in_schema == name]
        require_room(file, 0, sum(chunk.total_uncompressed_size for chunk in own))
        # Text stays in its dictionary, where one long id that is in every row costs nothing yet.
        coded = {(chunk.physical_type, chunk.has_dictionary_page) for chunk in own}
        with _opened(file, read_dictionary=[name] * (coded == {("BYTE_ARRAY", True)})) as parquet:
            for first in parquet.iter_batches(16, columns=[name]):
                share = (rows or metadata.num_rows) / max(len(first), 1)
                require_room(file, 0, text_bytes(first.column(twin)) * share)
                break
            batches = parquet.iter_batches(rows, columns=[name]) if rows else iter(())
            return (next(batches, None) or parquet.read([name])).column(twin)

    return ArrowTable(str(file), "Parquet", schema.names, fetch)
