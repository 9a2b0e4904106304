"""The features of a model's items, and how they are made from its catalogue."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from lreap.arrays import UNKNOWN, Array, Indices
from lreap.data.catalogue import Catalogue
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.data.vocabulary import Vocabulary
from lreap.models.content.encoders import Encoder, Terms, encoders_for, load_encoder
from lreap.models.implicit.sparse_ridge import load_sparse, sparse_arrays
from lreap.storage import StoredArrays, as_json, nested

# Each person in a batch has a weight for each feature. Columns past this many are left out.
MOST_FEATURES = 32_768


@dataclass(frozen=True, eq=False)
class ItemFeatures:
    """`matrix` has a row for each item: a constant 1, then each encoder's features in turn.

    `encoders` are by the name of their column. An item that the catalogue lacks has only the 1.
    """

    encoders: list[tuple[str, Encoder]]
    matrix: RatingMatrix

    @classmethod
    def learn(cls, catalogue: Catalogue | None, items: Vocabulary) -> "ItemFeatures | None":
        """None, if nothing in the catalogue tells its items apart."""
        if catalogue is None:
            return None
        found = [
            (name, encoder)
            for name, column in catalogue.columns.items()
            for encoder in encoders_for(column)
        ]
        found.sort(key=lambda named: named[1].width)
        widths = np.cumsum([encoder.width for _, encoder in found])
        encoders = found[: np.searchsorted(widths, MOST_FEATURES)]
        if not encoders:
            return None
        return cls(encoders, _encoded(encoders, catalogue, catalogue.items.positions(items)))

    @property
    def width(self) -> int:
        return self.matrix.n_columns

    @cached_property
    def owners(self) -> Array:
        """The encoder of each feature, and `UNKNOWN` for the constant."""
        widths = [1, *(encoder.width for _, encoder in self.encoders)]
        return np.arange(UNKNOWN, len(self.encoders)).repeat(widths)

    @property
    def names(self) -> list[str]:
        """A name for each encoder that stays the same when the catalogue's rows change."""
        return [f"{encoder.kind} of {name}" for name, encoder in self.encoders]

    def changed(self, catalogue: Catalogue, items: Vocabulary, fresh: Indices) -> "ItemFeatures":
        """With the items at `fresh` encoded anew. They include all that `items` has gained."""
        rows = _encoded(self.encoders, catalogue, catalogue.items.positions(items.names[fresh]))
        both = RatingMatrix.from_scipy(sparse.vstack([self.matrix.csr(), rows.csr()], format="csr"))
        places = np.arange(len(items))
        places[fresh] = self.matrix.n_rows + np.arange(len(fresh))
        return replace(self, matrix=both.take_rows(places))

    def naming_only(self, kept: Indices) -> "ItemFeatures":
        """With no item, and no term but those of the `kept` features, which keep their places."""
        encoders = []
        for at, (name, encoder) in enumerate(self.encoders):
            if isinstance(encoder, Terms):
                named = np.isin(np.flatnonzero(self.owners == at), kept)
                terms = np.where(named, np.array(encoder.terms, object), "")
                encoder = replace(encoder, terms=terms.tolist())
            encoders.append((name, encoder))
        return ItemFeatures(encoders, self.matrix.slice_rows(0, 0))

    def arrays(self) -> dict[str, Array]:
        arrays = sparse_arrays(self.matrix)
        arrays["columns"] = as_json([name for name, _ in self.encoders])
        arrays["kinds"] = as_json([encoder.kind for _, encoder in self.encoders])
        for at, (_, encoder) in enumerate(self.encoders):
            arrays |= nested(str(at), encoder.arrays())
        return arrays

    @classmethod
    def load(cls, stored: StoredArrays, catalogue: Catalogue, n_items: int) -> "ItemFeatures":
        names = stored.take_texts("columns")
        kinds = stored.take_texts("kinds", len(names))
        encoders = [
            (name, load_encoder(stored.under(str(at)), kinds[at], catalogue.columns[name]))
            for at, name in enumerate(names)
        ]
        width = 1 + sum(encoder.width for _, encoder in encoders)
        return cls(encoders, load_sparse(stored, n_items, width))


def _encoded(
    encoders: list[tuple[str, Encoder]], catalogue: Catalogue, rows: Indices
) -> RatingMatrix:
    """The features of some rows of the catalogue, which may be `UNKNOWN`."""
    known = rows != UNKNOWN
    blocks = [
        encoder.encode(catalogue.columns[name].values[rows[known]]) for name, encoder in encoders
    ]
    described = sparse.hstack(blocks, format="csr")
    counts = np.zeros(len(rows), np.int64)
    counts[known] = np.diff(described.indptr)
    entries = described.data, described.indices, indptr_of(counts)
    ones = sparse.csr_array(np.ones((len(rows), 1), np.float32))
    spread = sparse.csr_array(entries, shape=(len(rows), described.shape[1]))
    return RatingMatrix.from_scipy(sparse.hstack([ones, spread], format="csr"))
