"""The fitted parts that lists are made from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lreap.arrays import Array, Doubles, Floats, Indices, Mask
from lreap.data.dataset import Dataset, to_matrix
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.models.content.features import ItemFeatures
from lreap.ranking.affinity import Affinity
from lreap.ranking.calibration import Calibration
from lreap.ranking.horizons.model import NEXT_NOW, Horizons
from lreap.ranking.interest.model import Interest
from lreap.ranking.item_similarity import SharedRaters, similarity_vectors
from lreap.ranking.query import EVER, NEXT, SOON, Scores
from lreap.ranking.taste import Taste, TrainingSet
from lreap.ranking.timeless import STARS, Timeless
from lreap.storage import StoredArrays, nested
from lreap.training.algorithm import Algorithm

# How much someone would like an item says little of whether it is the very next that they take.
MOST_NEXT_LOVE = 0.02


@dataclass(frozen=True, eq=False)
class Ranker:
    """`matrix` holds every interaction. At least one of `taste` and `interest` is there.

    `horizons` need interest and times. With `dislikes`, a low rating pushes similar items away.
    `raters_share` is how much of `similarity_to` comes from shared raters. If `scanned` is not 0,
    lists may draw their candidates with an interest model that scans only so many items.
    """

    matrix: RatingMatrix
    taste: Taste | None
    interest: Interest | None
    horizons: Horizons | None = None
    dislikes: Doubles | None = None
    features: ItemFeatures | None = None
    raters_share: float = 0.0
    scanned: int = 0
    affinity: Affinity | None = None

    @cached_property
    def default_love(self) -> float:
        if self.taste and self.taste.calibration and self.interest:
            return self.taste.calibration.love
        return 0.0 if self.interest else 1.0

    def default_love_at(self, horizon: str) -> float:
        if horizon == NEXT and self.horizons and NEXT_NOW in self.horizons.weights:
            return min(self.default_love, MOST_NEXT_LOVE)
        return self.default_love

    @property
    def default_horizon(self) -> str:
        return SOON if self.horizons else EVER

    def interests(self, histories: RatingMatrix, horizon: str, pruned: bool = False) -> Scores:
        """How likely people with these histories are to take each item, within the horizon."""
        timeless = self._pruned if pruned else self.timeless
        if self.horizons and horizon != EVER:
            return self.horizons.of(histories, horizon, timeless)
        return timeless.of(timeless.felt(histories))

    def with_events(self, items: Indices, times: Doubles, strengths: Floats) -> "Ranker":
        """A ranker whose trend has moved on by some events, of strengths on 1..5. No refit."""
        if not (self.horizons and len(items)):
            return self
        trend = self.horizons.trend.with_events(items, times, strengths)
        moved = replace(self, horizons=replace(self.horizons, trend=trend))
        # Nothing that is cached here depends on the trend.
        vars(moved).update(vars(self) | vars(moved))
        return moved

    @cached_property
    def timeless(self) -> Timeless:
        assert self.interest
        return Timeless(self.interest, self.matrix, self.dislikes)

    @cached_property
    def _pruned(self) -> Timeless:
        whole = self.timeless
        return whole.with_interest(whole.interest.pruned(self.scanned))

    @cached_property
    def every_item(self) -> Mask:
        return np.ones(self.matrix.n_columns, np.bool_)

    @cached_property
    def is_new(self) -> Mask:
        """The items that nobody has rated."""
        return self.matrix.column_counts < 1

    @cached_property
    def item_similarity(self) -> Floats:
        """A row for each item, whose products say how alike two items are."""
        return similarity_vectors(self.matrix, self.taste)

    @cached_property
    def shared_raters(self) -> SharedRaters:
        return SharedRaters.of(self.matrix)

    def similarity_to(self, item: int) -> Doubles:
        """How alike each item and this one are, from -1 to 1."""
        vectors = self.item_similarity
        scores: Doubles = (vectors @ vectors[item]).astype(np.float64)
        if self.raters_share:
            scores += self.raters_share * (self.shared_raters.cosines(item, len(scores)) - scores)
        return scores

    def widened(self, n_items: int, features: ItemFeatures | None) -> "Ranker":
        """With more items, which nobody has rated, and the same features with changed rows."""
        wider = replace(
            self,
            matrix=self.matrix.widened(n_items),
            taste=self.taste and self.taste.widened(n_items, features),
            interest=self.interest and self.interest.widened(n_items, features),
            horizons=self.horizons and self.horizons.resized(n_items),
            features=features,
            affinity=self.affinity and self.affinity.widened(n_items),
        )
        if (vectors := vars(self).get("item_similarity")) is not None:
            vars(wider)["item_similarity"] = np.pad(vectors, [(0, n_items - len(vectors)), (0, 0)])
        if "shared_raters" in vars(self):
            vars(wider)["shared_raters"] = self.shared_raters
        return wider

    def arrays(self) -> dict[str, Array]:
        taste = self.taste
        parts = {
            "scorer": taste and taste.scorer,
            "calibration": taste and taste.calibration,
            "taste": taste,
            "interest": self.interest,
            "horizons": self.horizons,
            "features": self.features,
            "affinity": self.affinity,
        }
        arrays: dict[str, Array] = {} if self.dislikes is None else {"dislikes": self.dislikes}
        arrays["raters_share"] = np.array([self.raters_share])
        if self.scanned:
            arrays["scanned"] = np.array([self.scanned], np.uint32)
        for name, part in parts.items():
            arrays |= nested(name, part.arrays() if part else {})
        return arrays

    @classmethod
    def load(cls, stored: StoredArrays, algorithm: Algorithm, data: Dataset) -> "Ranker":
        matrix, taste, interest, features = to_matrix(data), None, None, None
        training = TrainingSet.load(stored.under("taste"), algorithm, matrix)
        if data.catalogue and "features/columns" in stored:
            features = ItemFeatures.load(stored.under("features"), data.catalogue, matrix.n_columns)
        if "interest/items" in stored or not len(training.matrix):
            interest = Interest.load(stored.under("interest"), matrix.n_columns, features)
        if len(training.matrix):
            if None in algorithm.settings().values():
                raise ModelFileError("a setting has no value")
            calibrated = "calibration/values" in stored or interest
            taste = Taste(
                training,
                algorithm.load_scorer(stored.under("scorer"), training.matrix),
                Calibration.load(stored.under("calibration")) if calibrated else None,
            ).with_stored_content(stored.under("taste"), features)
        timed = interest and "horizons/forecast" in stored
        horizons = Horizons.load(stored.under("horizons"), matrix.n_columns) if timed else None
        dislikes = stored.take("dislikes", np.float64, len(STARS)) if "dislikes" in stored else None
        share = stored.take("raters_share", np.float64, 1).item() if "raters_share" in stored else 0
        scanned = stored.take("scanned", np.uint32, 1).item() if "scanned" in stored else 0
        share, affinity = min(max(share, 0), 1), None
        if "affinity/items" in stored:
            affinity = Affinity.load(stored.under("affinity"), matrix.n_columns)
        return cls(matrix, taste, interest, horizons, dislikes, features, share, scanned, affinity)
