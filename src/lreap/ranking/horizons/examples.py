"""Lists to learn a horizon from: signals from before a window, and what was taken within it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.windows import Window, times_of
from lreap.kernels.top_k import top_k
from lreap.models.implicit.trending import liked_worth
from lreap.ranking.horizons.model import UserHorizons
from lreap.ranking.horizons.weights import Examples
from lreap.ranking.interest.validation import pooled

# A list's candidates are the best by interest, by sequence, by trend and by the fixed mix. The last
# alone would leave the weights free to raise items that were never looked at.
BY_INTEREST, BY_SEQUENCE, BY_TREND, BY_MIX = 5, 10, 5, 60
# How many lists a window gives. Each is scored against every item, so a large catalogue gets fewer.
MOST_LISTS, FEWEST_LISTS, MOST_CELLS = 1_500, 300, 2**24
_BLOCK_CELLS = 2**21


class Questions(NamedTuple):
    """A row of `histories` for each list, and a row of `answers`, valued by their worth."""

    histories: RatingMatrix
    answers: RatingMatrix


def coming_items(window: Window, random: np.random.Generator) -> Questions:
    """Users with a history at the window's start, and all that they took within it."""
    past, coming = window.past, window.coming
    returning = np.flatnonzero((past.row_counts > 0) & (coming.row_counts > 0))
    users = random.permutation(returning)[: _n_lists(past)]
    answers = coming.take_rows(users)
    rows, worth = answers.rows(), liked_worth(answers.values)
    worth /= np.maximum(np.bincount(rows, worth), 1)[rows]
    return Questions(past.take_rows(users), _valued(answers, worth.astype(np.float32)))


def next_items(window: Window, random: np.random.Generator) -> Questions:
    """Events within the window, each with all that its user took before it."""
    known = window.known
    rows, times = known.rows(), times_of(known)
    entries = np.flatnonzero((times > window.start) & (known.row_counts[rows] > 1))
    # Users are drawn about evenly, however busy some are.
    draws = random.random(len(entries)) * np.bincount(rows[entries])[rows[entries]]
    entries = entries[np.argsort(draws, kind="stable")[: _n_lists(known)]]
    users = rows[entries]
    whole = known.take_rows(users)
    own = entries[whole.rows()]
    is_answer = whole.indices == known.indices[own]
    # Of the events at the answer's own time, a random share is taken to have come first.
    first = random.random(len(whole)) < random.random(len(entries))[whole.rows()]
    earlier = (times_of(whole) < times[own]) | ((times_of(whole) == times[own]) & first)
    histories, worth = whole.select(earlier & ~is_answer), np.bincount(users)[users] ** -0.5
    answers = _valued(whole.select(is_answer), worth.astype(np.float32))
    kept = np.flatnonzero(histories.row_counts)
    return Questions(histories.take_rows(kept), answers.take_rows(kept))


def examples_of(
    questions: Questions, score: Callable[[RatingMatrix], UserHorizons]
) -> list[Examples]:
    """Candidates with their signals, for the lists that have an answer among them."""
    count, n_items = questions.histories.shape
    size, parts = max(_BLOCK_CELLS // n_items, 16), []
    for first in range(0, count, size):
        last = min(first + size, count)
        histories, answers = (each.slice_rows(first, last) for each in questions)
        parts.append(_examples(score(histories), answers))
    return parts


def _examples(scores: UserHorizons, answers: RatingMatrix) -> Examples:
    model, histories = scores.model, scores.histories
    rows = np.arange(histories.n_rows, dtype=np.int32)
    candidates = _candidates(scores, rows)
    listed = candidates != UNKNOWN
    worth = np.take_along_axis(answers.csr().toarray(), candidates, 1) * listed
    rows = rows[worth.any(axis=1)]
    candidates = candidates[rows]
    interest = scores.interests.of_pairs(rows.repeat(candidates.shape[1]), candidates.ravel())
    signals = [interest.reshape(candidates.shape)]
    for freshness in scores.freshness:
        for direction in np.eye(2, dtype=np.float32):
            followed = model.transitions.follow(histories, freshness[:, None] * direction)
            signals.append(followed[rows[:, None], candidates])
    features, lengths = model.features[:, candidates], histories.row_counts[rows]
    return Examples(np.array(signals), features, lengths, listed[rows], worth[rows])


def _candidates(scores: UserHorizons, rows: Indices) -> Indices:
    """Each row's items, with repeats made `UNKNOWN`."""
    model, seen = scores.model, scores.histories
    known = model.trend.counts > 0

    def best(values: Floats, count: int) -> Indices:
        items = np.empty((len(rows), count), np.int32)
        top_k(values, known, seen.indptr, seen.indices, items)
        return items

    interest = scores.interests.of_rows(rows)
    return pooled(
        [
            best(interest, BY_INTEREST),
            best(scores.mixed(interest, rows), BY_MIX),
            best(scores.sequence, BY_SEQUENCE),
            best(np.tile(model.forecast.astype(np.float32), (len(rows), 1)), BY_TREND),
        ]
    )


def _n_lists(matrix: RatingMatrix) -> int:
    return min(max(MOST_CELLS // matrix.n_columns, FEWEST_LISTS), MOST_LISTS)


def _valued(matrix: RatingMatrix, values: Floats) -> RatingMatrix:
    return RatingMatrix(matrix.indptr, matrix.indices, values, matrix.n_columns)
