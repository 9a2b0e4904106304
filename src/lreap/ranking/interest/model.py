"""The interest model: a weighted sum of ALS, links, popularity, features and further signals."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.kernels.interest import add_parts, interest_of_pairs
from lreap.models.content.features import ItemFeatures
from lreap.models.content.ridge import FeatureScores
from lreap.models.implicit.als import ItemFactors
from lreap.models.implicit.base import popularity
from lreap.models.implicit.ease import ItemWeights
from lreap.models.implicit.sparse_ridge import Neighbours, triple
from lreap.ranking.interest.content import ContentInterest
from lreap.ranking.interest.links import Linking, Links
from lreap.ranking.interest.signals import Signal, load_signals
from lreap.storage import StoredArrays, nested


class Mix(NamedTuple):
    """What validation chose: ALS's penalty as a multiple of the noise, and each part's weight."""

    shrinkage: float
    als: float = 0.0
    links: float = 0.0
    popularity: float = 0.0
    linking: Linking = Linking()


@dataclass(frozen=True, eq=False)
class Interest:
    """gains · ALS + baseline + links + content + signals. Someone's top items score about 1.

    With `longest`, whole rows of scores have ALS's part for only some items: it holds those, and
    their vectors times their gains, as columns. Pairs are always exact.
    """

    mix: Mix
    als: ItemFactors
    links: Links
    gains: Floats
    baseline: Floats
    signals: tuple[Signal, ...] = ()
    content: ContentInterest | None = None
    longest: tuple[Indices, Floats] | None = None

    def pruned(self, count: int) -> "Interest":
        """A model that scans only so many items, those with the longest vectors."""
        lengths = np.linalg.norm(self.als.items, axis=1) * self.gains
        items = np.sort(np.argsort(-lengths, kind="stable")[:count]).astype(np.int32)
        columns = np.ascontiguousarray(self.als.items[items].T * self.gains[items])
        return replace(self, longest=(items, columns))

    @classmethod
    def mixed(cls, mix: Mix, als: ItemFactors, links: Links, matrix: RatingMatrix) -> "Interest":
        gains = np.full(matrix.n_columns, mix.als, np.float32)
        baseline = np.float32(mix.popularity) * popularity(matrix)
        return cls(mix, als, links.scaled(mix.links), gains, baseline)

    def of(self, histories: RatingMatrix) -> "UserInterests":
        """The interests of users with these histories. With no history, it is popularity."""
        vectors, linked = self.als.users(histories), self.links.ease.follow(histories)
        featured = None
        if self.content:
            featured = self.content.of(histories, self.links, self.baseline.max())
        return UserInterests(self, histories, vectors, linked, featured)

    def widened(self, n_items: int, features: ItemFeatures | None) -> "Interest":
        """With more items, which nobody has rated."""
        more = (0, n_items - len(self.gains))
        return replace(
            self,
            als=self.als.widened(n_items),
            links=self.links.widened(n_items),
            gains=np.pad(self.gains, more),
            baseline=np.pad(self.baseline, more),
            content=self.content.widened(features) if self.content and features else None,
        )

    def arrays(self) -> dict[str, Array]:
        *weights, linking = self.mix
        arrays = {"mix": np.array(weights, float), "linking": np.array(linking, float)}
        arrays |= {"gains": self.gains, "baseline": self.baseline}
        for signal in self.signals:
            arrays |= signal.arrays()
        arrays |= nested("neighbours", self.links.neighbours.arrays())
        arrays |= nested("content", self.content.arrays() if self.content else {})
        return arrays | self.als.arrays() | self.links.ease.arrays()

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int, features: ItemFeatures | None) -> "Interest":
        linking = Linking(*stored.take("linking", np.float64, len(Linking._fields)).tolist())
        shrinkage, als, links, popular = stored.take("mix", np.float64, 4).tolist()
        mix = Mix(shrinkage, als, links, popular, linking)
        if min(shrinkage, links) <= 0 or min(linking) < 0:
            raise ModelFileError("its interest model has a penalty or a weight below zero")
        neighbours = Neighbours.load(stored.under("neighbours"), n_items)
        return cls(
            mix,
            ItemFactors.load(stored, n_items),
            Links(ItemWeights.load(stored, n_items), neighbours),
            stored.take("gains", np.float32, n_items),
            stored.take("baseline", np.float32, n_items),
            load_signals(stored, n_items),
            ContentInterest.load(stored.under("content"), features) if features else None,
        )


class UserInterests(NamedTuple):
    """Some users' side of an interest model: ALS `vectors`, and scores from EASE and features."""

    model: Interest
    histories: RatingMatrix
    vectors: Floats
    linked: Floats
    featured: FeatureScores | None

    def of_rows(self, rows: Indices) -> Floats:
        """Interest in every item, shaped (rows, items). Its last bits depend on the batch."""
        model, vectors = self.model, self.vectors.take(rows, axis=0)
        if model.longest:
            items, columns = model.longest
            products = vectors @ columns
            scores = np.empty((len(rows), len(model.gains)), np.float32)
        else:
            items, scores = rows[:0], (products := vectors @ model.als.items.T)
        head = model.links.ease.head, self.linked
        tail = triple(self.histories), triple(model.links.neighbours.weights)
        add_parts(products, items, model.gains, model.baseline, *head, rows, *tail, scores)
        if self.featured:
            self.featured.add_to(scores, rows)
        for signal in model.signals:
            signal.add_scores(self.histories.take_rows(rows), scores)
        return scores

    def of_pairs(self, rows: Indices, items: Indices) -> Floats:
        model = self.model
        by_item = model.als.items, model.gains, model.baseline, model.links.ease.slots
        scores = interest_of_pairs(rows, items, self.vectors, *by_item, self.linked)
        # Following a history's links takes as long for one item as for all, and few lists need it.
        if len(tail := model.links.in_tail.take(items).nonzero()[0]):
            neighbours = model.links.neighbours
            scores[tail] += neighbours.pair_scores(self.histories, rows[tail], items[tail])
        if self.featured:
            scores += self.featured.of_pairs(rows, items)
        for signal in model.signals:
            scores += signal.pair_scores(self.histories, rows, items)
        return scores
