"""The interest model: a weighted sum of ALS, EASE, popularity and any further signals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.kernels.interest import add_parts, interest_of_pairs
from lreap.models.implicit.als import ItemFactors
from lreap.models.implicit.base import popularity
from lreap.models.implicit.ease import ItemWeights
from lreap.ranking.interest.signals import Signal, load_signals
from lreap.storage import StoredArrays


class Mix(NamedTuple):
    """What validation chose: ALS's penalty as a multiple of the noise, and each part's weight.

    Items outside EASE's head have only ALS to speak for them, so it weighs more there.
    """

    shrinkage: float
    head_als: float = 0.0
    tail_als: float = 0.0
    ease: float = 0.0
    popularity: float = 0.0


@dataclass(frozen=True, eq=False)
class Interest:
    """gains · ALS + baseline + EASE + signals. Someone's top items score about 1."""

    mix: Mix
    als: ItemFactors
    ease: ItemWeights
    gains: Floats
    baseline: Floats
    signals: tuple[Signal, ...] = ()

    @classmethod
    def mixed(
        cls, mix: Mix, als: ItemFactors, ease: ItemWeights, matrix: RatingMatrix
    ) -> "Interest":
        gains = np.where(ease.slots == UNKNOWN, mix.tail_als, mix.head_als).astype(np.float32)
        baseline = np.float32(mix.popularity) * popularity(matrix)
        return cls(mix, als, ease.scaled(mix.ease), gains, baseline)

    def of(self, histories: RatingMatrix) -> "UserInterests":
        """The interests of users with these histories. With no history, it is popularity."""
        vectors, linked = self.als.users(histories), self.ease.follow(histories)
        return UserInterests(self, histories, vectors, linked)

    def arrays(self) -> dict[str, Array]:
        arrays = {"mix": np.array(self.mix), "gains": self.gains, "baseline": self.baseline}
        for signal in self.signals:
            arrays |= signal.arrays()
        return arrays | self.als.arrays() | self.ease.arrays()

    @classmethod
    def load(cls, stored: StoredArrays, n_items: int) -> "Interest":
        mix = Mix(*stored.take("mix", np.float64, len(Mix._fields)).tolist())
        if mix.shrinkage <= 0:
            raise ModelFileError("its interest model has a penalty that is not positive")
        return cls(
            mix,
            ItemFactors.load(stored, n_items),
            ItemWeights.load(stored, n_items),
            stored.take("gains", np.float32, n_items),
            stored.take("baseline", np.float32, n_items),
            load_signals(stored, n_items),
        )


class UserInterests(NamedTuple):
    """Some users' side of an interest model: their ALS `vectors`, and their scores from EASE."""

    model: Interest
    histories: RatingMatrix
    vectors: Floats
    linked: Floats

    def of_rows(self, rows: Indices) -> Floats:
        """Interest in every item, shaped (rows, items). Its last bits depend on the batch."""
        model = self.model
        scores: Floats = self.vectors[rows] @ model.als.items.T
        linked = self.linked if len(rows) == len(self.linked) else self.linked[rows]
        add_parts(scores, model.gains, model.baseline, model.ease.head, linked)
        for signal in model.signals:
            scores += signal.weight * signal.model.scores(self.histories.take_rows(rows))
        return scores

    def of_pairs(self, rows: Indices, items: Indices) -> Floats:
        model = self.model
        by_item = model.als.items, model.gains, model.baseline, model.ease.slots
        scores = interest_of_pairs(rows, items, self.vectors, *by_item, self.linked)
        for signal in model.signals:
            own = signal.model.pair_scores(self.histories, rows, items)
            scores += signal.weight * own * (items != UNKNOWN)
        return scores
