"""From a score, which is only an order, to an expected rating and the chance of liking."""

from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Doubles, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.errors import ModelFileError
from lreap.kernels.sparse import shrunk_means
from lreap.models.svd import balanced, leading_vectors
from lreap.storage import StoredArrays
from lreap.training.scorer import Scorer
from lreap.training.trainer import Run

# A user's mean rating is pulled towards everyone's by this many imagined ratings.
PRIOR_RATINGS = 3
# The chance of liking is a logistic function of expected stars, with this middle and steepness.
LIKING_MIDDLE, LIKING_STEEPNESS = 3.5, 1.5
# Trust when there are too few hidden ratings to measure it, and the least, which still breaks ties.
FEWEST_HIDDEN, UNMEASURED_TRUST, LEAST_TRUST = 50, 0.7, 0.02
# The quick model of `_explainable` finds about this share of what a full one does.
PROBE_REACH = 0.77
_PROBE_WIDTH, _PROBE_STREAM = 8, 7002


class Raters(NamedTuple):
    """Users by their `positions` in `scorer`, with a row of `histories` each."""

    scorer: Scorer
    positions: Indices
    histories: RatingMatrix

    @classmethod
    def folded_in(cls, scorer: Scorer, histories: RatingMatrix) -> "Raters":
        positions = np.arange(histories.n_rows, dtype=np.int32)
        return cls(scorer.fold_in(histories), positions, histories)

    def scores(self, rows: Indices, items: Indices) -> Floats:
        """The score of each pair of one of these users and an item."""
        return self.scorer.score_pairs(self.positions.take(rows), items)


class Calibration(NamedTuple):
    """Expected stars = the user's mean + trust · slope · (score - their mean score).

    Both means are over the user's own ratings. `mean` and `centre` stand in for someone with none.
    `slope` fits ratings that the model was trained on, and `trust` is the share of it that holds
    for new ones.
    """

    mean: float
    centre: float
    slope: float
    trust: float

    @property
    def love(self) -> float:
        """The default balance of a list: the less taste can be trusted, the less it counts.

        At full trust, a list goes by the chance that an item is both taken and liked.
        """
        return round(self.trust / (1 + self.trust), 2)

    def origins(self, raters: Raters) -> tuple[Doubles, Doubles]:
        """Each user's mean stars and mean score."""
        rated = raters.histories
        scores = raters.scores(rated.rows(), rated.indices)
        levels = shrunk_means(rated.indptr, rated.values, self.mean, PRIOR_RATINGS)
        return levels, shrunk_means(rated.indptr, scores, self.centre, 0)

    def stars(self, raters: Raters, rows: Array, scores: Array) -> Doubles:
        """The expected stars for scores by the given rows of `raters`."""
        rated, slope = raters.histories, self.trust * self.slope
        levels, centres = self.origins(raters)
        # The imagined ratings are of the user's own items, which may be better than most.
        strangers = np.full_like(rated.indices, UNKNOWN)
        merits = raters.scorer.score_pairs(strangers, rated.indices) - self.centre
        merit = np.bincount(rated.rows(), merits, rated.n_rows) / np.maximum(rated.row_counts, 1)
        levels += slope * merit * PRIOR_RATINGS / (rated.row_counts + PRIOR_RATINGS)
        stars: Doubles = np.clip(levels[rows] + slope * (scores - centres[rows]), 1, 5)
        return stars

    def log_odds(self, raters: Raters) -> tuple[Doubles, float]:
        """Each user's log odds against liking an item of score 0, and their fall with the score."""
        levels, centres = self.origins(raters)
        offsets = LIKING_STEEPNESS * (LIKING_MIDDLE - levels + self.slope * centres)
        return offsets, LIKING_STEEPNESS * self.slope

    def arrays(self) -> dict[str, Array]:
        return {"values": np.array(self)}

    @classmethod
    def load(cls, stored: StoredArrays) -> "Calibration":
        loaded = cls(*stored.take("values", np.float64, len(cls._fields)).tolist())
        if loaded.slope <= 0 or not 0 < loaded.trust <= 1:
            raise ModelFileError("its calibration is out of range")
        return loaded


def calibrate(scorer: Scorer, matrix: RatingMatrix, holdout: Holdout, run: Run) -> Calibration:
    """Regress hidden ratings on the scores of users folded in without them.

    Training has seen those ratings, so even pure noise gets a steep slope. Trust is therefore
    measured by how much of them a quick model that has not seen them can explain.
    """
    measurable = len(holdout.hidden) >= FEWEST_HIDDEN
    shown, hidden = (holdout.shown, holdout.hidden) if measurable else (matrix, matrix)
    users, rows = Raters.folded_in(scorer, shown), hidden.rows()
    centre = float(scorer.score_pairs(np.full_like(rows, UNKNOWN), hidden.indices).mean())
    start = Calibration(float(matrix.values.mean(dtype=np.float64)), centre, 1, 1)
    levels, centres = start.origins(users)
    tastes = users.scores(rows, hidden.indices) - centres[rows]
    surprises = hidden.values - levels[rows]
    spread = float(tastes.std())
    if spread <= 1e-6 * np.abs(centres).max() + 1e-12:
        return start._replace(trust=LEAST_TRUST)
    # In stars for each standard deviation of the scores. A floor keeps the map increasing.
    apparent = max(float(np.mean((tastes - tastes.mean()) * surprises)) / spread, 0.01)
    trust = UNMEASURED_TRUST
    if measurable:
        trust = _explainable(holdout, surprises, run) / PROBE_REACH / apparent
    return start._replace(slope=apparent / spread, trust=min(max(trust, LEAST_TRUST), 1.0))


def _explainable(holdout: Holdout, surprises: Doubles, run: Run) -> float:
    """The standard deviation of what item offsets and a few singular vectors predict, in stars."""
    rest, hidden = holdout.rest, holdout.hidden
    residuals = rest.values - _row_means(rest, rest.values).repeat(rest.row_counts)
    offsets = np.bincount(rest.indices, residuals, rest.n_columns) / (rest.column_counts + 5)
    rated_offsets = _row_means(rest, offsets[rest.indices])
    residuals -= offsets[rest.indices] - rated_offsets.repeat(rest.row_counts)
    weights = balanced(rest, residuals)
    items = leading_vectors(weights, _PROBE_WIDTH, 4, run.random(_PROBE_STREAM))[1]
    users = weights[holdout.users] @ items / np.sqrt(holdout.shown.row_counts + 5)[:, None]
    items /= np.sqrt(rest.column_counts + 5)[:, None]
    rows, columns = hidden.rows(), hidden.indices
    own_offsets = offsets[columns] - rated_offsets[holdout.users][rows]
    features = np.column_stack([own_offsets, users[rows] * items[columns]])
    features -= features.mean(axis=0)
    fitted = features @ np.linalg.lstsq(features, surprises, rcond=1e-7)[0]
    # Each feature explains a little by chance. Taking off twice that leaves noise with nothing.
    chance = 2 * features.shape[1] * np.var(surprises - fitted) / len(fitted)
    return float(np.sqrt(max(fitted.var() - chance, 0)))


def _row_means(matrix: RatingMatrix, values: Array) -> Doubles:
    return np.bincount(matrix.rows(), values, matrix.n_rows) / matrix.row_counts
