"""How LREAP's defaults follow the data: one dial, from a shared order of items to strong tastes."""

from collections.abc import Callable

import numpy as np

from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.models.defaults import mean_rating
from lreap.training.scorer import Scorer

# Each setting at boldness 0, 1 and 2. Between those it is interpolated.
_SETTINGS = {
    "hidden": (4, 4, 7),
    "steps": (80, 150, 130),
    "width": (2.6, 1.15, 0.85),
    "reconstruction": (0.5, 0.7, 1.0),
    "penalty": (3.0, 2.6, 6.0),
    "rate": (0.025, 0.028, 0.031),
    "spread": (0.05, 0.09, 0.27),
    "dropout": (0.8, 0.68, 0.46),
    "row_scaling": (0.45, 0.57, 0.7),
    "context": (16, 12, 14),
    "user_context": (0.25, 1.0, 3.6),
    "item_context": (1.0, 2.0, 3.2),
    "centre": (0.22, 0.45, 0.475),
    "scale": (1.0, 1.6, 6.3),
    "offset_penalty": (20, 15, 100),
    "contrast": (1.4, 2.0, 2.7),
    "level": (1.0, 0.55, 0.38),
}
# Boldness by density. Above `AMBIGUOUS`, density cannot tell whether there are tastes to find.
AMBIGUOUS = 40
_DENSITIES, _BOLDNESS = (6, 22, AMBIGUOUS, 150), (0, 1, 1, 2)
# Items with more ratings than this need a larger penalty, up to `_MOST_CROWDING` times.
_CROWDED, _MOST_CROWDING = 200, 4
# The more the items differ, the freer their offsets. The power is above 1 because the encoders
# already carry a fixed part of that difference.
_USUAL_SIGNAL, _SIGNAL_POWER = 0.2, 1.6
# In a catalogue as small as the first, which items someone rated is mostly noise, so the inputs
# are centred to hide it. From the second size on, it counts in full.
_CATALOGUES = 150, 400
# More samples make the head steadier, so small data gets the sweeps that a step can afford. Work
# is counted in ratings, of which a user or an item costs as much as `_ROW_WORK`.
_SWEEP_BUDGET, _ROW_WORK, _MOST_SWEEPS = 1_000_000, 25, 4

# Validation takes this share of the users, but enough of them for this many ratings.
_USER_SHARE, _LEAST_RATINGS = 0.12, 100_000
_HIDDEN_SHARE = 0.2


def density(matrix: RatingMatrix) -> float:
    """How many ratings a typical rating's user has, with a quarter of the weight on its item."""
    user, item = (
        np.square(counts, dtype=np.float64).sum() / len(matrix)
        for counts in (matrix.row_counts, matrix.column_counts)
    )
    return float(user**0.75 * item**0.25)


def by_density(matrix: RatingMatrix) -> float:
    boldness = float(np.interp(np.log(density(matrix)), np.log(_DENSITIES), _BOLDNESS))
    # Few items have few weights to learn, however little each user rated.
    return max(boldness, _smallness(matrix))


def _smallness(matrix: RatingMatrix) -> float:
    return float(np.interp(np.log(matrix.n_columns), np.log(_CATALOGUES), (1, 0)))


def settings_at(boldness: float, matrix: RatingMatrix, pretrained: bool) -> dict[str, float]:
    chosen = {name: float(np.interp(boldness, (0, 1, 2), at)) for name, at in _SETTINGS.items()}
    # Pretrained encoders start near strong tastes, which a random start takes long to find.
    head_start = float(np.interp(boldness, (1, 1.5), (0, pretrained)))
    chosen["steps"] *= 1 - 0.5 * head_start
    chosen["averaging"] = 0.94 - 0.09 * head_start
    crowding = np.sqrt(len(matrix) / matrix.n_columns / _CROWDED)
    chosen["penalty"] *= float(np.clip(crowding, 1, _MOST_CROWDING))
    chosen["offset_penalty"] *= (_USUAL_SIGNAL / item_signal(matrix)) ** _SIGNAL_POWER
    chosen["midpoint"] = _smallness(matrix) * mean_rating(matrix) / 5
    chosen["user_context"] *= 1 - 0.9 * _smallness(matrix)
    work = len(matrix) + _ROW_WORK * sum(matrix.shape)
    chosen["head_sweeps"] = min(max(_SWEEP_BUDGET // work, 1), _MOST_SWEEPS)
    return chosen


def item_signal(matrix: RatingMatrix, sweeps: int = 8) -> float:
    """The variance of the items' effects over that of the noise, by MacKay's evidence updates."""
    rated = matrix.csr(np.ones(len(matrix), np.float32))
    deviations = matrix.values - np.float32(mean_rating(matrix))
    squares = float(np.square(deviations).sum(dtype=np.float64))
    counts = matrix.row_counts, matrix.column_counts
    sums = [matrix.csr(deviations).sum(axis=axis) for axis in (1, 0)]
    effects = [np.zeros(len(each), np.float32) for each in counts]
    ratios = [0.25, 0.25]
    for _ in range(sweeps):
        for side, across in enumerate((rated, rated.T)):
            shrunk = (sums[side] - across @ effects[1 - side]) / (counts[side] + 1 / ratios[side])
            effects[side] = shrunk.astype(np.float32)
        # At the ridge solution, this is the residuals' sum of squares plus the penalties.
        noise = (squares - float(effects[0] @ sums[0] + effects[1] @ sums[1])) / len(matrix)
        for side in (0, 1):
            freedom = (counts[side] / (counts[side] + 1 / ratios[side])).sum()
            variance = float(effects[side] @ effects[side]) / freedom
            ratios[side] = float(np.clip(variance / max(noise, 1e-6), 0.01, 10))
    return ratios[1]


def by_validation(
    matrix: RatingMatrix, fit: Callable[[float, RatingMatrix], Scorer], random: np.random.Generator
) -> float:
    """The best of three quick fits, each `fit(boldness, ratings)`, on ratings hidden from them."""
    share = max(_USER_SHARE, _LEAST_RATINGS / len(matrix))
    users = np.arange(matrix.n_rows, dtype=np.int32)
    if share < 1:
        users = np.sort(random.permutation(users)[: int(np.ceil(share * matrix.n_rows))])
    hide = random.random(matrix.row_counts[users].sum()) < _HIDDEN_SHARE
    holdout = Holdout.of(matrix, users, hide)
    shown, hidden = holdout.shown, holdout.hidden
    if not len(shown) or not len(hidden):
        return 1.0
    agreement = {level: _agreement(fit(level, shown), hidden) for level in (1.0, 1.5)}
    further = 2.0 if agreement[1.5] > agreement[1.0] else 0.25
    agreement[further] = _agreement(fit(further, shown), hidden)
    return max(agreement, key=agreement.__getitem__)


def _agreement(scorer: Scorer, hidden: RatingMatrix) -> float:
    """Scores' correlation with ratings within users, up to a constant. Less noisy than NDCG."""
    rows = hidden.rows()
    scores = scorer.score_pairs(rows, hidden.indices).astype(np.float64)
    scores -= np.bincount(rows, scores)[rows] / hidden.row_counts[rows]
    return float(scores @ hidden.values / (np.linalg.norm(scores) + 1e-12))
