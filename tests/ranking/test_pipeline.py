"""A list follows from the history alone, however it is asked for."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import lreap
from tests.ranking.logs import HORIZONS, LOGS, fit, items, model_of

pytestmark = pytest.mark.parametrize("name", LOGS)


def assert_same(one, other):
    columns = ["user", "item", "score"]
    assert_frame_equal(one[columns], other[columns], check_exact=True, check_dtype=False)


@pytest.mark.parametrize("horizon", HORIZONS)
def test_a_list_has_the_same_bits_alone_in_any_batch_and_for_a_stranger(name, horizon):
    model, log = model_of(name), LOGS[name]()
    everyone = model.recommend(model.users, horizon=horizon)
    assert_same(model.recommend_for(log, horizon=horizon), everyone)
    users = model.users.names[::17]
    some = everyone[everyone["user"].isin(users)].reset_index(drop=True)
    assert_same(model.recommend(users, horizon=horizon), some)
    beside_nobody = model.recommend([*users, "nobody"], horizon=horizon, unknown="fallback")
    assert_same(beside_nobody[: len(some)], some)
    alone = [model.recommend(user, horizon=horizon) for user in users]
    assert_same(pd.concat(alone, ignore_index=True), some)
    strangers = [model.recommend_for(log[log["user"] == user], horizon=horizon) for user in users]
    assert_same(pd.concat(strangers, ignore_index=True), some)


def test_equal_fits_give_equal_bytes_at_any_thread_count(name, tmp_path):
    model = model_of(name)
    model.save(tmp_path / "one")
    fit(LOGS[name](), threads=3).save(tmp_path / "three")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "three").read_bytes()
    assert_same(lreap.load(tmp_path / "one").recommend(model.users), model.recommend(model.users))


@pytest.mark.parametrize("horizon", HORIZONS)
def test_rank_agrees_with_recommend(name, horizon):
    model = model_of(name)
    for user in model.users.names[::40]:
        listed = model.recommend(user, horizon=horizon)
        assert_same(model.rank(user, items(listed)[::-1], horizon=horizon), listed)
        everything = model.recommend(user, len(model.items), horizon=horizon, include_seen=True)
        assert_same(model.rank(user, model.items, horizon=horizon), everything)


def test_filters_change_no_score(name):
    model = model_of(name)
    users, some = model.users.names[::9], model.items.names[::3]
    everything = model.recommend(users, len(model.items), include_seen=True)
    for controls in (
        {"allow": some},
        {"block": some},
        {"min_ratings": 20},
        {"repeats": "never"},
        {"repeats": "only"},
        {"diversity": 0.5},
    ):
        listed = model.recommend(users, **controls)
        assert len(listed.merge(everything, on=["user", "item", "score"])) == len(listed) > 0
