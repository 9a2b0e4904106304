"""The people whom a request is about, whether training saw them or not."""

from dataclasses import dataclass

import numpy as np

from lreap.arrays import Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.training.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Audience:
    """Users by their `positions` in `scorer`, with a row of `histories` each.

    Everything else that a list needs is worked out from the histories. That is why a training
    user's own ratings, folded in, give that user's list.
    """

    scorer: Scorer
    positions: Indices
    histories: RatingMatrix

    @classmethod
    def folded_in(cls, scorer: Scorer, histories: RatingMatrix) -> "Audience":
        """New users, who have these histories."""
        positions = np.arange(histories.n_rows, dtype=np.int32)
        return cls(scorer.fold_in(histories), positions, histories)

    def __len__(self) -> int:
        return len(self.positions)

    def part(self, rows: Indices) -> "Audience":
        """Some of these users."""
        return Audience(self.scorer, self.positions[rows], self.histories.take_rows(rows))

    def taste(self, rows: Indices, items: Indices) -> Floats:
        """The model's score for each pair of a row of this audience and an item."""
        return self.scorer.score_pairs(self.positions[rows], items)
