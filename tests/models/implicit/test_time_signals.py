from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from lreap.data.matrix import PairEvents, RatingMatrix, indptr_of
from lreap.data.splitters import last_cuts
from lreap.kernels.sequence import recency
from lreap.models.implicit import sequence
from lreap.models.implicit.sequence import Transitions
from lreap.models.implicit.trend import HALF_LIVES, SHORTEST_HALF_LIFE, Trend
from lreap.models.implicit.trending import USUAL, forecast_loss
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.threads import Threads

SEEDS = range(4)


def trend_of(matrix):
    return Trend.of(PartitionedMatrix.of(matrix))


def random_log(seed, shape=(14, 40), moments=25):
    """With tied times, an empty row and an empty column."""
    random = np.random.default_rng(seed)
    taken = random.random(shape) < random.random((shape[0], 1)) * 0.8
    taken[3], taken[:, 5] = False, False
    rows, columns = taken.nonzero()
    stars, times = random.integers(1, 6, len(rows)), random.integers(0, moments, len(rows))
    return RatingMatrix.from_entries(rows, columns, stars, shape, times=times.astype(float))


def with_repeats(matrix):
    """Each pair has up to three events, a step of time apart."""
    counts = np.random.default_rng(0).integers(1, 4, len(matrix))
    indptr = indptr_of(counts)
    times = matrix.times.repeat(counts) - (indptr[1:].repeat(counts) - 1 - np.arange(indptr[-1]))
    return replace(matrix, events=PairEvents(indptr, times, None, None, None))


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
        events = row.pair_events()
        order = np.argsort(events.times, kind="stable")
        entries, times = events.entries()[order], events.times[order]
        items, shares = row.indices[entries], events.counts[entries] ** -0.5
        places = np.array([np.flatnonzero(times == time).mean() for time in times])
        for a, b in np.ndindex(len(items), len(items)):
            gap = places[b] - places[a]
            distance = abs(gap) or 2 * ((times == times[a]).sum() + 1) // 3 / 2
            is_near = abs(a - b) <= sequence.REACH and distance < 3 * sequence.REACH
            if is_near and items[a] != items[b]:
                sides = np.array([gap > 0, gap < 0]) if gap else 0.5
                closeness = np.exp(-(distance - 1) / sequence.DECAY)
                links[items[a], items[b]] += sides * closeness * shares[a] * shares[b]
    counts = matrix.column_counts + 1.0
    links /= (counts[:, None] ** 0.5 * counts**0.25)[..., None]
    return links / np.average(links.sum(axis=2).max(axis=1), weights=counts - 1)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("repeats", [False, True])
def test_transitions_match_their_definition(seed, repeats, monkeypatch):
    matrix = with_repeats(random_log(seed)) if repeats else random_log(seed)
    plain = plain_links(matrix)
    np.testing.assert_allclose(
        dense_links(Transitions.fit(PartitionedMatrix.of(matrix), Threads()), 40), plain, 1e-4
    )
    monkeypatch.setattr(sequence, "MOST_LINKS", 5)
    kept = dense_links(Transitions.fit(PartitionedMatrix.of(matrix), Threads()), 40).any(axis=2)
    totals = plain.sum(axis=2)
    assert kept.sum(axis=1).max() == 5
    weakest = np.where(kept, totals, np.inf).min(axis=1)
    assert (weakest >= np.where(kept, 0, totals).max(axis=1) - 1e-5).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_recency_is_the_mean_over_the_places_of_a_time(seed):
    matrix, decays, expected = random_log(seed), np.float32([1.5, 8]), []
    for row in each_row(matrix):
        places = defaultdict(list)
        for place, time in enumerate(sorted(row.times, reverse=True)):
            places[time].append(np.exp(-place / decays))
        expected += [np.mean(places[time], axis=0) for time in row.times]
    order = np.lexsort((matrix.times, matrix.rows()))
    found = recency(matrix.indptr, order, matrix.times, decays)
    np.testing.assert_allclose(found.T, expected, 1e-4, 1e-9)


@pytest.mark.parametrize("moments", [1, 2, 5, 1000])
def test_windows_follow_one_another_and_never_part_a_time(moments):
    times = random_log(0, moments=moments).times
    cuts = last_cuts(times, 3)
    assert bool(len(cuts)) == (moments > 1)
    assert np.isin(cuts, times).all()
    assert (np.diff(cuts, prepend=times.max()) < 0).all()
    if moments == 1000:
        assert (times <= cuts[-1]).mean() == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_trend_decays_by_the_events_since_and_not_by_the_clock(seed):
    matrix = random_log(seed)
    times, worth = matrix.times, matrix.values**2 / np.mean(matrix.values**2)
    # An item's latest user is no trend yet.
    order = np.argsort(times, kind="stable")
    lasts = dict(zip(matrix.indices[order], order, strict=True))
    followed = ~np.isin(np.arange(len(matrix)), list(lasts.values()))
    ages = np.array([np.mean(np.sign(times[followed] - time) + 1) / 2 for time in times])
    lives = np.maximum(HALF_LIVES[1:], SHORTEST_HALF_LIFE / len(matrix))
    weights = [worth, *(worth * followed * 0.5 ** (ages / life) for life in lives)]
    plain = [np.bincount(matrix.indices, each, 40) for each in weights]
    np.testing.assert_allclose(trend_of(replace(matrix, times=np.exp(times))).decayed, plain, 1e-5)
    forecast = trend_of(matrix).forecast(USUAL)
    assert forecast.sum() == pytest.approx(1)
    assert forecast[5] == 0


def test_moving_the_trend_on_brings_it_nearer_to_counting_again():
    matrix = random_log(0, (200, 40), 10**6)
    new = matrix.times > np.quantile(matrix.times, 0.98)
    old, whole = trend_of(matrix.select(~new)), trend_of(matrix).forecast(USUAL)
    error = np.abs(old.with_events(matrix.select(new)).forecast(USUAL) - whole).sum()
    # Not all the way, since each item's latest user is left out of both parts.
    assert error < 0.7 * np.abs(old.forecast(USUAL) - whole).sum()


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
