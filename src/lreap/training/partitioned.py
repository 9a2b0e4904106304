"""A log and its matrices as partitions of users, with what is known of the whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Mask, Offsets
from lreap.data.log import EventLog
from lreap.data.matrix import RatingMatrix, indptr_of, stacked
from lreap.training.partitions import Constant, Partitions
from lreap.training.shards import add_up

# In training, a user's weights cost as much as so many ratings do.
_USER_WORK = 20


class RowRange(NamedTuple):
    """Some consecutive rows of a matrix, for a shard to `load`."""

    load: Callable[[], RatingMatrix]
    first_row: int
    n_rows: int
    first_entry: int

    @property
    def span(self) -> slice:
        return slice(self.first_row, self.first_row + self.n_rows)


@dataclass(frozen=True, eq=False)
class PartitionedMatrix:
    """The rows of all `parts`. It has the `Counts` of a `RatingMatrix`, summed over them.

    `sizes` are the parts' rows and entries. `n_users` counts the rows that are not empty.
    """

    parts: Partitions[RatingMatrix]
    sizes: Offsets
    column_counts: Offsets
    n_users: int
    mean: float
    newest: float

    @classmethod
    def of(cls, matrix: RatingMatrix) -> "PartitionedMatrix":
        return cls.counted(Partitions([matrix]))

    @classmethod
    def counted(cls, parts: Partitions[RatingMatrix]) -> "PartitionedMatrix":
        """Parts that have no entry are left out, unless all are such."""
        found = parts.total(_tally, add=_add_tallies)
        filled = np.flatnonzero(found.sizes[:, 1]).tolist() or [0]
        mean = found.value_sum / max(int(found.sizes[:, 1].sum()), 1)
        sizes = found.sizes[filled]
        return cls(parts.take(filled), sizes, found.counts, found.n_users, mean, found.newest)

    def __len__(self) -> int:
        return int(self.sizes[:, 1].sum())

    @property
    def n_rows(self) -> int:
        return int(self.sizes[:, 0].sum())

    @property
    def n_columns(self) -> int:
        return len(self.column_counts)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    @property
    def shares(self) -> Partitions[float]:
        """Each part's share of the entries."""
        return Partitions((self.sizes[:, 1] / len(self)).tolist())

    @property
    def whole(self) -> RatingMatrix | None:
        """The matrix itself, if it is one part in this process."""
        first = self.parts.values[0]
        return first if len(self.parts) == 1 and isinstance(first, RatingMatrix) else None

    def map(self, function: Callable[..., RatingMatrix], *arguments: Any) -> "PartitionedMatrix":
        return self.counted(self.parts.map(function, *arguments))

    def plain(self) -> "PartitionedMatrix":
        return replace(self, parts=self.parts.map(RatingMatrix.plain), newest=0.0)

    def column_sums(self, power: int = 1) -> Doubles:
        """Of the values, raised to a power."""
        return self.parts.total(_column_sums, power)

    def gram_times(self, vectors: Floats) -> Floats:
        """XᵀX times the vectors."""
        return self.parts.total(_gram_times, vectors)

    def ranges(self, count: int) -> list[RowRange]:
        """`count` ranges of about equal work. Only a matrix that is here is cut within a part."""
        whole = self.whole
        if whole is not None:
            rows = np.arange(whole.n_rows + 1)
            entries = whole.indptr
        else:
            rows = indptr_of(self.sizes[:, 0])
            entries = indptr_of(self.sizes[:, 1])
        work = entries + _USER_WORK * rows
        # Parts are large, so a cut goes to the nearest end of one.
        ends = work if whole is not None else (work + np.append(work[1:], work[-1])) / 2
        cuts = np.searchsorted(ends, np.linspace(0, work[-1], count + 1)).tolist()
        loaders = self.parts.loaders()
        ranges = []
        for first, last in pairwise(cuts):
            load: Callable[[], RatingMatrix] = partial(_loaded, loaders[first:last], self.n_columns)
            if whole is not None:
                load = Constant(whole.slice_rows(first, last))
            n_rows = int(rows[last] - rows[first])
            ranges.append(RowRange(load, int(rows[first]), n_rows, int(entries[first])))
        return ranges


class _Tally(NamedTuple):
    sizes: Offsets
    counts: Offsets
    n_users: int
    value_sum: float
    newest: float


def _tally(matrix: RatingMatrix) -> _Tally:
    sizes = np.array([[matrix.n_rows, len(matrix)]])
    n_users = int(np.count_nonzero(matrix.row_counts))
    value_sum = float(matrix.values.sum(dtype=np.float64))
    return _Tally(sizes, matrix.column_counts, n_users, value_sum, matrix.newest)


def _add_tallies(tallies: Sequence[_Tally]) -> _Tally:
    sizes, counts, n_users, value_sums, newest = zip(*tallies, strict=True)
    return _Tally(np.vstack(sizes), add_up(counts), sum(n_users), sum(value_sums), max(newest))


def _column_sums(matrix: RatingMatrix, power: int) -> Doubles:
    return np.bincount(matrix.indices, matrix.values**power, matrix.n_columns).astype(np.float64)


def _gram_times(matrix: RatingMatrix, vectors: Floats) -> Floats:
    table = matrix.csr()
    products: Floats = table.T @ (table @ vectors)
    return products


def _loaded(loaders: Sequence[Callable[[], RatingMatrix]], n_columns: int) -> RatingMatrix:
    if not loaders:
        nothing = np.zeros(0, np.int32), np.zeros(0, np.float32)
        return RatingMatrix(np.zeros(1, np.int64), *nothing, n_columns)
    return stacked([load() for load in loaders])


@dataclass(frozen=True, eq=False)
class PartitionedLog:
    """The events of all `parts`, which have the same items and kinds, and each its own users.

    `sample` is the first parts as one log, in this process. Settings are chosen and the ranker is
    learnt on it. `sizes` are the parts' events.
    """

    parts: Partitions[EventLog]
    sample: EventLog
    sizes: Sequence[int]

    @classmethod
    def of(cls, log: EventLog) -> "PartitionedLog":
        return cls(Partitions([log]), log, [len(log)])

    def __len__(self) -> int:
        return sum(self.sizes)

    @property
    def is_whole(self) -> bool:
        """Whether the sample is the one part."""
        return self.parts.values[0] is self.sample

    def spread(self, marks: Mask) -> Partitions[Array | None]:
        """Marks on the sample's events, for each part. One outside the sample has `None`."""
        bounds = pairwise(indptr_of(np.array(self.sizes)).tolist())
        return Partitions(
            marks[first:last] if last <= len(marks) else None for first, last in bounds
        )
