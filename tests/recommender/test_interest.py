import numpy as np
import pytest

from lreap.data.dataset import to_matrix
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.data.synthetic import demo_ratings
from lreap.models.implicit.als import ImplicitALS
from lreap.models.implicit.ease import fit_links
from lreap.ranking.interest.fitting import fit_interest
from lreap.ranking.interest.validation import HoldoutEvaluator
from lreap.training.threads import Threads, thread_pool
from lreap.training.trainer import Run

RUN = Run(0, Threads())


@pytest.fixture(scope="module")
def matrix():
    return to_matrix(demo_ratings()[0])


def test_the_holdout_parts_the_ratings(matrix):
    holdout = Holdout.draw(matrix, RUN)
    whole, rest, shown, hidden = (
        part.csr().toarray() for part in (matrix, holdout.rest, holdout.shown, holdout.hidden)
    )
    assert (shown + hidden == whole[holdout.users]).all()
    assert (shown == rest[holdout.users]).all()
    assert len(holdout.rest) + len(holdout.hidden) == len(matrix)
    assert (holdout.hidden.row_counts == np.maximum(matrix.row_counts // 5, 1)).all()


def test_each_links_column_is_a_ridge_regression_on_the_other_items(matrix):
    links = fit_links(matrix, Threads())
    dense = matrix.csr().toarray().astype(float)[:, links.head] / 5
    gram = dense.T @ dense
    penalty = 150 * (len(matrix) / 1e5) ** 0.3 + 1e-5 * np.trace(gram)
    others = dense[:, 1:]
    weights = np.linalg.solve(gram[1:, 1:] + penalty * np.eye(len(gram) - 1), gram[1:, 0])
    assert links.follow(matrix)[:, 0] == pytest.approx(others @ weights, abs=0.005)


def test_sweeps_lower_the_weighted_squared_error(matrix):
    alternation, stars = ImplicitALS(matrix, RUN), matrix.csr().toarray()
    weights = np.where(stars > 0, alternation.confidence * stars / 5, 1)

    def loss(sweeps):
        factors = alternation.fit(alternation.start(16), 0.5, sweeps)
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
    test = Holdout.draw(matrix if planted else only_popularity(0), Run(1, Threads()))
    model = fit_interest(test.rest, Holdout.draw(test.rest, RUN), RUN)
    unlinked = type(model.links).none(test.rest.n_columns)
    popular = model.blend(type(model.recipe)(1, popularity=1), model.factors, unlinked, test.rest)
    ours, theirs = (HoldoutEvaluator(test).trial(one).quality.mean() for one in (model, popular))
    assert ours > least_ratio * theirs


def test_the_thread_count_changes_no_bit(matrix):
    def arrays(count):
        with thread_pool(count) as pool:
            return fit_interest(matrix, Holdout.draw(matrix, RUN), Run(0, pool)).arrays()

    one, three = arrays(1), arrays(3)
    assert all(one[name].tobytes() == three[name].tobytes() for name in one)
