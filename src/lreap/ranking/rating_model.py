"""The chosen model's part in a list: how much someone would like an item, if they tried it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.errors import ModelFileError
from lreap.models.content.features import ItemFeatures
from lreap.models.content.ridge import FeatureScores
from lreap.models.content.taste import ContentTaste
from lreap.models.implicit.base import HistoryScorer
from lreap.models.implicit.trending import Demand
from lreap.ranking.calibration import Calibration, Raters
from lreap.ranking.query import Query
from lreap.ranking.training_set import Places, TrainingSet
from lreap.storage import StoredArrays, nested
from lreap.training.abilities import ForgetsUsers
from lreap.training.algorithm import Algorithm
from lreap.training.scorer import Scorer, no_histories

# The folder of the model file with all that was learnt of single users.
BY_USER = "by_user"
_SAMPLED_USERS = 1_000


@dataclass(frozen=True, eq=False)
class RatingModel:
    """A trained model. It has a `calibration` if what it learnt from has stars or grades.

    With `content`, features move the scores of rare items.
    """

    training: Places
    scorer: Scorer
    calibration: Calibration | None
    content: ContentTaste | None = None

    @classmethod
    def trained(
        cls, training: TrainingSet, scorer: Scorer, calibration: Calibration | None
    ) -> "RatingModel":
        """The model, which keeps nothing of the training matrix but its places."""
        if scorer.reads_histories:
            scorer = scorer.fold_in(no_histories(training.matrix.n_columns))
        return cls(training.without_matrix(), scorer, calibration)

    def without_users(self) -> "RatingModel":
        assert isinstance(self.scorer, ForgetsUsers)
        scorer = self.scorer.without_users()
        return replace(self, training=self.training.without_users(), scorer=scorer)

    @property
    def reads_histories(self) -> bool:
        """Whether even a training user must be folded in."""
        return self.scorer.reads_histories or not self.training.has_users

    def _raters(self, users: Array | None, everything: RatingMatrix) -> Raters:
        """People with these histories, who are these `users` of the log if they are given."""
        histories = self.training.like(everything)
        if users is None or self.reads_histories:
            return Raters.folded_in(self.scorer, histories)
        return Raters(self.scorer, self.training.user_rows[users], histories)

    def of(self, people: Query) -> "RatingScores":
        raters = self._raters(people.users, people.histories)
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
        # `everything` may be a sample, in which items look rarer than they are.
        counts = content.counts.copy()
        counts[self.training.items] = self.training.column_counts
        content = replace(content, counts=counts)
        # The model takes an unknown item for an obscure one. A new item starts as an average one.
        users = np.flatnonzero(self.training.like(everything).row_counts)
        users = random.permutation(users)[:_SAMPLED_USERS]
        raters = self._raters(users, everything.take_rows(users))
        rated = raters.histories
        stars: Array = raters.scores(rated.rows(), np.full_like(rated.indices, UNKNOWN))
        if not self.training.scores_are_stars:
            stars = self.calibration.stars(raters, rated.rows(), stars)
        weights = 1 / self.training.column_counts[rated.indices]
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
        counts = np.pad(self.training.column_counts, (0, len(new)), constant_values=1)
        training = replace(self.training, column_counts=counts, item_columns=columns)
        scorer = HistoryScorer(demand, demand.shares, no_histories(width))
        return replace(self, training=training, scorer=scorer)

    def arrays(self) -> dict[str, Array]:
        return (
            nested("scorer", self.scorer.arrays())
            | nested("calibration", self.calibration.arrays() if self.calibration else {})
            | nested("taste", self.training.arrays())
            | nested("taste", self.content.arrays() if self.content else {})
            | nested(BY_USER, self.training.user_arrays() | self.scorer.user_arrays())
        )

    @classmethod
    def load(
        cls,
        stored: StoredArrays,
        algorithm: Algorithm,
        shape: tuple[int, int],
        features: ItemFeatures | None,
    ) -> "RatingModel":
        """`shape` is that of the log: all of its users, and all of its items."""
        unset = {name for name, value in algorithm.settings().items() if value is None}
        if unset - algorithm.list_settings:
            raise ModelFileError("a setting has no value")
        taste, by_user = stored.under("taste"), stored.under(BY_USER)
        places = Places.load(taste, by_user, algorithm, shape)
        calibrated = stored.has_folder("calibration")
        return cls(
            places,
            algorithm.load_scorer(stored.under("scorer"), by_user, places.shape),
            Calibration.load(stored.under("calibration")) if calibrated else None,
            ContentTaste.load(taste, features) if features and "merits" in taste else None,
        )


class RatingScores(NamedTuple):
    """Some users' scores. An item that training never saw starts from an unknown one's."""

    training: Places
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
