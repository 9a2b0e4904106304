"""Every road to a score leads to the same score."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import lreap
from lreap.arrays import UNKNOWN
from lreap.data.views import to_matrix
from lreap.recommender.recommender import parts_of
from lreap.storage import StoredArrays
from lreap.training.threads import Threads, spans
from lreap.training.trainer import Run
from tests.contract.planted import low_rank


def all_scores(model):
    scores = model.predict_matrix(list(model.users))
    assert np.isfinite(scores).all()
    return scores


def shortened(algorithm):
    few = {"steps": 6, "burn_in": 2, "samples": 2, "passes": 1}
    return algorithm.with_settings({k: v for k, v in few.items() if k in algorithm.declared()})


def test_pairs_and_blocks_agree(model):
    users, items = list(model.users)[:7], list(model.items)
    pairs = model.predict(np.repeat(users, len(items)), np.tile(items, len(users)))
    assert_allclose(pairs, model.predict_matrix(users).ravel(), atol=1e-4, equal_nan=False)


def test_folding_in_a_users_own_ratings_gives_that_users_list(model):
    for user in ("u3", "u200"):
        own = model.ratings_of(user)
        folded = model.recommend_for(dict(zip(own.item, own.rating, strict=True)))
        trained = model.recommend(user)
        assert folded.item.tolist() == trained.item.tolist()
        assert_allclose(folded.score, trained.score, rtol=1e-4, atol=1e-5, equal_nan=False)


def test_folding_in_no_ratings_gives_the_unknown_user(model):
    parts = parts_of(model)
    nothing = parts.query(np.full(2, UNKNOWN, np.int32)).histories
    folded = parts.model.rating_model.scorer.fold_in(nothing).score_users(
        np.array([0, UNKNOWN], np.int32)
    )
    unknown = parts.model.rating_model.scorer.score_users(np.array([UNKNOWN, UNKNOWN], np.int32))
    assert_allclose(folded, unknown, atol=1e-5, equal_nan=False)


@pytest.mark.parametrize("by_pickle", [False, True], ids=["file", "pickle"])
def test_a_copy_is_the_same_model(model, by_pickle, tmp_path):
    model.save(tmp_path / "model")
    copy = pickle.loads(pickle.dumps(model)) if by_pickle else lreap.load(tmp_path / "model")
    assert copy.algorithm == model.algorithm
    assert_array_equal(all_scores(copy), all_scores(model))
    pairs = ["u0", "stranger", "stranger"], ["new", "i0", "new"]
    assert_array_equal(copy.predict(*pairs), model.predict(*pairs))
    history = {"i0": 5, "i1": 1, "i2": 4}
    assert_frame_equal(copy.recommend_for(history), model.recommend_for(history))


@pytest.fixture(scope="module")
def several_spans():
    ratings = lreap.read_ratings(low_rank(700, 120, 0.45)[0])
    assert len(spans(to_matrix(ratings).indptr)) >= 3
    return ratings


def test_the_thread_count_changes_no_bit(algorithm, several_spans):
    one, three = (
        shortened(algorithm).fit(several_spans, seed=5, threads=threads, interest=False)
        for threads in (1, 3)
    )
    users = list(one.users)[::10]
    assert np.isfinite(one.predict_matrix(users)).all()
    assert_array_equal(one.predict_matrix(users), three.predict_matrix(users))


def test_an_interrupted_fit_resumes_to_the_same_bits(algorithm, planted, tmp_path):
    def fit(**options):
        return shortened(algorithm).fit(planted[0], threads=1, interest=False, **options)

    def interrupt(stage, done, total):
        if stage == algorithm.name and done == min(3, total):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint=tmp_path / "checkpoint", progress=interrupt)
    steps = []
    resumed = fit(checkpoint=tmp_path / "checkpoint", progress=lambda *report: steps.append(report))
    assert all(done > 1 or total == 1 for stage, done, total in steps if stage == algorithm.name)
    assert_array_equal(all_scores(resumed), all_scores(fit()))


def test_a_trainers_state_is_all_that_its_later_steps_need(algorithm, planted):
    matrix, run = to_matrix(lreap.read_ratings(planted[0])), Run(0, Threads())
    algorithm = shortened(algorithm).resolved(matrix, run)
    whole, resumed = algorithm.trainer(matrix, run), algorithm.trainer(matrix, run)
    cut = whole.steps * 2 // 3
    for number in range(cut):
        whole.step(number)
    resumed.restore(StoredArrays({name: array.copy() for name, array in whole.state().items()}))
    for number in range(cut, whole.steps):
        whole.step(number)
        resumed.step(number)
    users = np.arange(matrix.n_rows, dtype=np.int32)
    assert_array_equal(resumed.scorer().score_users(users), whole.scorer().score_users(users))
