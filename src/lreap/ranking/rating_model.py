"""The chosen model's part in a list: how much someone would like an item, if they tried it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices, Mask
from lreap.data.matrix import RatingMatrix, indptr_of
from lreap.data.tails import modelled_items
from lreap.models.content.features import ItemFeatures
from lreap.models.content.ridge import FeatureScores
from lreap.models.content.taste import ContentTaste
from lreap.models.implicit.base import HistoryScorer
from lreap.models.implicit.trending import Demand
from lreap.ranking.calibration import Calibration, Raters
from lreap.ranking.query import Query
from lreap.storage import StoredArrays
from lreap.training.abilities import Updates
from lreap.training.algorithm import Algorithm
from lreap.training.scorer import Scorer

_SAMPLED_USERS = 1_000


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The `matrix` that a model learns from, which has no empty row or column.

    `user_rows` and `item_columns` give each id's place in it, or `UNKNOWN`, and end with an entry
    for an unknown id. Clicks and unrated items thus change nothing in a model of stars.
    """

    matrix: RatingMatrix
    user_rows: Indices
    item_columns: Indices
    stars_only: bool
    graded: bool
    scores_are_stars: bool

    @classmethod
    def of(
        cls, algorithm: Algorithm, everything: RatingMatrix, graded: bool = False
    ) -> "TrainingSet":
        """If events are `graded` and none has stars, their strengths stand in for stars."""
        starless = everything.starred is not None and not everything.starred.any()
        graded = graded and starless and not (algorithm.implicit or algorithm.needs_stars)
        matrix = _rated(everything, not algorithm.implicit, graded).positive()
        sparing = isinstance(algorithm, Updates)
        items = modelled_items(matrix) if sparing else matrix.column_counts > 0
        return cls._of_items(algorithm, matrix, items, graded)

    @classmethod
    def load(
        cls, stored: StoredArrays, algorithm: Algorithm, everything: RatingMatrix
    ) -> "TrainingSet":
        matrix = _rated(everything, not algorithm.implicit, "graded" in stored).positive()
        items = matrix.column_counts > 0
        if "items" in stored:
            items &= stored.take("items", np.bool_, matrix.n_columns)
        return cls._of_items(algorithm, matrix, items, "graded" in stored)

    @classmethod
    def _of_items(
        cls, algorithm: Algorithm, matrix: RatingMatrix, items: Mask, graded: bool
    ) -> "TrainingSet":
        matrix = matrix.of_columns(items)
        places = _places(matrix.row_counts), _places(items)
        matrix = replace(matrix, indptr=indptr_of(matrix.row_counts[matrix.row_counts > 0]))
        return cls(matrix, *places, not algorithm.implicit, graded, algorithm.predicts_ratings)

    @cached_property
    def has_every_item(self) -> bool:
        """Whether each item is in the column of its own position."""
        return bool((self.item_columns[:-1] == np.arange(len(self.item_columns) - 1)).all())

    @property
    def users(self) -> Array:
        """The user in each row."""
        return np.flatnonzero(self.user_rows != UNKNOWN)

    @property
    def items(self) -> Array:
        """The item in each column."""
        return np.flatnonzero(self.item_columns != UNKNOWN)

    def rated(self, histories: RatingMatrix) -> RatingMatrix:
        """The entries of the kind that the model learns from."""
        return _rated(histories, self.stars_only, self.graded)

    def like(self, histories: RatingMatrix) -> RatingMatrix:
        """Histories as rows of `matrix` would hold them."""
        histories = self.rated(histories)
        if self.has_every_item:
            return histories
        known = histories.select(self.item_columns[histories.indices] != UNKNOWN)
        columns = self.item_columns[known.indices]
        return replace(known, indices=columns, n_columns=self.matrix.n_columns)


@dataclass(frozen=True, eq=False)
class RatingModel:
    """A trained model. It has a `calibration` if what it learnt from has stars or grades.

    With `content`, features move the scores of rare items.
    """

    training: TrainingSet
    scorer: Scorer
    calibration: Calibration | None
    content: ContentTaste | None = None

    def of(self, people: Query) -> "RatingScores":
        histories = self.training.like(people.histories)
        if people.users is None:
            raters = Raters.folded_in(self.scorer, histories)
        else:
            raters = Raters(self.scorer, self.training.user_rows[people.users], histories)
        if not (self.content and self.calibration):
            return RatingScores(self.training, raters)
        stars_a_score = self.calibration.slope * self.calibration.trust
        star = 1 if self.training.scores_are_stars else 1 / stars_a_score
        featured = self.content.of(self.training.rated(people.histories), star)
        return RatingScores(self.training, raters, featured)

    def with_features(
        self, features: ItemFeatures | None, everything: RatingMatrix, random: np.random.Generator
    ) -> "RatingModel":
        if not (features and self.calibration):
            return replace(self, content=None)
        content = ContentTaste.fit(features, self.training.rated(everything), random)
        # The model takes an unknown item for an obscure one. A new item starts as an average one.
        matrix = self.training.matrix
        users = random.permutation(matrix.n_rows)[:_SAMPLED_USERS].astype(np.int32)
        raters = Raters(self.scorer, users, rated := matrix.take_rows(users))
        stars: Array = raters.scores(rated.rows(), np.full_like(rated.indices, UNKNOWN))
        if not self.training.scores_are_stars:
            stars = self.calibration.stars(raters, rated.rows(), stars)
        weights = 1 / matrix.column_counts[rated.indices]
        content.merits[0] += np.average(rated.values - stars, weights=weights)
        return replace(self, content=content)

    def with_items(self, n_items: int, features: ItemFeatures | None) -> "RatingModel":
        columns = self.training.item_columns
        columns = np.pad(columns, (0, n_items + 1 - len(columns)), constant_values=UNKNOWN)
        content = self.content.widened(features) if self.content and features else None
        return replace(self, training=replace(self.training, item_columns=columns), content=content)

    @property
    def follows_trend(self) -> bool:
        return isinstance(getattr(self.scorer, "model", None), Demand)

    @property
    def is_personal(self) -> bool:
        return isinstance(self.scorer, HistoryScorer) and not self.follows_trend

    def with_events(self, later: RatingMatrix) -> "RatingModel":
        """The `trending` model follows live events. Any other stays as it is."""
        scorer = self.scorer
        if not (isinstance(scorer, HistoryScorer) and isinstance(scorer.model, Demand)):
            return self
        # Items that the fit never met take the columns after its own.
        columns = self.training.item_columns.copy()
        new = np.unique(later.indices[columns[later.indices] == UNKNOWN])
        width = len(scorer.default) + len(new)
        columns[new] = np.arange(len(scorer.default), width)
        demand = scorer.model.with_events(
            replace(later, indices=columns[later.indices], n_columns=width)
        )
        matrix = replace(self.training.matrix, n_columns=width)
        training = replace(self.training, matrix=matrix, item_columns=columns)
        return replace(self, training=training, scorer=HistoryScorer(demand, demand.shares, matrix))

    def arrays(self) -> dict[str, Array]:
        """All but the scorer's and the calibration's."""
        arrays = {"items": self.training.item_columns[:-1] != UNKNOWN}
        if self.training.graded:
            arrays["graded"] = np.ones(1, np.bool_)
        if self.content:
            arrays |= self.content.arrays()
        return arrays

    def with_stored_content(
        self, stored: StoredArrays, features: ItemFeatures | None
    ) -> "RatingModel":
        if not (features and "merits" in stored):
            return self
        return replace(self, content=ContentTaste.load(stored, features))


class RatingScores(NamedTuple):
    """Some users' scores. An item that training never saw starts from an unknown one's."""

    training: TrainingSet
    raters: Raters
    featured: FeatureScores | None = None

    def of_pairs(self, rows: Indices, items: Indices) -> Floats:
        scores = self.raters.scores(rows, self.training.item_columns.take(items))
        if self.featured:
            scores += self.featured.of_pairs(rows, items)
        return scores

    def of_rows(self, rows: Indices) -> Floats:
        scores = self.raters.scorer.score_users(self.raters.positions[rows])
        if not self.training.has_every_item:
            unknown = self.raters.scores(rows, np.full_like(rows, UNKNOWN))
            scores = np.column_stack([scores, unknown]).take(
                self.training.item_columns[:-1], axis=1
            )
        if self.featured:
            self.featured.add_to(scores, rows)
        return scores


def _rated(matrix: RatingMatrix, stars_only: bool, graded: bool) -> RatingMatrix:
    if graded:
        grades = np.maximum(matrix.values, 1)
        return RatingMatrix(matrix.indptr, matrix.indices, grades, matrix.n_columns)
    return _starred(matrix) if stars_only else matrix


def _starred(matrix: RatingMatrix) -> RatingMatrix:
    if matrix.starred is None and matrix.times is None:
        return matrix
    plain = matrix.plain()
    return plain if matrix.starred is None else plain.select(matrix.starred)


def _places(counts: Array) -> Indices:
    used = np.append(counts > 0, False)
    return np.where(used, np.cumsum(used) - 1, UNKNOWN).astype(np.int32)
