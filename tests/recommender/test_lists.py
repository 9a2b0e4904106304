import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from lreap import LREAP, LreapError, UnknownIdError
from lreap.ranking import pipeline
from lreap.recommender.estimators import MODELS
from lreap.recommender.recommender import parts_of


def history(model, user):
    rated = model.ratings_of(user)
    return dict(zip(rated["item"], rated["rating"], strict=True))


@given(st.integers(0, 149), st.integers(1, 400), st.sampled_from([None, 0, 0.5, 0.97, 1]))
def test_a_list_is_the_top_of_every_unseen_item_ranked(lreap_model, place, n, love):
    user = lreap_model.users.names[place]
    seen = history(lreap_model, user)
    unseen = [item for item in lreap_model.items if item not in seen]
    expected = lreap_model.rank(user, unseen, love=love).head(n)
    listed = lreap_model.recommend(user, n, love=love)
    assert len(listed) == len(expected)
    if love != 1:
        # The ranker sees only what its sources offer, which may lack an item near the cut.
        assert listed["item"].isin(expected["item"]).mean() >= 0.8
        expected = lreap_model.rank(user, listed["item"], love=love)
    assert_frame_equal(listed, expected, check_exact=True)


@pytest.mark.parametrize("controls", [{}, {"love": 0.9}, {"love": 1}, {"diversity": 0.5}])
def test_a_list_is_the_same_alone_in_a_batch_and_folded_in(lreap_model, films, controls):
    everyone = pd.concat(lreap_model.recommend_all(**controls), ignore_index=True)
    assert_frame_equal(lreap_model.recommend_for(films[0], **controls), everyone, check_exact=True)
    for user, expected in list(everyone.groupby("user"))[::10]:
        stranger = lreap_model.recommend_for(history(lreap_model, user), **controls)
        for alone in (lreap_model.recommend(user, **controls), stranger):
            assert alone["item"].tolist() == expected["item"].tolist()
            assert alone["score"].tolist() == expected["score"].tolist()


def test_all_users_are_streamed_in_blocks(lreap_model, monkeypatch):
    whole = lreap_model.recommend(lreap_model.users)
    monkeypatch.setattr("lreap.recommender.all_lists._FRAME_ROWS", 400)
    monkeypatch.setattr(pipeline, "BLOCK_CELLS", 16 * len(lreap_model.items))
    frames = list(lreap_model.recommend_all())
    assert [len(frame) for frame in frames] == [400, 400, 400, 300]
    assert_frame_equal(pd.concat(frames, ignore_index=True), whole, check_exact=True)


def test_love_moves_a_list_from_interest_to_taste(lreap_model):
    tables = [lreap_model.recommend(lreap_model.users, love=love) for love in (0, 0.5, 0.9, 1)]
    tastes = [lreap_model.predict(table["user"], table["item"]) for table in tables]
    assert (np.diff(np.mean(tastes, axis=1)) > 0).all()
    assert tables[-1]["score"].tolist() == tastes[-1].tolist()


def test_without_interest_lists_follow_taste(films):
    model = MODELS["bias"].fit(films[0], interest=False, threads=1)
    table = model.recommend(model.users.names[0])
    assert table["score"].tolist() == pytest.approx(model.predict(table["user"], table["item"]))
    with pytest.raises(LreapError, match="without the ranker"):
        model.recommend(model.users.names[0], love=0.3)


def test_seen_items_come_back_only_on_request(lreap_model, films):
    def seen_in(**controls):
        return len(lreap_model.recommend(lreap_model.users, 30, **controls).merge(films[0]))

    assert seen_in() == seen_in(love=1) == seen_in(diversity=1) == 0
    assert seen_in(include_seen=True) > 0


@pytest.mark.parametrize("diversity", [0, 0.5])
def test_allow_block_and_min_ratings(lreap_model, films, diversity, caplog):
    counts = films[0]["item"].value_counts()
    allow, block = [*counts.index[::2], "no such item"], counts.index[:10]
    table = lreap_model.recommend_for(
        {}, 1000, allow=allow, block=block, min_ratings=15, diversity=diversity
    )
    assert sorted(table["item"]) == sorted(counts[10::2][lambda count: count >= 15].index)
    assert "never seen 1 of the items to allow" in caplog.text
    assert lreap_model.recommend_for({}, allow=[], diversity=diversity).empty


def test_diversity_keeps_the_best_item_and_spreads_the_rest(lreap_model):
    def lists_and_similarity(diversity):
        items = lreap_model.recommend(lreap_model.users, diversity=diversity)["item"]
        places = lreap_model.items.positions(items).reshape(-1, 10)
        vectors = parts_of(lreap_model).model.similarity.item_vectors[places]
        return places, np.triu(vectors @ vectors.transpose(0, 2, 1), 1).mean()

    (plain, alike), (varied, less_alike) = lists_and_similarity(0), lists_and_similarity(0.7)
    assert (plain[:, 0] == varied[:, 0]).all()
    assert less_alike < 0.7 * alike


def test_short_and_empty_lists_are_not_padded():
    rows = [("all", item, 1 + item) for item in range(4)] + [("b", 0, 5), ("b", 1, 2), ("c", 2, 1)]
    table = LREAP(steps=5).fit(rows, threads=1).recommend(["all", "b", "c"], 10**12)
    assert table["user"].tolist() == ["b", "b", "c", "c", "c"]
    assert table["rank"].tolist() == [1, 2, 1, 2, 3]


def test_an_id_is_the_same_as_int_text_or_numpy():
    model = MODELS["bias"].fit([(7, 30, 5), (8, 31, 2), (8, 30, 4)], threads=1)
    for user in (7, "7", np.int64(7), 7.0, [7], np.array([7])):
        assert model.recommend(user)[["user", "item"]].to_numpy().tolist() == [["7", "31"]]
    with pytest.raises(UnknownIdError):
        model.recommend(0)


def test_an_unknown_user_is_named_or_given_a_marked_default_list(lreap_model):
    known = lreap_model.users.names[0]
    with pytest.raises(UnknownIdError, match="'zed'"):
        lreap_model.recommend([known, "zed"])
    table = lreap_model.recommend([known, "zed"], 3, unknown="fallback")
    assert table["fallback"].tolist() == [False] * 3 + [True] * 3
    assert table["item"][:3].tolist() == lreap_model.recommend(known, 3)["item"].tolist()
    default = lreap_model.recommend_for({}, 3)
    assert default["fallback"].all()
    assert default["item"].tolist() == table["item"][3:].tolist()


def test_the_default_list_is_of_popular_items(lreap_model, films):
    popular = films[0]["item"].value_counts().index[:25]
    assert lreap_model.recommend_for({}, 5)["item"].isin(popular).all()


def test_unknown_items_in_a_history_are_skipped_and_counted(lreap_model, caplog):
    item = lreap_model.items.names[0]
    table = lreap_model.recommend_for({item: 5, "new": 1, "newer": 2})
    assert table.attrs["skipped"] == 2
    assert "Skipped 2" in caplog.text
    assert_frame_equal(table, lreap_model.recommend_for({item: 5}))


@pytest.mark.parametrize("rating", [6, -1, float("nan"), "good", None, 10**400])
def test_a_bad_rating_is_refused(lreap_model, rating):
    with pytest.raises(LreapError, match=r"scale, 1 to 5|must be a number"):
        lreap_model.recommend_for({lreap_model.items.names[0]: rating})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n", 0),
        ("n", 2.5),
        ("love", 2),
        ("love", "a"),
        ("diversity", float("nan")),
        ("min_ratings", -1),
    ],
)
def test_a_bad_control_is_named_before_any_work(bias_model, name, value):
    with pytest.raises(LreapError, match=f"^{name} must be"):
        bias_model.recommend_all(**{name: value})


@pytest.mark.parametrize("name", ["lreap", "pmf", "bias"])
@pytest.mark.parametrize("items_a_camp", [4, 10])
def test_two_camps_are_each_led_by_their_hidden_liked_item(name, items_a_camp):
    rows, liked = [], []
    for user in range(40):
        camp = user % 2
        hidden = (camp, user // 2 % items_a_camp), (1 - camp, (user // 2 + 1) % items_a_camp)
        liked.append(f"{camp}-{hidden[0][1]}")
        rows += [
            (user, f"{side}-{item}", 5 if side == camp else 1)
            for side in (0, 1)
            for item in range(items_a_camp)
            if (side, item) not in hidden
        ]
    model = MODELS[name].fit(rows, threads=1)
    assert model.recommend(range(40), 1)["item"].tolist() == liked


def test_a_solid_item_is_listed_before_an_obscure_one():
    rows = [(user, "solid", 5 if user < 40 else 4) for user in range(50)] + [(0, "rare", 5)]
    rows += [(user, f"other{user % 5}", 1 + user % 3) for user in range(60)]
    table = LREAP().fit(rows, threads=1).recommend(range(50, 60), allow=["rare", "solid"], n=1)
    assert set(table["item"]) == {"solid"}


def test_rank_keeps_seen_and_unknown_items_and_drops_repeats(lreap_model):
    user = lreap_model.users.names[0]
    seen = next(iter(history(lreap_model, user)))
    table = lreap_model.rank(user, ["unheard of", seen, seen])
    assert table["item"].tolist() == [seen, "unheard of"]
    assert table["title"].tolist() == [lreap_model.titles[seen], ""]
    assert lreap_model.rank(user, []).empty


def test_a_bad_choice_for_unknown_users_is_named(bias_model):
    with pytest.raises(LreapError, match=r"^unknown must be"):
        bias_model.recommend("zed", unknown="skip")
