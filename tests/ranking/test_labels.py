"""No label is among what its list's sources were fitted to, nor in its list's history."""

from functools import cache

import numpy as np
import pytest

from lreap.data.views import to_matrix
from lreap.ranking import ranker_fitting
from lreap.ranking.query import NEXT
from lreap.ranking.sources.registry import SOURCES
from lreap.recommender.recommender import parts_of
from tests.ranking.logs import LOGS, fit


def counts(matrix):
    """Of each pair's events."""
    return matrix.csr(matrix.pair_events().counts.astype(np.float32)).toarray()


@cache
def spied_fit(name):
    """The fit's log, each batch of lists with its sources, and the matrix behind each source."""
    batches, matrices, add = [], {}, ranker_fitting._Folds._add

    def noting(fit_source):
        def fit_and_note(training):
            source = fit_source(training)
            matrices[source] = training.matrix.whole
            return source

        return fit_and_note

    def add_and_note(folds, ranker, given, horizon, tasks, *rest):
        given = list(given)
        batches.extend((batch, ranker.sources.values(), set(tasks.values())) for batch in given)
        return add(folds, ranker, given, horizon, tasks, *rest)

    with pytest.MonkeyPatch.context() as patch:
        for kind, fit_source in [(kind, kind.fit) for kind in SOURCES]:
            patch.setattr(kind, "fit", noting(fit_source))
        patch.setattr(ranker_fitting._Folds, "_add", add_and_note)
        patch.setattr(ranker_fitting, "learn", lambda *_: None)
        return parts_of(fit(LOGS[name]())).log, batches, matrices


@pytest.mark.parametrize("name", LOGS)
def test_each_label_has_an_event_that_its_sources_and_its_history_lack(name):
    log, batches, matrices = spied_fit(name)
    whole = counts(to_matrix(log))
    known = {source: counts(matrix) for source, matrix in matrices.items()}
    checked = 0
    for (query, users, labels), sources, kinds in batches:
        for kind in kinds:
            rows, items = labels[kind].rows(), labels[kind].indices
            events = whole[users[rows], items]
            assert (counts(query.histories)[rows, items] < events).all()
            for source in sources:
                assert (known[source][users[rows], items] < events).all(), (kind, source.name)
            checked += len(rows)
    assert checked > 1000


@pytest.mark.parametrize("name", ["films", "grocer"])
def test_a_history_ends_before_its_next_item(name):
    log, batches, _ = spied_fit(name)
    matrix = to_matrix(log)
    lasts = np.zeros(matrix.shape)
    lasts[matrix.rows(), matrix.indices] = matrix.times
    timed = [batch for batch, _, kinds in batches if NEXT in kinds and batch.query.cart is None]
    assert timed
    for query, users, labels in timed:
        rows = labels[NEXT].rows()
        assert (query.latest <= query.now).all()
        assert (query.now[rows] <= lasts[users[rows], labels[NEXT].indices]).all()


def test_some_of_a_shops_lists_are_for_long_histories_cut_to_their_end():
    log, batches, _ = spied_fit("grocer")
    lists = cut = 0
    for (query, users, _), _, kinds in batches:
        if NEXT in kinds and query.cart is None:
            shown = counts(query.histories).sum(axis=1)
            for user, size, latest in zip(users, shown, query.latest, strict=True):
                earlier = np.count_nonzero((log.rows == user) & (log.times <= latest))
                assert size == earlier or 1 <= size < 16
                lists += 1
                cut += size < earlier
    assert 0.02 < cut / lists < 0.15
