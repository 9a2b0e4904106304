import logging
import tempfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import lreap
from lreap.cluster.shards import DaskShards
from lreap.data.views import to_matrix
from lreap.evaluation.splits import given_n
from lreap.recommender.recommender import parts_of
from lreap.training.threads import Threads
from lreap.training.trainer import Run
from tests.cluster.probes import assert_same_bits, kill_a_worker, sharded_here
from tests.long_tailed import long_tailed
from tests.means import rated_item_metrics

ALGORITHM = lreap.LREAP(anchors=16, hidden=8, steps=6, validation=False)


def fitted(ratings, client, algorithm=ALGORITHM, **options):
    model = algorithm.fit(ratings, client=client, interest=False, threads=1, **options)
    return parts_of(model).model.rating_model.scorer


def at_step(number, action):
    """A progress callback that acts the first time that the step is reached."""
    pending = [action]

    def progress(stage, done, total):
        if (stage, done) == ("lreap", number) and pending:
            pending.pop()()

    return progress


def test_the_first_gradient_is_the_local_one(client, ratings):
    matrix = to_matrix(ratings)
    algorithm = ALGORITHM.resolved(matrix, Run(0, Threads()))
    here = algorithm.trainer(matrix, Run(0, Threads()))
    with closing(DaskShards(client)) as shards:
        there = algorithm.trainer(matrix, Run(0, Threads(), lambda threads: shards))
        losses = [trainer.gradient(trainer.samples(0), True)[0] for trainer in (here, there)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-6)
    for name, parameter in here.parameters.items():
        error = np.linalg.norm(there.parameters[name].gradient - parameter.gradient)
        assert error <= 1e-5 * np.linalg.norm(parameter.gradient), name


@pytest.mark.parametrize("settings", [{}, {"optimiser": "descent", "rate": 1e-3, "steps": 2}])
def test_a_fit_has_the_bits_of_as_many_local_shards(client, ratings, settings):
    algorithm = ALGORITHM.with_settings(settings)
    assert_same_bits(fitted(ratings, client, algorithm), sharded_here(algorithm, ratings, 2))


def test_a_worker_may_have_no_users(client):
    frame = pd.DataFrame({"user": "ann", "item": ["x", "y", "z"], "rating": [5, 3, 1]})
    ratings = lreap.read_ratings(frame)
    assert_same_bits(fitted(ratings, client), sharded_here(ALGORITHM, ratings, 2))


def test_accuracy_is_that_of_a_local_fit(client, real_data):
    split = given_n(lreap.read_ratings(real_data / "ml-100k"), 10, seed=0)
    test = split.test.to_frame()
    algorithm, scores = lreap.LREAP(steps=40), []
    for place in (None, client):
        model = algorithm.fit(split.train, client=place, interest=False, threads=1)
        predicted = model.predict(test.user, test.item)
        scores.append(rated_item_metrics(test.user, test.rating, predicted, (1, 5))["ndcg"])
    assert scores[1] == pytest.approx(scores[0], abs=0.002)


def test_a_stopped_fit_goes_on_from_the_users_checkpoint(client, ratings, tmp_path, caplog):
    def stop():
        raise KeyboardInterrupt

    file = tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        fitted(ratings, client, checkpoint=file, progress=at_step(3, stop))
    with caplog.at_level(logging.INFO, "lreap"):
        scorer = fitted(ratings, client, checkpoint=file)
    assert "Going on from the checkpoint" in caplog.text
    assert_same_bits(scorer, sharded_here(ALGORITHM, ratings, 2))


@pytest.mark.parametrize("patience", [180, 0], ids=["replaced", "survivor takes both shards"])
def test_a_killed_worker_changes_nothing(client, ratings, patience, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("lreap.cluster.shards.REPLACEMENT_SECONDS", patience)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with caplog.at_level(logging.INFO, "lreap"):
        scorer = fitted(ratings, client, progress=at_step(3, lambda: kill_a_worker(client)))
    assert "A worker was lost" in caplog.text
    assert "Going on from the checkpoint" in caplog.text
    assert_same_bits(scorer, sharded_here(ALGORITHM, ratings, 2))
    assert not list(tmp_path.iterdir())


def test_lists_are_the_same_even_if_a_worker_is_killed(client, ratings, monkeypatch, caplog):
    monkeypatch.setattr("lreap.cluster.shards.REPLACEMENT_SECONDS", 0)
    monkeypatch.setattr("lreap.recommender.all_lists._FRAME_ROWS", 700)
    model = ALGORITHM.fit(ratings, threads=1)
    caplog.set_level(logging.INFO, "lreap")
    frames = model.recommend_all(diversity=0.3, client=client)
    first = next(frames)
    kill_a_worker(client)
    for there, here in zip([first, *frames], model.recommend_all(diversity=0.3), strict=True):
        pd.testing.assert_frame_equal(there, here, check_exact=True)
    assert "A worker was lost" in caplog.text


def test_other_models_are_refused_before_the_ratings_are_read(client):
    with pytest.raises(lreap.LreapError, match=r"Only LREAP .* bpmf does not"):
        lreap.BPMF().fit("no-such-file.csv", client=client)


def test_an_address_is_not_a_client(ratings):
    with pytest.raises(lreap.LreapError, match=r"must be a distributed\.Client"):
        fitted(ratings, "tcp://127.0.0.1:8786")


def test_workers_that_are_too_small_are_refused(client, ratings):
    def set_limits(limit, dask_scheduler):
        for worker in dask_scheduler.workers.values():
            worker.memory_limit = limit

    client.run_on_scheduler(set_limits, 1000)
    try:
        with pytest.raises(lreap.LreapError, match="Each worker needs about"):
            fitted(ratings, client)
    finally:
        client.run_on_scheduler(set_limits, 0)


def test_the_list_signals_have_the_bits_of_a_local_fit(client, monkeypatch):
    monkeypatch.setattr("lreap.cluster.mapping.FEWEST_SPANS", 1)
    sent, call = set(), DaskShards.call
    monkeypatch.setattr(
        DaskShards, "call", lambda *given: sent.add(given[2].__name__) or call(*given)
    )
    events = long_tailed(40_000, 1_500, 4_000).to_frame().drop(columns="rating")
    events["time"] = np.random.default_rng(0).uniform(1.6e9, 1.7e9, len(events))
    here, there = (
        parts_of(ALGORITHM.fit(events, implicit=True, threads=1, client=place)).model.arrays()
        for place in (None, client)
    )
    assert {"refine_rows", "nearest_sources", "descend_weights", "near_items"} <= sent
    assert [name for name in here if here[name].tobytes() != there[name].tobytes()] == []
