import numpy as np
import pytest

from lreap.data.splitters import Holdout
from lreap.data.synthetic import demo_ratings
from lreap.data.views import to_matrix
from lreap.models.implicit.als import ImplicitALS, confidence_and_noise
from lreap.models.implicit.ease import fit_ease
from lreap.training.partitioned import PartitionedMatrix
from lreap.training.threads import Threads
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
    links = fit_ease(PartitionedMatrix.of(matrix), matrix.n_columns, 100, Threads())
    dense = matrix.csr().toarray().astype(float)[:, links.head] / 5
    gram = dense.T @ dense
    penalty = 100 + 1e-5 * np.trace(gram)
    others = dense[:, 1:]
    weights = np.linalg.solve(gram[1:, 1:] + penalty * np.eye(len(gram) - 1), gram[1:, 0])
    assert links.follow(matrix)[:, 0] == pytest.approx(others @ weights, abs=0.005)


def test_sweeps_lower_the_weighted_squared_error(matrix):
    confidence, noise = confidence_and_noise(PartitionedMatrix.of(matrix))
    solver, stars = (
        ImplicitALS(PartitionedMatrix.of(matrix), confidence, RUN),
        matrix.csr().toarray(),
    )
    weights = np.where(stars > 0, confidence * stars / 5, 1)

    def loss(sweeps):
        factors = solver.fit(solver.start(16), 0.5 * noise, sweeps)
        users, items = factors.users(matrix), factors.items
        penalty = factors.spectrum[0] - (items[:, 0] ** 2).sum()
        errors = weights * ((stars > 0) - users @ items.T) ** 2
        return errors.sum() + penalty * ((users**2).sum() + (items**2).sum())

    assert loss(0) > loss(1) > loss(3) > loss(9)
