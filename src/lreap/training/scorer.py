"""A scorer: what training leaves behind."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from lreap.arrays import Array, Floats, Indices
from lreap.data.matrix import RatingMatrix


class Scorer(ABC):
    """Immutable arrays that say how much each user would like each item. Safe between threads.

    A position may be `UNKNOWN`, which stands for a user or an item with no ratings.
    """

    # Whether it learns nothing of a user, and so must be handed their history through `fold_in`.
    reads_histories: ClassVar[bool] = False

    @abstractmethod
    def score_pairs(self, users: Indices, items: Indices) -> Floats:
        """The score of each (user, item) pair."""

    @abstractmethod
    def score_users(self, users: Indices) -> Floats:
        """A new array of each user's score for every item, shaped (users, items)."""

    @abstractmethod
    def fold_in(self, histories: RatingMatrix) -> "Scorer":
        """A scorer of the same items, whose users are the rows of `histories`. No training."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """What the model file must hold, besides the settings and `user_arrays`."""

    def user_arrays(self) -> dict[str, Array]:
        """The part that says anything of single users."""
        return {}

    def item_vectors(self) -> Floats | None:
        """A row for each item, whose cosines say how alike items are, if the model has such."""
        return None


def no_histories(n_items: int) -> RatingMatrix:
    """The histories of a scorer that waits to be handed some. Its one user has none."""
    nothing = np.zeros(0, np.int32), np.zeros(0, np.float32)
    return RatingMatrix(np.zeros(2, np.int64), *nothing, n_items)
