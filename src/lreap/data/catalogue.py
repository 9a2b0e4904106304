"""What is known of items apart from their ratings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lreap.arrays import Array
from lreap.data.vocabulary import Vocabulary

Kind: TypeAlias = Literal["tags", "category", "words", "number", "date", "vector"]


class Column(NamedTuple):
    """A value for each item of a catalogue.

    Tags are tuples of text, and categories and words are text; a gap is empty. Numbers, and dates
    as Unix seconds, are float64, and vectors are rows of float32; a gap is NaN.
    """

    kind: Kind
    values: Array

    def gaps(self, size: int) -> Array:
        """Empty cells of this kind."""
        gaps = np.empty((size, *self.values.shape[1:]), self.values.dtype)
        gaps.fill(() if self.kind == "tags" else "" if gaps.dtype == object else np.nan)
        return gaps


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Items, rated or not, and their columns. That named `title` holds their names."""

    items: Vocabulary
    columns: Mapping[str, Column]

    @property
    def titles(self) -> dict[str, str]:
        if (column := self.columns.get("title")) is None or column.kind not in (
            "words",
            "category",
        ):
            return {}
        return {item: title for item, title in zip(self.items, column.values, strict=True) if title}

    def updated(self, changes: "Catalogue") -> "Catalogue":
        """With the rows of `changes` added or changed. A column that it lacks stays as it is."""
        items = self.items.extended(changes.items)
        rows, columns = items.positions(changes.items), {}
        for name, column in {**self.columns, **changes.columns}.items():
            values = column.gaps(len(items))
            if name in self.columns:
                values[: len(self.items)] = self.columns[name].values
            if name in changes.columns:
                values[rows] = changes.columns[name].values
            columns[name] = Column(column.kind, values)
        return Catalogue(items, columns)


NO_CATALOGUE = Catalogue(Vocabulary([]), {})
