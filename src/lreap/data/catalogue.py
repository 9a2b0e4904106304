"""What is known of items apart from their ratings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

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


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Items, rated or not, and their columns. That named `title` holds their names."""

    items: Vocabulary
    columns: Mapping[str, Column]
