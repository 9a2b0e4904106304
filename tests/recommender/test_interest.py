import numpy as np
import pytest
from scipy import sparse

import lreap
from lreap.data.log import to_matrix
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.data.synthetic import demo_ratings
from lreap.models.implicit.als import ImplicitALS, confidence_and_noise
from lreap.models.implicit.ease import fit_ease
from lreap.models.implicit.item_knn import ItemKNN, Neighbours
from lreap.ranking.interest.fitting import fit_interest
from lreap.ranking.interest.signals import SIGNALS
from lreap.ranking.interest.validation import HoldoutEvaluator
from lreap.recommender.recommender import parts_of
from lreap.training.threads import Threads, thread_pool
from lreap.training.trainer import Run

RUN = Run(0, Threads())


@pytest.fixture(scope="module")
def matrix():
    return to_matrix(demo_ratings()[0])


def test_the_holdout_parts_the_ratings(matrix):
    holdout = Holdout.draw(matrix, RUN.random(0))
    whole, rest, shown, hidden = (
        part.csr().toarray() for part in (matrix, holdout.rest, holdout.shown, holdout.hidden)
    )
    assert (shown + hidden == whole[holdout.users]).all()
    assert (shown == rest[holdout.users]).all()
    assert len(holdout.rest) + len(holdout.hidden) == len(matrix)
    assert (holdout.hidden.row_counts == np.maximum(matrix.row_counts // 5, 1)).all()


def test_each_links_column_is_a_ridge_regression_on_the_other_items(matrix):
    links = fit_ease(matrix, matrix.n_columns, 100, Threads())
    dense = matrix.csr().toarray().astype(float)[:, links.head] / 5
    gram = dense.T @ dense
    penalty = 100 + 1e-5 * np.trace(gram)
    others = dense[:, 1:]
    weights = np.linalg.solve(gram[1:, 1:] + penalty * np.eye(len(gram) - 1), gram[1:, 0])
    assert links.follow(matrix)[:, 0] == pytest.approx(others @ weights, abs=0.005)


def test_sweeps_lower_the_weighted_squared_error(matrix):
    confidence, noise = confidence_and_noise(matrix)
    solver, stars = ImplicitALS(matrix, confidence, RUN), matrix.csr().toarray()
    weights = np.where(stars > 0, confidence * stars / 5, 1)

    def loss(sweeps):
        factors = solver.fit(solver.start(16), 0.5 * noise, sweeps)
        users, items = factors.users(matrix), factors.items
        penalty = factors.spectrum[0] - (items[:, 0] ** 2).sum()
        errors = weights * ((stars > 0) - users @ items.T) ** 2
        return errors.sum() + penalty * ((users**2).sum() + (items**2).sum())

    assert loss(0) > loss(1) > loss(3) > loss(9)


def only_popularity(seed):
    random = np.random.default_rng(seed)
    draws = random.gumbel(size=(1500, 300)) - np.log(np.arange(300) + 5)
    rows, columns = np.nonzero(draws > np.sort(draws)[:, [-31]])
    return RatingMatrix.from_entries(rows, columns, random.integers(1, 6, len(rows)), draws.shape)


@pytest.mark.parametrize(("planted", "least_ratio"), [(True, 1.3), (False, 0.98)])
def test_interest_beats_popularity_or_matches_it_where_that_is_all(matrix, planted, least_ratio):
    test = Holdout.draw(matrix if planted else only_popularity(0), RUN.random(1))
    model = fit_interest(test.rest, Holdout.draw(test.rest, RUN.random(0)), RUN)
    unlinked = type(model.links).none(test.rest.n_columns)
    popular = model.mixed(type(model.mix)(1, popularity=1), model.als, unlinked, test.rest)
    ours, theirs = (HoldoutEvaluator(test).trial(one).quality.mean() for one in (model, popular))
    assert ours > least_ratio * theirs


def test_the_thread_count_changes_no_bit(matrix):
    def arrays(count):
        with thread_pool(count) as pool:
            return fit_interest(matrix, Holdout.draw(matrix, RUN.random(0)), Run(0, pool)).arrays()

    one, three = arrays(1), arrays(3)
    assert all(one[name].tobytes() == three[name].tobytes() for name in one)


def test_a_further_signal_is_kept_only_if_it_helps(matrix, monkeypatch, tmp_path):
    # With ALS and EASE held back, item-knn has something to add, and noise has not.
    monkeypatch.setattr("lreap.ranking.interest.fitting.SHARES", np.array([(0, 0, 1.0)]))
    SIGNALS[:0] = added = [Noise(), ItemKNN()]
    try:
        model = lreap.Bias().fit(demo_ratings()[0], threads=1)
        model.save(tmp_path / "model")
        signals = parts_of(model).model.ranker.signals
        assert [each.algorithm for each in signals if each.algorithm in added] == [ItemKNN()]
        users = model.users.names[:20]
        assert lreap.load(tmp_path / "model").recommend(users).equals(model.recommend(users))
    finally:
        del SIGNALS[:2]


class Noise(ItemKNN):
    name = "noise"

    def learn(self, matrix, run):
        shape = matrix.n_columns, matrix.n_columns
        return Neighbours(
            RatingMatrix.from_scipy(sparse.csr_array(run.random(0).normal(size=shape)))
        )
