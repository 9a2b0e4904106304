"""Users' attributes, as a model keeps them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lreap.arrays import Array
from lreap.data.catalogue import Catalogue
from lreap.data.matrix import RatingMatrix
from lreap.data.stored import catalogue_arrays, load_catalogue
from lreap.data.vocabulary import Vocabulary
from lreap.errors import ModelFileError
from lreap.models.content.features import ItemFeatures
from lreap.ranking.model import Model, stored_features
from lreap.storage import StoredArrays, nested


@dataclass(frozen=True, eq=False)
class UserTable:
    """A catalogue whose ids are users. It has `features`, a row for each, if lists use them."""

    table: Catalogue
    features: ItemFeatures | None = None

    def encoded(self, others: Catalogue) -> RatingMatrix:
        """The features of people who are not in the table. They may lack some of its columns."""
        assert self.features
        columns = {
            name: others.columns.get(name) or column._replace(values=column.gaps(len(others.items)))
            for name, column in self.table.columns.items()
        }
        empty = replace(self.features, matrix=self.features.matrix.slice_rows(0, 0))
        rows = np.arange(len(others.items), dtype=np.int32)
        return empty.changed(Catalogue(others.items, columns), others.items, rows).matrix

    @cached_property
    def spellings(self) -> dict[str, dict[str, str]]:
        """The values of each column of categories, by their lower case."""
        return {
            name: {value.casefold(): value for value in sorted(set(column.values))}
            for name, column in self.table.columns.items()
            if column.kind == "category" and len(column.values)
        }

    def emptied(self, model: Model) -> "UserTable":
        """Just enough to encode a new user. The words that lists do not use may be names."""
        columns = {
            name: each._replace(values=each.values[:0]) for name, each in self.table.columns.items()
        }
        features = None
        if self.features and model.lifts:
            features = self.features.naming_only(model.lifts.chosen)
        return UserTable(Catalogue(Vocabulary([]), columns), features)

    def arrays(self) -> dict[str, Array]:
        features = self.features.arrays() if self.features else {}
        return catalogue_arrays(self.table) | nested("features", features)

    @classmethod
    def load(cls, stored: StoredArrays, model: Model) -> "UserTable":
        table = load_catalogue(stored)
        features = stored_features(stored, table, len(table.items))
        if model.lifts and not (features and model.lifts.chosen[-1] < features.width):
            raise ModelFileError("its lifts do not match its users' attributes")
        return cls(table, features)
