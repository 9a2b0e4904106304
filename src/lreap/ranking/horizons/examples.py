"""Lists to learn a horizon from: signals from before a window, and what was taken within it."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lreap.arrays import UNKNOWN, Array, Floats, Indices
from lreap.data.matrix import RatingMatrix
from lreap.data.windows import Window, times_of
from lreap.kernels.top_k import top_k
from lreap.models.implicit.trending import liked_worth
from lreap.ranking.horizons.model import UserHorizons
from lreap.ranking.horizons.weights import Examples
from lreap.ranking.interest.validation import pooled

# How many lists a window gives. Each is scored against every item, so a large catalogue gets fewer.
MOST_LISTS, FEWEST_LISTS, MOST_CELLS = 2_400, 300, 2**25
# More lists of the same users would say little that is new.
LISTS_A_USER = 4
_BLOCK_CELLS = 2**20


class Pool(NamedTuple):
    """How many of a list's candidates are its best by the mix so far, and by each signal alone."""

    mix: int
    interest: int = 0
    sequence: int = 0
    trend: int = 0


class Questions(NamedTuple):
    """A row of `histories` for each list, and a row of `answers`, valued by their worth."""

    histories: RatingMatrix
    answers: RatingMatrix

    def take(self, rows: Array) -> "Questions":
        return Questions(self.histories.take_rows(rows), self.answers.take_rows(rows))


def returns(window: Window, random: np.random.Generator) -> Questions:
    """Users with a history at the window's start, and all that they took within it."""
    past, coming = window.past, window.coming
    returning = np.flatnonzero((past.row_counts > 0) & (coming.row_counts > 0))
    users = random.permutation(returning)[: _n_lists(past)]
    return Questions(past.take_rows(users), _shared(coming.take_rows(users), np.ones(len(users))))


def visits(window: Window, random: np.random.Generator) -> tuple[Questions, Questions]:
    """Histories that stop within the window: with the very next item, and with all that follow."""
    known = window.known
    rows, times = known.rows(), times_of(known)
    entries = np.flatnonzero((times > window.start) & (known.row_counts[rows] > 1))
    # Users are drawn about evenly, however busy some are.
    draws = random.random(len(entries)) * np.bincount(rows[entries])[rows[entries]]
    count = min(_n_lists(known), LISTS_A_USER * len(np.unique(rows[entries])))
    entries = entries[np.argsort(draws, kind="stable")[:count]]
    users = rows[entries]
    whole, weights = known.take_rows(users), np.bincount(users)[users] ** -0.5
    lists = whole.rows()
    is_next = whole.indices == known.indices[entries][lists]
    gaps = times_of(whole) - times[entries][lists]
    # Of the events at the next one's own time, a random share is taken to have come first.
    first = random.random(len(whole)) < random.random(len(entries))[lists]
    earlier = np.where(gaps == 0, first & ~is_next, gaps < 0)
    histories = whole.select(earlier)
    very_next = Questions(histories, _valued(whole.select(is_next), weights))
    following = Questions(histories, _shared(whole.select(~earlier), weights))
    begun = np.unique(lists[earlier & (times_of(whole) > window.start)])
    return very_next.take(np.flatnonzero(histories.row_counts)), following.take(begun)


def examples_of(
    questions: Questions, pool: Pool, score: Callable[[RatingMatrix], UserHorizons]
) -> list[Examples]:
    """Candidates with their signals, for the lists that have an answer among them."""
    count, n_items = questions.histories.shape
    size, parts = max(_BLOCK_CELLS // n_items, 16), []
    for first in range(0, count, size):
        last = min(first + size, count)
        histories, answers = (each.slice_rows(first, last) for each in questions)
        parts.append(_examples(score(histories), answers, pool))
    return parts


def _examples(scores: UserHorizons, answers: RatingMatrix, pool: Pool) -> Examples:
    model, histories = scores.model, scores.histories
    rows = np.arange(histories.n_rows, dtype=np.int32)
    candidates = _candidates(scores, rows, pool)
    listed = candidates != UNKNOWN
    worth = np.take_along_axis(answers.csr().toarray(), candidates, 1) * listed
    rows = rows[worth.any(axis=1)]
    candidates = candidates[rows]
    pairs = rows.repeat(candidates.shape[1]), candidates.ravel()
    signals = [scores.interests.of_pairs(*pairs) * scores.units[pairs[0]]]
    for freshness in scores.freshness:
        for direction in np.eye(2, dtype=np.float32):
            pulls = histories.indptr, histories.indices, freshness[:, None] * direction
            signals.append(model.transitions.pair_scores(pulls, *pairs))
    return Examples(
        np.reshape(signals, (len(signals), *candidates.shape)),
        model.features.take(candidates, axis=1),
        histories.row_counts[rows],
        listed[rows],
        worth[rows],
    )


def _candidates(scores: UserHorizons, rows: Indices, pool: Pool) -> Indices:
    """Each row's items, with repeats made `UNKNOWN`."""
    model, seen = scores.model, scores.histories

    def best(values: Floats, count: int) -> Indices:
        if not count:
            return np.empty((len(rows), 0), np.int32)
        return top_k(values, model.rated, seen.indptr, seen.indices, count)

    values = scores.interests.of_rows(rows)
    lists = [best(values, pool.interest), best(scores.mixed(values, rows), pool.mix)]
    if pool.trend:
        values[:] = model.forecast.astype(np.float32)
        lists.append(best(values, pool.trend))
    if pool.sequence:
        values[:] = 0
        model.transitions.add_scores(scores.pulls, rows, values)
        lists.append(best(values, pool.sequence))
    return pooled(lists)


def _n_lists(matrix: RatingMatrix) -> int:
    return min(max(MOST_CELLS // matrix.n_columns, FEWEST_LISTS), MOST_LISTS)


def _shared(answers: RatingMatrix, weights: Array) -> RatingMatrix:
    """Valued by how well they were liked, and so that no row is worth more than its weight."""
    rows, worth = answers.rows(), liked_worth(answers.values)
    return _valued(answers, worth * weights[rows] / np.maximum(np.bincount(rows, worth), 1)[rows])


def _valued(matrix: RatingMatrix, worth: Array) -> RatingMatrix:
    return replace(matrix, values=worth.astype(np.float32))
