from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap import LreapError
from lreap.data.dataset import from_columns
from lreap.data.scale import Scale
from lreap.evaluation import splits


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
    split = splits.latest_share(from_columns("aabbb", "xyxyz", [1] * 5, [1, 9, 2, 9, 3]), 0.25)
    assert split.ratings.times[split.testing].tolist() == [9, 9]


def test_a_repeated_pair_is_never_on_both_sides():
    repeated = from_columns("aaa", "xyx", [1, 3, 5], [1, 2, 3])
    split = splits.latest_share(repeated, 0.5)
    assert split.train.to_frame()["item"].tolist() == ["y"]
    assert split.test.to_frame()[["item", "rating"]].to_numpy().tolist() == [["x", 5]]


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
        (lambda: splits.latest_share(FEW, 0.2), "needs times"),
        (lambda: splits.latest_share(replace(FEW, times=np.ones(3)), 0.2), "same time"),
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
