"""Parquet files, read a column at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lreap.errors import LreapError
from lreap.io.files import File, open_bytes
from lreap.io.frames import ArrowTable
from lreap.io.table import Table

KINDS = (".parquet", ".pq")


@contextmanager
def open_parquet(file: File) -> Iterator[Any]:
    with open_bytes(file) as content:
        try:
            yield pq.ParquetFile(content)
        except pa.ArrowException as error:
            raise LreapError(
                f"{file} is damaged, or is not Parquet ({error}). Export it again."
            ) from error


def parquet_table(file: File) -> Table:
    with open_parquet(file) as parquet:
        names = parquet.schema_arrow.names

    def fetch(at: int) -> Any:
        with open_parquet(file) as parquet:
            return parquet.read([names[at]]).column(names[:at].count(names[at]))

    return ArrowTable(str(file), "Parquet", names, fetch)
