"""Ratings as models see them: positions for ids, and 1..5 for the scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from lreap.arrays import Array, Floats, Indices, Mask, Offsets


def row_starts(counts: Array) -> Offsets:
    """Where each row starts, and the last one ends, given the rows' lengths."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


@dataclass(frozen=True, eq=False)
class RatingMatrix:
    """A users-by-items CSR matrix, with columns ascending. Rows and columns may be empty."""

    starts: Offsets
    columns: Indices
    values: Floats
    n_columns: int

    @classmethod
    def from_entries(
        cls, rows: Array, columns: Array, values: Array, shape: tuple[int, int]
    ) -> "RatingMatrix":
        """Build a matrix from distinct (row, column, value) entries in any order."""
        order = np.argsort(np.asarray(rows, np.int64) * shape[1] + columns)
        return cls(
            row_starts(np.bincount(rows, minlength=shape[0])),
            np.asarray(columns, np.int32)[order],
            np.asarray(values, np.float32)[order],
            shape[1],
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    @cached_property
    def row_counts(self) -> Offsets:
        return np.diff(self.starts)

    @cached_property
    def column_counts(self) -> Offsets:
        return np.bincount(self.columns, minlength=self.n_columns)

    def rows(self) -> Indices:
        """The row of each entry."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.row_counts)

    def csr(self, values: Array | None = None) -> sparse.csr_array:
        """The matrix for SciPy, with other values in the same places if they are given."""
        values = self.values if values is None else values
        # SciPy would otherwise copy the columns to match the 64-bit starts.
        starts = self.starts.astype(np.int32) if len(self) < 2**31 else self.starts
        return sparse.csr_array((values, self.columns, starts), shape=self.shape)

    def transposed(self) -> "RatingMatrix":
        """The items-by-users matrix."""
        by_column = self.csr().tocsc()
        return RatingMatrix(
            by_column.indptr.astype(np.int64),
            by_column.indices.astype(np.int32, copy=False),
            by_column.data,
            self.n_rows,
        )

    def slice_rows(self, first: int, last: int) -> "RatingMatrix":
        """Rows `first` to `last`, whose entries are not copied."""
        start, end = self.starts[first], self.starts[last]
        starts = self.starts[first : last + 1] - start
        return RatingMatrix(starts, self.columns[start:end], self.values[start:end], self.n_columns)

    def take_rows(self, rows: Array) -> "RatingMatrix":
        """The given rows, in the given order."""
        counts = self.row_counts[rows]
        starts = row_starts(counts)
        entries = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], counts)
        return RatingMatrix(starts, self.columns[entries], self.values[entries], self.n_columns)

    def select(self, keep: Mask) -> "RatingMatrix":
        """The marked entries, in a matrix of the same shape."""
        starts = row_starts(keep)[self.starts]
        return RatingMatrix(starts, self.columns[keep], self.values[keep], self.n_columns)
