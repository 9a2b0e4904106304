"""The tuned LREAP against the dense one, and both against finite differences."""

from functools import partial

import numpy as np
import pytest

from lreap.data.matrix import RatingMatrix
from lreap.kernels.sampling import entry_hashes
from lreap.models import layout
from lreap.models.anchors import Anchors
from lreap.recommender.estimators import LREAP, REAP, PaperLREAP
from lreap.training.shards import LocalShards
from lreap.training.threads import Threads
from lreap.training.trainer import Run
from tests.reference.lreap import Problem, closeness
from tests.reference.sampling import is_sampled

EVERY_CHANGE = {
    "anchors": 19,
    "hidden": 3,
    "kernel": "triangular",
    "margin": 0.4,
    "reconstruction": 2.0,
    "reconstruction_share": 0.6,
    "dropout": 0.3,
    "contrast": 2.0,
    "midpoint": 0.4,
    "row_scaling": 0.5,
    "centre": 0.2,
    "scale": 2.0,
    "user_weight": 0.7,
    "gain": 0.6,
    "level": 0.3,
    "context": 3,
    "fame": True,
}
CASES = {
    "paper": PaperLREAP(),
    "reap": REAP(hidden=5),
    "default": LREAP(),
    "every change": LREAP(**EVERY_CHANGE),
}


def small_ratings(users=9, items=24, seed=0):
    """Half stars, with an empty row, an empty column, a full row and a user with no preference."""
    random = np.random.default_rng(seed)
    r = random.integers(2, 11, (users, items)) / 2
    r[3:] *= random.random((users - 3, items)) < 0.5
    r[0], r[1], r[:, 2] = 0, 4 * (r[1] > 3), 0
    return r


def as_matrix(r):
    return RatingMatrix.from_entries(*np.nonzero(r), r[r > 0], r.shape)


def start(algorithm, r, shards=1):
    """A trainer, moved by a few steps to where no weight is zero."""
    run = Run(3, Threads(), partial(LocalShards, count=shards))
    settings = algorithm.with_settings({"steps": 4}).resolved(as_matrix(r), run)
    trainer = settings.trainer(as_matrix(r), run)
    for number in range(4):
        trainer.step(number)
    return settings, trainer


def in_paper_form(settings, users, items):
    """Arrays laid out for the kernels, as one W, W' and so on for each local model."""

    def local(rows):
        shape = (*rows.shape[:-1], settings.hidden, rows.shape[-1] // settings.hidden)
        return np.moveaxis(rows.reshape(shape), -1, 0)[: settings.anchors].astype(float)

    def stacked(name):
        return np.vstack([users[name], items[name]])

    dense = ("user_bias", "item_bias", "user_context", "item_context")
    return {
        "W": local(stacked("encoder")).swapaxes(1, 2),
        "W'": local(stacked("decoder")),
        "b'": stacked("decoder_bias").T[: settings.anchors].astype(float),
        **{name: local(items[name]) for name in dense},
        **{name: items[name].astype(float) for name in ("offsets", "fame_weight")},
    }


def read_off(settings, trainer, of):
    shards = [shard.users.parameters() for shard in trainer.shards.members]
    users = {name: np.vstack([of(shard[name]) for shard in shards]) for name in shards[0]}
    items = {name: of(parameter) for name, parameter in trainer.parameters.items()}
    return in_paper_form(settings, users, items)


def dense_problem(settings, r, network, samples=None):
    matrix, q = as_matrix(r), settings.anchors
    ordered = layout.Layout(matrix).matrix
    masks = np.zeros((2, *r.shape), bool)
    for mask, sample in zip(masks, samples or [(1, 0, 2**32)] * 2, strict=True):
        mask[ordered.rows(), ordered.indices] = is_sampled(entry_hashes(0, len(matrix)), sample)
    features = network.context.user_features(matrix)[:-1], network.context.item_features[:-1]
    return Problem(
        settings,
        r,
        network.anchors.user_closeness(matrix)[:-1, :q].astype(float),
        network.anchors.item_closeness[:-1, :q].astype(float),
        np.vstack(features).astype(float),
        *masks,
        training=samples is not None,
    )


@pytest.mark.parametrize(("shards", "bands"), [(1, 1), (3, 1), (1, 3)])
@pytest.mark.parametrize("case", CASES)
def test_loss_and_gradient_match_the_dense_equations_and_finite_differences(
    case, shards, bands, monkeypatch
):
    r = small_ratings()
    monkeypatch.setattr(layout, "BAND_USERS", len(r) // bands)
    monkeypatch.setattr(layout, "BAND_RATINGS", 1)
    settings, trainer = start(CASES[case], r, shards)
    assert len(trainer.shards.members[0]._layout.by_item.indptr) == bands
    samples = trainer.samples(7)
    loss, sum_gradients = trainer.gradient(samples, measure=True)
    trainer.shards.call("update", samples, sum_gradients, 7, 0.0, ())
    weights = read_off(settings, trainer, lambda p: p.values)
    gradient = read_off(settings, trainer, lambda p: p.gradient + 2 * p.penalty * p.values)
    problem = dense_problem(settings, r, trainer.scorer().network, samples)

    dense_loss, dense_gradient = problem.loss_and_gradient(weights)
    assert loss == pytest.approx(dense_loss, rel=1e-5)
    switched_off = {"offsets": not settings.offsets, "fame_weight": not settings.fame}
    random = np.random.default_rng(0)
    for name in (name for name in weights if not switched_off.get(name)):
        np.testing.assert_allclose(gradient[name], dense_gradient[name], 1e-3, 1e-5, err_msg=name)
        direction = random.standard_normal(weights[name].shape)
        above, below = (
            problem.loss_and_gradient(weights | {name: weights[name] + step * direction})[0]
            for step in (1e-6, -1e-6)
        )
        along = (gradient[name] * direction).sum()
        assert along == pytest.approx((above - below) / 2e-6, rel=1e-3, abs=5e-5), name


@pytest.mark.parametrize("case", CASES)
def test_scores_match_the_dense_equations_and_unknown_ids_are_empty_rows(case):
    r = small_ratings()
    settings, trainer = start(CASES[case].with_settings({"head_share": 0}), r)
    scorer = trainer.scorer()
    network = scorer.network
    weights = in_paper_form(
        settings, network.users._asdict(), network.items._asdict() | network.shared._asdict()
    )
    expected = dense_problem(settings, r, network).scores(weights)

    users, items = np.indices(r.shape, np.int32).reshape(2, -1)
    close = partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-5)
    close(scorer.score_users(np.arange(len(r), dtype=np.int32)), expected)
    close(scorer.score_pairs(users, items), expected.ravel())
    close(
        scorer.score_pairs(np.where(users == 0, -1, users), np.where(items == 2, -1, items)),
        expected.ravel(),
    )


@pytest.mark.parametrize("kernel", ["gaussian", "triangular"])
def test_closeness_matches_a_full_svd(kernel):
    r = small_ratings()
    matrix = as_matrix(r)
    anchors = Anchors.draw(matrix, 6, kernel, 0.7, np.random.default_rng(0))
    found = anchors.user_closeness(matrix)[:-1, :6], anchors.item_closeness[:-1, :6]
    pairs = [side.argmax(axis=0) for side in found]
    assert (r[*pairs] > 0).all()
    for side, expected in zip(found, closeness(r, pairs, kernel, 0.7), strict=True):
        np.testing.assert_allclose(side, expected, atol=1e-4)


def test_the_papers_descent_steps_one_block_after_another():
    r = small_ratings()
    settings, trainer = start(PaperLREAP(optimiser="descent", rate=0.3), r)
    weights = read_off(settings, trainer, lambda p: p.values)
    problem = dense_problem(settings, r, trainer.scorer().network, trainer.samples(4))
    before = problem.loss_and_gradient(weights)[0]
    for block in (["W"], ["user_bias", "item_bias"], ["W'"], ["b'"]):
        gradient = problem.loss_and_gradient(weights)[1]
        weights |= {name: weights[name] - 0.3 * gradient[name] for name in block}

    trainer.step(4)
    for name, values in read_off(settings, trainer, lambda p: p.values).items():
        np.testing.assert_allclose(values, weights[name], atol=1e-5, err_msg=name)
    assert problem.loss_and_gradient(weights)[0] < before


def test_a_contribution_is_the_change_from_leaving_one_rating_out(monkeypatch):
    monkeypatch.setattr("lreap.models.lreap.scorer._ROWS_AT_ONCE", 4)
    r = small_ratings()
    scorer = start(LREAP(), r)[1].scorer()
    history = r[4:5]

    def score(row):
        return scorer.fold_in(as_matrix(row)).score_users(np.zeros(1, np.int32))[0, 5]

    others = np.arange(r.shape[1])
    expected = [score(history) - score(history * (others != i)) for i in np.flatnonzero(history)]
    np.testing.assert_allclose(scorer.contributions(as_matrix(history), 5), expected, atol=1e-5)
