"""From a column of the catalogue to features: a row of numbers for each item, of about length 1."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lreap.arrays import Array, Doubles, Floats
from lreap.data.catalogue import Column
from lreap.data.matrix import indptr_of
from lreap.errors import ModelFileError
from lreap.models.svd import principal_axes
from lreap.storage import StoredArrays, as_json

MOST_TERMS, MOST_PAIRS, MOST_AXES = 8_192, 512, 64
# Only an item's first tags are paired, and only a text's first words are read.
PAIRED_TAGS, READ_WORDS = 10, 100
KNOTS = 9

_WORD = re.compile(r"\w\w+")
_YEAR = re.compile(r"\(((?:1[5-9]|20)\d\d)\)")


class _Splitter(NamedTuple):
    split: Callable[[Any], Iterable[str]]
    most: int
    weight: float


def _words(text: str) -> list[str]:
    return _WORD.findall(_YEAR.sub("", text.casefold()))[:READ_WORDS]


def _pairs(tags: tuple[str, ...]) -> Iterable[str]:
    return map("\n".join, combinations(sorted(tags[:PAIRED_TAGS]), 2))


_SPLITTERS = {
    "tags": _Splitter(tuple, MOST_TERMS, 1.0),
    "pairs": _Splitter(_pairs, MOST_PAIRS, 0.5),
    "category": _Splitter(lambda name: [name] if name else [], MOST_TERMS, 1.0),
    "words": _Splitter(_words, MOST_TERMS, 0.5),
}


@dataclass(frozen=True, eq=False)
class Terms:
    """A feature for each tag, pair of tags, category or word that two items share."""

    kind: str
    terms: list[str]
    usual_count: float

    @classmethod
    def learn(cls, kind: str, values: Array) -> "Terms":
        split, most, _ = _SPLITTERS[kind]
        counts = Counter(term for value in values for term in set(split(value)))
        shared = sorted((-count, term) for term, count in counts.items() if count > 1)[:most]
        usual = -sum(count for count, _ in shared) / len(values)
        return cls(kind, [term for _, term in shared], max(usual, 1.0))

    @property
    def width(self) -> int:
        return len(self.terms)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    def encode(self, values: Array) -> sparse.csr_array:
        (split, _, weight), places = _SPLITTERS[self.kind], self._places
        rows = [sorted({places[t] for t in split(value) if t in places}) for value in values]
        counts = np.array([*map(len, rows)], np.int64)
        # An item gains nothing by being stuffed with terms.
        sizes = weight / np.sqrt(np.maximum(counts, self.usual_count))
        indices = np.fromiter((place for row in rows for place in row), np.int32)
        entries = sizes.repeat(counts), indices, indptr_of(counts)
        return sparse.csr_array(entries, shape=(len(rows), self.width))

    def arrays(self) -> dict[str, Array]:
        return {"terms": as_json(self.terms), "usual_count": np.array([self.usual_count])}


@dataclass(frozen=True, eq=False)
class Spline:
    """A number, shared between the two `knots` around it, so that its effect may bend.

    The knots are quantiles, which makes the unit and outliers harmless. The kind `year` is a year
    in brackets within a text.
    """

    kind: str
    knots: Doubles

    @classmethod
    def learn(cls, kind: str, values: Array) -> "Spline":
        numbers = _numbers(kind, values)
        known = numbers[np.isfinite(numbers)]
        if len(known) < 2 or known.min() == known.max():
            return cls(kind, np.empty(0))
        return cls(kind, np.unique(np.quantile(known, np.linspace(0, 1, KNOTS), method="nearest")))

    @property
    def width(self) -> int:
        return len(self.knots)

    def encode(self, values: Array) -> sparse.csr_array:
        places = np.interp(_numbers(self.kind, values), self.knots, np.arange(self.width))
        return sparse.csr_array(np.fmax(1 - np.abs(places[:, None] - np.arange(self.width)), 0))

    def arrays(self) -> dict[str, Array]:
        return {"knots": self.knots}


def _numbers(kind: str, values: Array) -> Doubles:
    if kind != "year":
        return values
    return np.array([(_YEAR.findall(text) or ["nan"])[-1] for text in values], np.float64)


@dataclass(frozen=True, eq=False)
class Projection:
    """A ready-made vector, on the principal axes of them all."""

    kind: str
    centre: Floats
    axes: Floats

    @classmethod
    def learn(cls, kind: str, values: Array) -> "Projection":
        known = values[~np.isnan(values).any(axis=1)].astype(np.float64)
        centre = known.sum(axis=0) / max(len(known), 1)
        spread = np.sqrt(np.sum((known - centre) ** 2) / max(len(known), 1))
        if not spread:
            return cls(kind, centre.astype(np.float32), np.empty((len(centre), 0), np.float32))
        axes = principal_axes((known - centre) / spread)[1][:, :MOST_AXES] / spread
        return cls(kind, centre.astype(np.float32), axes.astype(np.float32))

    @property
    def width(self) -> int:
        return int(self.axes.shape[1])

    def encode(self, values: Array) -> sparse.csr_array:
        # A matrix product's last bits would depend on the other items and on the threads.
        points = np.einsum("ij,jk->ik", values - self.centre, self.axes)
        return sparse.csr_array(np.nan_to_num(points, posinf=0, neginf=0))

    def arrays(self) -> dict[str, Array]:
        return {"centre": self.centre, "axes": self.axes}


Encoder = Terms | Spline | Projection


def encoders_for(column: Column) -> Iterator[Encoder]:
    """The ways to read a column that tell some of its items apart."""
    kind, values = column
    encoders: list[Encoder]
    match kind:
        case "tags":
            encoders = [Terms.learn("tags", values), Terms.learn("pairs", values)]
        case "words":
            encoders = [Terms.learn("words", values), Spline.learn("year", values)]
        case "category" if len(set(values)) > len(values) / 2:
            # Names, which few items share whole.
            encoders = [Terms.learn(kind, values), *encoders_for(Column("words", values))]
        case "category":
            encoders = [Terms.learn(kind, values)]
        case "vector":
            encoders = [Projection.learn(kind, values)]
        case _:
            encoders = [Spline.learn(kind, values)]
    return (encoder for encoder in encoders if encoder.width)


def load_encoder(stored: StoredArrays, kind: str, column: Column) -> Encoder:
    texts = "words", "category"
    if column.kind not in {"pairs": ["tags"], "year": texts, "words": texts}.get(kind, [kind]):
        raise ModelFileError("its features do not match its catalogue")
    if kind in _SPLITTERS:
        usual = stored.take("usual_count", np.float64, 1).item()
        return Terms(kind, stored.take_texts("terms"), max(usual, 1.0))
    if kind == "vector":
        centre = stored.take("centre", np.float32, column.values.shape[1])
        return Projection(kind, centre, stored.take("axes", np.float32, len(centre), None))
    return Spline(kind, stored.take("knots", np.float64, None))
