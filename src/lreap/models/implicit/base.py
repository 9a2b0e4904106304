"""What the implicit models share: a user's scores follow from their history, and nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.storage import StoredArrays
from lreap.training.algorithm import Algorithm
from lreap.training.scorer import Scorer, no_histories
from lreap.training.trainer import Run, Trainer

# The most scores to hold at once.
_BLOCK_CELLS = 2**22


class ItemModel(ABC):
    """What was learnt about the items. Immutable."""

    @abstractmethod
    def scores(self, histories: RatingMatrix) -> Floats:
        """A new array of each history's score for every item, shaped (histories, items)."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """What the model file must hold."""

    def default_scores(self, matrix: RatingMatrix) -> Floats:
        """The scores of someone with no history, given the training matrix."""
        return popularity(matrix)

    def pair_scores(self, histories: RatingMatrix, rows: Indices, items: Indices) -> Floats:
        """The score of each pair. Override it if a row of `scores` depends on its batch."""
        scores: Floats = self.scores(histories)[rows, items]
        return scores


@dataclass(frozen=True, kw_only=True)
class ImplicitAlgorithm(Algorithm):
    """A model that is learnt in one go."""

    implicit = True

    @abstractmethod
    def learn(self, matrix: RatingMatrix, run: Run) -> ItemModel:
        """Called on a resolved algorithm."""

    @abstractmethod
    def restore(self, stored: StoredArrays, n_items: int) -> ItemModel:
        """Rebuild what `ItemModel.arrays` gave."""

    def memory(self, matrix: RatingMatrix) -> int:
        return 48 * len(matrix)

    def trainer(self, matrix: RatingMatrix, run: Run) -> Trainer:
        return _OneStep(partial(self.learn, matrix, run), matrix)

    def load_scorer(
        self, stored: StoredArrays, by_user: StoredArrays, shape: tuple[int, int]
    ) -> Scorer:
        default = stored.take("default", np.float32, shape[1])
        return HistoryScorer(self.restore(stored, shape[1]), default, no_histories(shape[1]))


def popularity(matrix: RatingMatrix) -> Floats:
    """Each item's stars, as a mean over all users."""
    totals = np.bincount(matrix.indices, matrix.values, matrix.n_columns)
    return (totals / matrix.n_rows).astype(np.float32)


@dataclass(frozen=True, eq=False)
class HistoryScorer(Scorer):
    """The users are the rows of `histories`. One with no history gets the `default` scores."""

    reads_histories = True

    model: ItemModel
    default: Floats
    histories: RatingMatrix

    def score_users(self, users: Indices) -> Floats:
        histories = self.histories.take_rows(users)
        scores = self.model.scores(histories)
        scores[histories.row_counts == 0] = self.default
        return scores

    def score_pairs(self, users: Indices, items: Indices) -> Floats:
        scores = np.zeros(len(users), np.float32)
        pairs = np.flatnonzero(items != UNKNOWN)
        pairs = pairs[np.argsort(users[pairs], kind="stable")]
        distinct, rows = np.unique(users[pairs], return_inverse=True)
        size = max(_BLOCK_CELLS // self.histories.n_columns, 1)
        for first in range(0, len(distinct), size):
            block = slice(*np.searchsorted(rows, [first, first + size]))
            histories = self.histories.take_rows(distinct[first : first + size])
            local, wanted = (rows[block] - first).astype(np.int32), items[pairs[block]]
            own = self.model.pair_scores(histories, local, wanted)
            scores[pairs[block]] = np.where(histories.row_counts[local], own, self.default[wanted])
        return scores

    def fold_in(self, histories: RatingMatrix) -> Scorer:
        return replace(self, histories=histories)

    def arrays(self) -> dict[str, Array]:
        return self.model.arrays() | {"default": self.default}


@dataclass
class _OneStep(Trainer):
    """Has nothing for a checkpoint to keep, so the work is done when the scorer is asked for."""

    learn: Callable[[], ItemModel]
    matrix: RatingMatrix
    steps: int = 1

    def step(self, number: int) -> None:
        pass

    def state(self) -> dict[str, Array]:
        return {}

    def scorer(self) -> Scorer:
        model = self.learn()
        return HistoryScorer(model, model.default_scores(self.matrix), self.matrix)
