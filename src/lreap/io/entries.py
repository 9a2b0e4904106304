"""Rows as arrays in the order of the source: ids encoded, and every other cell a number."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lreap import limits
from lreap.arrays import Array, Doubles, Indices, Mask
from lreap.data.origin import Origin
from lreap.data.vocabulary import Vocabulary, as_text
from lreap.errors import LreapError


class TextColumn(NamedTuple):
    """A column of text, as a position in `names` for each row."""

    names: Array
    codes: Indices

    @classmethod
    def of(cls, names: Iterable[object], codes: Array) -> "TextColumn":
        return cls(np.array([as_text(name) for name in names], object), np.asarray(codes, np.int32))

    def lengths(self) -> Indices:
        """The length of each name."""
        return np.fromiter(map(len, self.names), np.int32, len(self.names))

    def used(self) -> Array:
        """The names that some row has."""
        return self.names[pd.unique(self.codes)]

    def select(self, keep: Mask) -> "TextColumn":
        return TextColumn(self.names, self.codes[keep])

    def texts(self) -> Array:
        return self.names[self.codes]


@dataclass(frozen=True)
class Entries:
    """The good rows of one source. `texts` has a column for each role that is no number."""

    texts: dict[str, TextColumn]
    values: Doubles | None
    times: Doubles | None
    origin: Origin
    # The columns of events that hold numbers, by role.
    numbers: dict[str, Doubles] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.texts["user"].codes)

    def ratings(self) -> Doubles:
        """NaN for a row without stars."""
        return np.full(len(self), np.nan) if self.values is None else self.values


def merge_ids(parts: Sequence[TextColumn]) -> tuple[Vocabulary, Indices]:
    """The ids in use in any part, and the position among them of every row of every part.

    They are in the order of `Vocabulary.sorted`. Arrow sorts many ids several times as quickly.
    """
    used = [pd.unique(part.codes) for part in parts]
    names = joined([part.names[own] for part, own in zip(parts, used, strict=True)])
    coded = pa.array(names, pa.large_string()).dictionary_encode()
    distinct = coded.dictionary.to_numpy(zero_copy_only=False)
    is_number = np.fromiter(map(str.isdigit, distinct), np.bool_, len(distinct))
    sizes = np.where(is_number, pc.utf8_length(coded.dictionary).to_numpy(), np.iinfo(np.int64).max)
    keys = pa.table({"size": sizes, "name": coded.dictionary})
    order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]).to_numpy()
    places = np.argsort(order).astype(np.int32)[coded.indices.to_numpy()]
    rows = []
    ends = np.cumsum([len(own) for own in used])
    for part, own, found in zip(parts, used, np.split(places, ends[:-1]), strict=True):
        by_code = np.zeros(len(part.names), np.int32)
        by_code[own] = found
        rows.append(by_code.take(part.codes))
    return Vocabulary(distinct[order]), joined(rows)


def joined(parts: Sequence[Array]) -> Array:
    """Like `np.concatenate`, without a copy of a single part."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def check_count(source: str, what: str, count: int) -> None:
    """Refuse more users, items or ratings than the limits allow."""
    most = {"user": limits.MAX_USERS, "item": limits.MAX_ITEMS}.get(what, limits.MAX_RATINGS)
    if count > most:
        raise LreapError(
            f"{source} has {count:,} {what}s, and the limit is {most:,}. Use a part of it."
        )
