from collections import defaultdict

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from lreap.arrays import UNKNOWN
from lreap.data.matrix import RatingMatrix
from lreap.data.windows import last_windows
from lreap.kernels.sequence import lift_scores
from lreap.models.implicit import sequence
from lreap.models.implicit.sequence import Transitions, recency
from lreap.models.implicit.trend import HALF_LIVES, Trend
from lreap.models.implicit.trending import USUAL, forecast_loss
from lreap.ranking.horizons.weights import FEATURES, N_WEIGHTS, SIGNALS, Examples
from lreap.ranking.item_similarity import DAMPING, HALF_BELIEF, SharedRaters
from lreap.training.threads import Threads

SEEDS = range(4)


def random_log(seed, shape=(14, 40), moments=25):
    """With tied times, an empty row and an empty column."""
    random = np.random.default_rng(seed)
    taken = random.random(shape) < random.random((shape[0], 1)) * 0.8
    taken[3], taken[:, 5] = False, False
    rows, columns = taken.nonzero()
    stars, times = random.integers(1, 6, len(rows)), random.integers(0, moments, len(rows))
    return RatingMatrix.from_entries(rows, columns, stars, shape, times=times.astype(float))


def each_row(matrix):
    return [matrix.slice_rows(row, row + 1) for row in range(matrix.n_rows)]


def dense_links(transitions, n_items):
    links = np.zeros((n_items, n_items, 2))
    links[np.arange(n_items).repeat(np.diff(transitions.indptr)), transitions.items] = (
        transitions.weights
    )
    return links


def plain_links(matrix):
    links = np.zeros((matrix.n_columns, matrix.n_columns, 2))
    for row in each_row(matrix):
        order = np.argsort(row.times, kind="stable")
        items, times = row.indices[order], row.times[order]
        places = np.array([np.flatnonzero(times == time).mean() for time in times])
        for a, b in np.ndindex(len(row), len(row)):
            gap = places[b] - places[a]
            distance = abs(gap) or 2 * ((times == times[a]).sum() + 1) // 3 / 2
            if 0 < abs(a - b) <= sequence.REACH and distance < 3 * sequence.REACH:
                sides = np.array([gap > 0, gap < 0]) if gap else 0.5
                links[items[a], items[b]] += sides * np.exp(-(distance - 1) / sequence.DECAY)
    counts = matrix.column_counts + 1.0
    links /= (counts[:, None] ** 0.5 * counts**0.25)[..., None]
    return links / np.average(links.sum(axis=2).max(axis=1), weights=counts - 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_transitions_match_their_definition(seed, monkeypatch):
    matrix = random_log(seed)
    plain = plain_links(matrix)
    np.testing.assert_allclose(dense_links(Transitions.fit(matrix, Threads()), 40), plain, 1e-4)
    monkeypatch.setattr(sequence, "MOST_LINKS", 5)
    kept = dense_links(Transitions.fit(matrix, Threads()), 40).any(axis=2)
    totals = plain.sum(axis=2)
    assert kept.sum(axis=1).max() == 5
    weakest = np.where(kept, totals, np.inf).min(axis=1)
    assert (weakest >= np.where(kept, 0, totals).max(axis=1) - 1e-5).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_following_transitions_is_a_matrix_product(seed):
    matrix, random = random_log(seed), np.random.default_rng(seed)
    transitions = Transitions.fit(matrix, Threads())
    weights = random.normal(size=(len(matrix), 2)).astype(np.float32)
    links, pulls = dense_links(transitions, 40), (matrix.indptr, matrix.indices, weights)
    plain = sum(matrix.csr(weights[:, side]) @ links[..., side] for side in (0, 1))
    rows, scores = np.array([4, 0, 3, 4], np.int32), np.ones((4, 40), np.float32)
    transitions.add_scores(pulls, rows, scores)
    np.testing.assert_allclose(scores, plain[rows] + 1, atol=1e-5)
    rows, items = (random.integers(low, 14, 200, np.int32) for low in (0, UNKNOWN))
    expected = plain[rows, items] * (items != UNKNOWN)
    np.testing.assert_allclose(transitions.pair_scores(pulls, rows, items), expected, atol=1e-5)


def test_each_row_is_lifted_by_its_own_case():
    scores, lifts, bases = np.random.default_rng(0).random((3, 4, 21), np.float32)
    gains, cases = np.float32([1, 2, 3, 4]), np.int32([2, 0, 0, 3])
    expected = lifts[cases] * gains[:, None] * scores + bases[cases]
    lift_scores(scores, gains, cases, lifts, bases)
    np.testing.assert_allclose(scores, expected, 1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_recency_is_the_mean_over_the_places_of_a_time(seed):
    matrix, decays, expected = random_log(seed), np.float32([1.5, 8]), []
    for row in each_row(matrix):
        places = defaultdict(list)
        for place, time in enumerate(sorted(row.times, reverse=True)):
            places[time].append(np.exp(-place / decays))
        expected += [np.mean(places[time], axis=0) for time in row.times]
    np.testing.assert_allclose(recency(matrix, decays).T, expected, 1e-4, 1e-9)


@pytest.mark.parametrize("moments", [1, 2, 5, 1000])
def test_windows_follow_one_another_and_never_part_a_time(moments):
    matrix = random_log(0, moments=moments)
    windows, end = list(last_windows(matrix, 3)), len(matrix)
    assert bool(windows) == (moments > 1)
    for window in windows:
        assert window.past.times.max() == window.start < window.coming.times.min()
        assert len(window.past) + len(window.coming) == end
        end = len(window.past)
    if moments == 1000:
        assert end / len(matrix) == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_trend_fades_by_the_events_since_and_not_by_the_clock(seed):
    matrix = random_log(seed)
    times, worth = matrix.times, matrix.values**2 / np.mean(matrix.values**2)
    ages = np.array([(times > time).mean() + (times == time).mean() / 2 for time in times])
    plain = [np.bincount(matrix.indices, worth * 0.5 ** (ages / life), 40) for life in HALF_LIVES]
    stretched = RatingMatrix(matrix.indptr, matrix.indices, matrix.values, 40, np.exp(times))
    np.testing.assert_allclose(Trend.of(stretched).faded, plain, 1e-5)
    forecast = Trend.of(matrix).forecast(USUAL)
    assert forecast.sum() == pytest.approx(1)
    assert forecast[5] == 0


def test_moving_the_trend_on_is_close_to_counting_again():
    matrix = random_log(0, (200, 40), 10**6)
    new = matrix.times > np.quantile(matrix.times, 0.98)
    events = matrix.indices[new], matrix.times[new], matrix.values[new]
    old, whole = Trend.of(matrix.select(~new)), Trend.of(matrix).forecast(USUAL)
    error = np.abs(old.with_events(*events).forecast(USUAL) - whole).sum()
    assert error < np.abs(old.forecast(USUAL) - whole).sum() / 10


def assert_gradient(loss, point, step):
    numeric = (
        approx_fprime(point, lambda at: loss(at)[0], step)
        + approx_fprime(point, lambda at: loss(at)[0], -step)
    ) / 2
    np.testing.assert_allclose(loss(point)[1], numeric, 0.01, 0.01)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_gradient_of_the_forecast_loss(seed):
    random = np.random.default_rng(seed)
    outcome = random.random((6, 30)), random.normal(size=(3, 30)), random.random(30)
    assert_gradient(lambda at: forecast_loss(at, *outcome), random.normal(size=9), 1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_gradient_of_the_horizon_loss(seed):
    random = np.random.default_rng(seed)
    signals, features = (random.normal(size=(len(each), 6, 9)) for each in (SIGNALS, FEATURES))
    listed = random.random((6, 9)) < 0.8
    worth = random.random((6, 9)) * listed / 4
    examples = Examples(signals / 10, features, random.integers(1, 50, 6), listed, worth)
    assert_gradient(examples.loss, random.normal(0, 0.3, N_WEIGHTS + 1), 2e-3)


def test_shared_raters_are_cosines_under_a_damped_spectrum():
    random = np.random.default_rng(0)
    # Two strong patterns, which is as many as a matrix of this size has damped.
    table = np.kron([[5, 0], [0, 2]], np.ones((6, 4))) + (random.random((12, 8)) < 0.3) / 2
    matrix = RatingMatrix.from_entries(*table.nonzero(), table[table > 0], table.shape)
    _, sizes, vectors = np.linalg.svd(table, full_matrices=False)
    sizes[0] *= (sizes[1] / sizes[0]) ** DAMPING
    columns, counts = sizes[:, None] * vectors, matrix.column_counts
    columns *= np.sqrt(counts / (counts + HALF_BELIEF)) / np.linalg.norm(columns, axis=0)
    cosines = [SharedRaters.of(matrix).cosines(item, 9) for item in range(9)]
    np.testing.assert_allclose(cosines, np.pad(columns.T @ columns, (0, 1)), atol=1e-3)
