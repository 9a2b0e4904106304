from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap import LreapError
from lreap.data.log import from_columns, merged, select
from lreap.data.scale import Scale
from lreap.evaluation import splits, time_splits


def per_user(split, marked):
    return np.bincount(split.ratings.rows[marked], minlength=len(split.ratings.users))


@given(n=st.integers(1, 25), seed=st.integers(0, 99))
def test_given_n_follows_the_protocol(ratings, n, seed):
    split, counts = splits.given_n(ratings, n, seed), np.bincount(ratings.rows)
    kept = counts >= n + 10
    assert (per_user(split, split.training) == n * kept).all()
    assert (per_user(split, split.testing) == (counts - n) * kept).all()
    assert not (split.training & split.testing).any()


def test_a_fixed_panel_changes_only_the_training_ratings(ratings):
    small, large = (splits.given_n(ratings, n, 0, most=20) for n in (5, 20))
    assert (small.testing == large.testing).all()
    assert list(small.train.users) == list(large.train.users)
    assert (small.training <= large.training).all()
    # Settings tuned on the ordinary split are reused on the panel, so it must not have seen this.
    assert not (splits.given_n(ratings, 5, 0).training & small.testing).any()


def test_a_random_share_has_its_size_and_follows_the_seed(ratings):
    first, again, other = (splits.random_share(ratings, 0.2, seed) for seed in (0, 0, 1))
    assert first.testing.sum() == round(0.2 * len(ratings))
    assert first.digest == again.digest != other.digest


def test_a_split_by_time_keeps_a_moment_together():
    (split,) = time_splits.latest(from_columns("aabbb", "xyxyz", [1] * 5, [1, 9, 2, 9, 3]), 0.25)
    assert split.ratings.times[split.testing].tolist() == [9, 9]


def test_a_new_rating_of_a_training_pair_tests_nothing():
    repeated = from_columns("aaaa", "xyxz", [1, 3, 5, 4], [1, 2, 3, 4])
    (split,) = time_splits.latest(repeated, 0.5)
    assert split.train.to_frame()["rating"].tolist() == [1, 3]
    assert split.test.to_frame()["item"].tolist() == ["z"]


@given(seed=st.integers(0, 99))
def test_random_splits_keep_a_rated_pair_whole(ratings, seed):
    again = merged(ratings, select(replace(ratings, times=ratings.times + 1), ratings.rows < 30))
    for make in (splits.given_n, splits.random_share):
        size = 5 if make is splits.given_n else 0.2
        once, twice = (make(each, size, seed) for each in (ratings, again))
        for side in ("train", "test"):
            frames = (
                getattr(split, side).to_frame().drop(columns="time") for split in (once, twice)
            )
            pd.testing.assert_frame_equal(*frames)


@given(folds=st.integers(2, 5), share=st.sampled_from([0.05, 0.1, 0.15]))
def test_rolling_windows_follow_all_their_training(ratings, folds, share):
    times = ratings.times
    for back, split in enumerate(time_splits.latest(ratings, share, folds)[::-1], 1):
        assert split.testing.mean() == pytest.approx(share, abs=1e-3)
        assert split.training.mean() == pytest.approx(1 - share * back, abs=1e-3)
        assert (split.training == (times < times[split.testing].min())).all()


DAYS = from_columns("aaabbb", "xyzxyz", [3] * 6, 1_700_006_400 + 86_400 * np.arange(6))


@pytest.mark.parametrize(
    "date",
    [
        "2023-11-17",
        "20231117",
        " 2023-11-17T01:00+01:00",
        1_700_179_200,
        np.datetime64("2023-11-17"),
    ],
)
def test_a_date_belongs_to_the_test(date):
    windows = time_splits.from_date(DAYS, date, folds=2)
    assert [np.flatnonzero(split.testing).tolist() for split in windows] == [[2, 3], [4, 5]]
    assert [split.training.sum() for split in windows] == [2, 4]


def test_leave_last_takes_the_latest_and_draws_among_ties():
    data = from_columns("aaabbc", "xyzxyx", [3] * 6, [5, 5, 1, 1, 2, 7])
    drawn = {tuple(np.flatnonzero(time_splits.leave_last(data, s).testing)) for s in range(20)}
    assert drawn == {(0, 4, 5), (1, 4, 5)}


def test_an_own_test_shows_its_horizon(ratings):
    made = {
        "ever": splits.random_share(ratings, 0.2, 0),
        "soon": time_splits.latest(ratings, 0.2)[0],
        "next": time_splits.leave_last(
            select(ratings, ratings.times < 1e9 + 1e6 * (20 + ratings.rows)), 0
        ),
    }
    for horizon, split in made.items():
        assert splits.own_test(split.train, split.test).horizon == split.horizon == horizon
    last = time_splits.leave_last(ratings, 0)
    assert splits.own_test(last.train, last.test).horizon == "next"


def test_pairs_are_positions_in_the_training_ratings():
    split = splits.own_test(from_columns("bb", "xz", [5, 2]), from_columns("ab", "zy", [1, 4]))
    assert set(zip(*split.test_pairs, strict=True)) == {(-1, 1), (0, -1)}


def test_validation_takes_a_fifth_and_never_an_only_rating(ratings):
    split = splits.validation(splits.given_n(ratings, 5, 0).train, 0)
    assert set(per_user(split, split.testing)) == {1}
    singles = from_columns([*range(50), *[99] * 10], range(60), [3] * 60)
    split = splits.validation(singles, 0)
    assert per_user(split, split.testing).tolist() == [0] * 50 + [2]


FEW = from_columns("aab", "xyx", [1, 3, 5])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: splits.given_n(FEW, 5, 0), "at least 15 ratings"),
        (lambda: splits.random_share(FEW, 0.01, 0), "none to test"),
        (lambda: splits.random_share(FEW, 0.99, 0), "none to train"),
        (lambda: time_splits.latest(FEW, 0.2), "needs times"),
        (lambda: time_splits.latest(replace(FEW, times=np.ones(3)), 0.2), "same time"),
        (lambda: time_splits.leave_last(FEW, 0), "needs times"),
        (lambda: time_splits.latest(DAYS, 0.25, 4), "nothing to train on"),
        (lambda: time_splits.latest(DAYS, 0.01, 4), "window is empty"),
        (lambda: time_splits.from_date(DAYS, "2024-01-01"), "2023-11-15 to 2023-11-20"),
        (lambda: time_splits.from_date(DAYS, "11/12/2023"), "Write it as 2024-06-01"),
        (lambda: splits.own_test(FEW, from_columns("a", "y", [2])), "user 'a' and item 'y'"),
        (
            lambda: splits.own_test(
                replace(FEW, declared_scale=Scale(1, 5)), from_columns("c", "y", [9])
            ),
            "outside the scale",
        ),
    ],
)
def test_impossible_splits_name_their_cause(make, cause):
    with pytest.raises(LreapError, match=cause):
        make()
