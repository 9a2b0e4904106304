"""The interest model: a weighted sum of factors, links and popularity."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.kernels.interest import add_parts, interest_of_pairs
from lreap.kernels.simd import LANES, aligned
from lreap.models.implicit.als import Factors
from lreap.models.implicit.ease import Links
from lreap.storage import StoredArrays


class Recipe(NamedTuple):
    """What validation chose: the factors' penalty, and the weight of each part.

    Items outside the links' head have only factors to speak for them, so these weigh more there.
    """

    shrinkage: float
    head_factors: float = 0.0
    tail_factors: float = 0.0
    links: float = 0.0
    popularity: float = 0.0


@dataclass(frozen=True, eq=False)
class Interest:
    """interest = gains · <user, item> + baseline + links. Someone's top items score about 1."""

    recipe: Recipe
    factors: Factors
    links: Links
    gains: Floats
    baseline: Floats

    @classmethod
    def blend(
        cls, recipe: Recipe, factors: Factors, links: Links, matrix: RatingMatrix
    ) -> "Interest":
        """Weigh the parts by the recipe. The links come already weighted."""
        gains = np.where(links.slots == UNKNOWN, recipe.tail_factors, recipe.head_factors)
        popularity = np.bincount(matrix.indices, matrix.values, matrix.n_columns) / matrix.n_rows
        baseline = recipe.popularity * popularity
        return cls(recipe, factors, links, gains.astype(np.float32), baseline.astype(np.float32))

    def of(self, histories: RatingMatrix) -> "UserInterests":
        """The interests of users with these histories. With no history, it is popularity."""
        return UserInterests(self, self.factors.users(histories), self.links.follow(histories))

    def arrays(self) -> dict[str, Array]:
        return {
            "recipe": np.array(self.recipe),
            "items": self.factors.items,
            "spectrum": self.factors.spectrum,
            "confidence": np.array([self.factors.confidence]),
            "head": self.links.head,
            "link_units": self.links.units,
            "links": self.links.table,
            "gains": self.gains,
            "baseline": self.baseline,
        }

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "Interest":
        recipe = Recipe(*stored.take("recipe", np.float64, len(Recipe._fields)).tolist())
        items = stored.take("items", np.float32, n_items, None)
        spectrum = stored.take("spectrum", np.float32, items.shape[1])
        (confidence,) = stored.take("confidence", np.float64, 1).tolist()
        if not len(spectrum) or len(spectrum) % LANES:
            raise ModelFileError("its interest factors have the wrong width")
        if min(spectrum.min(), confidence, recipe.shrinkage) <= 0:
            raise ModelFileError("its interest factors have a weight that is not positive")
        head = stored.take("head", np.int32, None)
        if ((head < 0) | (head >= n_items)).any():
            raise ModelFileError("its links do not match its items")
        units = stored.take("link_units", np.float32, len(head))
        table = stored.take("links", np.int8, len(head), len(head))
        return cls(
            recipe,
            Factors(aligned(items), spectrum, confidence),
            Links(head, units, table, n_items),
            stored.take("gains", np.float32, n_items),
            stored.take("baseline", np.float32, n_items),
        )


class UserInterests(NamedTuple):
    """Some users' side of an interest model."""

    model: Interest
    vectors: Floats
    linked: Floats

    def of_rows(self, rows: Indices | slice = slice(None)) -> Floats:
        """Interest in every item, shaped (rows, items). Its last bits depend on the batch."""
        model = self.model
        scores: Floats = self.vectors[rows] @ model.factors.items.T
        add_parts(scores, model.gains, model.baseline, model.links.head, self.linked[rows])
        return scores

    def of_pairs(self, rows: Indices, items: Indices) -> Floats:
        model = self.model
        by_item = model.factors.items, model.gains, model.baseline, model.links.slots
        return interest_of_pairs(rows, items, self.vectors, *by_item, self.linked)
