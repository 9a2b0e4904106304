"""Ratings as models see them: positions for ids, and 1..5 for the scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices, Mask, Offsets
from lreap.data.kinds import PLAIN


def indptr_of(counts: Array) -> Offsets:
    """Where each row starts, and the last one ends, given the rows' lengths."""
    indptr = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=indptr[1:], dtype=np.int64)
    return indptr


def runs(starts: Array, indptr: Offsets) -> Offsets:
    """The places of runs that begin at `starts`, and are as long as the rows of `indptr`."""
    places: Offsets = np.arange(indptr[-1]) + (starts - indptr[:-1]).repeat(np.diff(indptr))
    return places


def by_row_and_time(rows: Array, times: Doubles) -> Offsets:
    """The order of events whose `rows` ascend, with ties in any order. It beats `np.lexsort`."""
    order = times.argsort()
    if not len(rows) or rows[0] == rows[-1]:
        return order
    # NumPy sorts narrow integers by radix.
    narrow = rows.astype(np.min_scalar_type(rows[-1]))
    return order[narrow[order].argsort(kind="stable")]


class Counts(Protocol):
    """What defaults and scalings need of a matrix, which may be spread over a cluster."""

    def __len__(self) -> int: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def n_columns(self) -> int: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def column_counts(self) -> Offsets: ...


class PairEvents(NamedTuple):
    """The events behind each entry of a matrix, oldest first, as CSR.

    `codes` are their kinds, and `weights` what those are worth.
    """

    indptr: Offsets
    times: Doubles | None = None
    codes: Array | None = None
    weights: Floats | None = None
    sessions: Indices | None = None

    def entries(self) -> Offsets:
        """The entry of each event."""
        return np.arange(len(self.indptr) - 1).repeat(self.counts)

    @property
    def counts(self) -> Offsets:
        return self.indptr[1:] - self.indptr[:-1]

    def of_entries(self, entries: Array | slice) -> "PairEvents":
        starts = self.indptr[:-1][entries]
        indptr = indptr_of(self.indptr[1:][entries] - starts)
        events = runs(starts, indptr)
        columns: list[Any] = [None if column is None else column[events] for column in self[1:]]
        return PairEvents(indptr, *columns)


@dataclass(frozen=True, eq=False)
class RatingMatrix:
    """A users-by-items CSR matrix, with indices ascending. Rows and columns may be empty.

    `times` and `starred` have an entry for each value, if they are there. A value that is not
    `starred` is the strength of events without stars. Without `events`, each entry is one event.
    """

    indptr: Offsets
    indices: Indices
    values: Floats
    n_columns: int
    times: Doubles | None = None
    starred: Mask | None = None
    events: PairEvents | None = None

    @classmethod
    def from_entries(
        cls,
        rows: Array,
        indices: Array,
        values: Array,
        shape: tuple[int, int],
        **more: Any,
    ) -> "RatingMatrix":
        """A matrix of distinct entries in any order. `more` may give `times` and `starred`."""
        order = np.argsort(np.asarray(rows, np.int64) * shape[1] + indices)
        indptr = indptr_of(np.bincount(rows, minlength=shape[0]))
        indices, values = np.asarray(indices, np.int32), np.asarray(values, np.float32)
        return cls(indptr, indices, values, shape[1], **more)._entries(indptr, order)

    @classmethod
    def from_scipy(cls, matrix: sparse.csr_array) -> "RatingMatrix":
        indptr, indices = (
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32, copy=False),
        )
        return cls(indptr, indices, matrix.data.astype(np.float32, copy=False), matrix.shape[1])

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    @cached_property
    def row_counts(self) -> Offsets:
        return self.indptr[1:] - self.indptr[:-1]

    @cached_property
    def column_counts(self) -> Offsets:
        return np.bincount(self.indices, minlength=self.n_columns)

    @cached_property
    def newest(self) -> float:
        """The latest of the `times`, or 0 if there are none."""
        return 0.0 if self.times is None or not len(self) else float(self.times.max())

    def pair_events(self) -> PairEvents:
        return self.events or PairEvents(np.arange(len(self) + 1), self.times)

    def is_sound(self) -> bool:
        """Whether arrays from outside are as this class describes them."""
        indptr, indices = self.indptr, self.indices
        if indptr[0] != 0 or indptr[-1] != len(indices) or (indptr[1:] < indptr[:-1]).any():
            return False
        ascending = np.ones(len(indices) + 1, np.bool_)
        ascending[1:-1] = indices[1:] > indices[:-1]
        ascending[indptr] = True
        return bool(ascending.all() and ((indices >= 0) & (indices < self.n_columns)).all())

    def rows(self) -> Indices:
        """The row of each entry."""
        return np.arange(self.n_rows, dtype=np.int32).repeat(self.row_counts)

    def with_values(self, values: Floats) -> "RatingMatrix":
        more = self.times, self.starred, self.events
        return RatingMatrix(self.indptr, self.indices, values, self.n_columns, *more)

    def plain(self) -> "RatingMatrix":
        """The values alone, which are quicker to cut up."""
        if self.times is None and self.starred is None and self.events is None:
            return self
        return RatingMatrix(self.indptr, self.indices, self.values, self.n_columns)

    def positive(self) -> "RatingMatrix":
        """Without the dislikes that have no stars."""
        keep = self.values > 0
        return self if keep.all() else self.select(keep)

    def csr(self, values: Array | None = None) -> sparse.csr_array:
        """The matrix for SciPy, with other values in the same places if they are given."""
        values = self.values if values is None else values
        # SciPy would otherwise copy the columns to match the 64-bit starts.
        indptr = self.indptr.astype(np.int32) if len(self) < 2**31 else self.indptr
        return sparse.csr_array((values, self.indices, indptr), shape=self.shape)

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
        start, end = self.indptr[first], self.indptr[last]
        return self._entries(self.indptr[first : last + 1] - start, slice(start, end))

    def copy_of_row(self, row: int) -> "RatingMatrix":
        start, end = self.indptr[row : row + 2].tolist()
        return self._entries(np.array([0, end - start]), np.arange(start, end))

    def take_rows(self, rows: Array) -> "RatingMatrix":
        """The given rows, in the given order. One that is `UNKNOWN` is empty."""
        if len(rows) == 1 and rows[0] != UNKNOWN:
            return self.slice_rows(rows[0], rows[0] + 1)  # several times as quick, for a server
        counts = np.where(rows == UNKNOWN, 0, self.row_counts[rows])
        indptr = indptr_of(counts)
        return self._entries(indptr, runs(self.indptr[rows], indptr))

    def select(self, keep: Mask) -> "RatingMatrix":
        """The marked entries, in a matrix of the same shape."""
        return self._entries(indptr_of(keep)[self.indptr], keep)

    def first_columns(self, count: int) -> "RatingMatrix":
        if count == self.n_columns:
            return self
        return replace(self.select(self.indices < count), n_columns=count)

    def of_columns(self, keep: Mask) -> "RatingMatrix":
        """The marked columns, side by side."""
        if keep.all():
            return self
        kept, places = self.select(keep[self.indices]), np.cumsum(keep, dtype=np.int32) - 1
        return replace(kept, indices=places[kept.indices], n_columns=int(keep.sum()))

    def _entries(self, indptr: Offsets, entries: Array | slice) -> "RatingMatrix":
        times = None if self.times is None else self.times[entries]
        starred = None if self.starred is None else self.starred[entries]
        indices, values = self.indices[entries], self.values[entries]
        events = self.events and self.events.of_entries(entries)
        return RatingMatrix(indptr, indices, values, self.n_columns, times, starred, events)


def times_of(matrix: RatingMatrix) -> Doubles:
    """The entries' times, which are all equal if it has none."""
    return np.zeros(len(matrix)) if matrix.times is None else matrix.times


def stacked(parts: Sequence[RatingMatrix]) -> RatingMatrix:
    """The rows of several matrices of one width. It has times only if all of them have."""
    indptr = indptr_of(np.concatenate([part.row_counts for part in parts]))
    indices = np.concatenate([part.indices for part in parts])
    values = np.concatenate([part.values for part in parts])
    sizes = [len(part) for part in parts]
    timed = all(part.times is not None for part in parts)
    times = np.concatenate([times_of(part) for part in parts]) if timed else None
    starred = _joined([part.starred for part in parts], sizes, np.True_)
    events = None
    if any(part.events for part in parts):
        each = [part.pair_events() for part in parts]
        sizes = [one.indptr[-1] for one in each]
        events = PairEvents(
            indptr_of(np.concatenate([one.counts for one in each])),
            _joined([one.times for one in each], sizes, np.float64(0)) if timed else None,
            _joined([one.codes for one in each], sizes, np.uint8(0)),
            _joined([one.weights for one in each], sizes, np.float32(PLAIN)),
            _joined([one.sessions for one in each], sizes, np.int32(-1)),
        )
    return RatingMatrix(indptr, indices, values, parts[0].n_columns, times, starred, events)


def overlaid(base: RatingMatrix, more: RatingMatrix) -> RatingMatrix:
    """The entries of two matrices of one shape. Where both have one, that of `more` counts."""
    keys = [each.rows().astype(np.int64) * base.n_columns + each.indices for each in (more, base)]
    kept, entries = np.unique(np.concatenate(keys), return_index=True)
    indptr = kept.searchsorted(np.arange(base.n_rows + 1) * base.n_columns)
    return stacked([more, base])._entries(indptr, entries)


def _joined(columns: Sequence[Array | None], sizes: Sequence[int], gap: Any) -> Array | None:
    if all(column is None for column in columns):
        return None
    pairs = zip(columns, sizes, strict=True)
    return np.concatenate([np.full(size, gap) if own is None else own for own, size in pairs])
