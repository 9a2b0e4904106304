import numpy as np
import pandas as pd
import pytest

from lreap import LreapError, read_ratings
from lreap.data.vocabulary import Vocabulary
from lreap.io.reading import read_histories
from lreap.io.titles import read_titles

ROW = np.arange(60)
USER, ITEM = ROW // 5, ROW * 7 % 13
# What each letter stands for in a header such as `user_id:u`.
VALUES = {
    "u": [f"u{n}" for n in USER],
    "U": [f"Person {n}" for n in USER],
    "g": [f"g{n // 3}" for n in USER],
    "i": [f"B0{n}" for n in ITEM],
    "I": [f"Film {n}" for n in ITEM],
    "k": ITEM // 4,
    "r": ROW % 5 + 1,
    "s": ROW % 3,
    "a": 2.03 + ITEM / 7,
    "p": USER * 3,
    "n": ROW + 100,
    "w": [["Great", "Meh", "Bad"][n % 3] for n in ROW],
    "t": 1_700_000_000 + ROW * 9_999,
    "d": [f"19{70 + n}-01-31" for n in ITEM],
    "e": [None] * 58 + [2, 3],
}
ITEMS = Vocabulary(["tt01", "tt02", "8", "7"])


def table(header):
    return pd.DataFrame({name: VALUES[of] for name, of in (c.split(":") for c in header.split())})


@pytest.mark.parametrize("saved", [False, True], ids=["frame", "file"])
@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("rating:r title:w text:w parent_asin:i user_id:u", "user_id parent_asin rating"),
        ("user:u product_name:I sku:i stars:r", "user sku stars"),
        ("user:u title:I course_id:i rating:r", "user course_id rating"),
        ("user:u title:I genre_id:k id:n rating:r", "user title rating"),
        ("customer_id:u article_id:i channel_id:s rating:r", "customer_id article_id rating"),
        ("user:u kurs:i rating:r store_id:s", "user kurs rating"),
        ("user:u movieId:i imdbId:I title:I rating:r", "user movieId rating"),
        ("session_id:n user:u username:U item:i rating:r", "user item rating"),
        ("user:u item:i rating:a review_score:r", "user item review_score"),
        ("user:u item:i rating_x:a rating_y:r", "user item rating_y"),
        ("user:u item:i score:p grade:r", "user item grade"),
        ("user:u item:i rating:r avg_rating:a service_rating:s", "user item rating"),
        ("reviewerID:u asin:i overall:r vote:e", "reviewerID asin overall"),
        ("user:u item:i rating:r date:d created_at:t", "user item rating created_at"),
    ],
    ids=range(14),
)
def test_the_values_choose_among_columns(write, header, expected, saved):
    frame = table(header)
    origin = read_ratings(write(frame.to_csv(index=False)) if saved else frame).origin
    assert list(origin.columns.values()) == expected.split()
    assert origin.warnings == ()


@pytest.mark.parametrize(
    ("header", "doubt"),
    [
        ("user_id:u account_id:g item:i rating:r", "'user_id' for the user, but 'account_id'"),
        ("user_id:n customer_id:u item:i rating:r", "'customer_id' for the user, but 'user_id'"),
        ("user:u asin:i parent_asin:k rating:r", "'asin' for the item, but 'parent_asin'"),
        ("user:u title:w course_id:i rating:r", "'course_id' for the item, but 'title'"),
        ("user:u item:i rating:r score:s", "'rating' for the rating, but 'score'"),
        ("user:u item:i rating:a note:r", "the item's average"),
        ("user:u item:i note:r spam_score:s", "'spam_score' for the rating, but 'note'"),
        ("review_id:n listing_id:i user_id:u rating:r text:w", "'listing_id' for the item"),
    ],
    ids=range(8),
)
def test_two_plausible_readings_are_both_named(header, doubt):
    [warning] = read_ratings(table(header)).origin.warnings
    assert doubt in warning
    assert "--columns" in warning


def test_one_review_is_enough_to_tell_an_id_from_a_title(write):
    path = write("rating,title,text,parent_asin,user_id\n5,Great,Works,B01,u1\n")
    assert (
        list(read_ratings(path).items) == list(read_ratings(path, implicit=True).items) == ["B01"]
    )


def test_times_before_ratings_without_a_header(write):
    assert read_ratings(write("a,x,1700000000,4\n")).values.tolist() == [4]


ONE_PERSON = [
    "Const,Your Rating,Date Rated,Title\ntt01,8,2020-01-02,Dune\ntt02,7,2020-01-03,Emma\n",
    "Date,Name,Year,URI,Rating\n2020-01-02,Dune,1984,tt01,8\n2020-01-03,Emma,1996,tt02,7\n",
    "id,title,rating\ntt01,Dune,8\ntt02,Emma,7\n",
    "Year,Movie,Stars\n1984,tt01,8\n1984,tt02,7\n",
    "item,rating\ntt01,8\ntt02,7\n",
    "tt01;8\ntt02;7\n",
    "tt01,8,2020-01-02\ntt02,7,2020-01-03\n",
]


@pytest.mark.parametrize("text", ONE_PERSON, ids=range(7))
def test_one_persons_export_is_a_history_and_cannot_be_fitted(write, text):
    history = read_histories(write(text), ITEMS).to_frame()
    assert history.iloc[:, :3].to_numpy().tolist() == [["new", "tt01", 8], ["new", "tt02", 7]]
    named = text[0] != "t"
    with pytest.raises(LreapError, match="no user column" if named else "--implicit"):
        read_ratings(write(text))


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("item\ntt01\ntt02\n", {"implicit": True}),
        ("item,time\ntt01,1700000000\ntt02,1700000001\ntt01,1700000002\n", {"implicit": True}),
        ("a,b,c\n1,tt01,8\n2,tt02,7\n", {"columns": "b,c"}),
    ],
    ids=range(3),
)
def test_one_persons_events_or_named_columns(write, text, reading):
    history = read_histories(write(text), ITEMS, **reading)
    assert (list(history.users), list(history.items)) == (["new"], ["tt01", "tt02"])


@pytest.mark.parametrize("text", ["7,tt01,8\n8,tt01,7\n", "kunde,item,rating\n7,7,8\n8,7,7\n"])
def test_several_people_are_not_taken_for_one(write, text):
    assert list(read_histories(write(text), ITEMS).users) == ["7", "8"]


def test_a_column_of_remarks_is_not_one_persons_user(write):
    history = read_histories(write("item,rating,note\ntt01,8,good\ntt02,3,bad\n"), ITEMS)
    assert list(history.users) == ["new"]
    assert "If 'note' is the user" in history.origin.warnings[0]


@pytest.mark.parametrize("name", ["review/time", "Watched On", "release_date", "runtime"])
def test_a_time_of_another_name_is_left_out_with_a_warning(write, name):
    cell = "95" if name == "runtime" else "1234567890"
    ratings = read_ratings(write(f"user,item,rating,{name}\nann,dune,5,{cell}\nbo,jaws,2,{cell}\n"))
    assert ratings.times is None
    warned = [f"left out {name!r}" in warning for warning in ratings.origin.warnings]
    assert warned == [True] * (name in ("review/time", "Watched On"))


def test_an_id_beats_titles_that_never_repeat(write):
    path = write("user_id,title,course_id,rating\nu1,Great,c1,5\nu2,Bad,c1,1\nu1,So so,c2,3\n")
    ratings = read_ratings(path)
    assert list(ratings.items) == ["c1", "c2"]
    assert "'title' could be it too" in ratings.origin.warnings[0]


@pytest.mark.parametrize("rated", ["1", "2767052"])
def test_titles_follow_the_column_that_matches(write, caplog, rated):
    caplog.set_level("INFO")
    path = write("id,book_id,title\n1,2767052,Dune\n")
    assert read_titles(path, rated=Vocabulary([rated, "9"])) == {rated: "Dune"}
    assert "1 of the 2 rated items" in caplog.text


@pytest.mark.parametrize(
    ("values", "remedy"),
    [
        ([-1, -1, 8, 10], "--scale 8,10"),
        ([-999, 1, 2, 5], "--scale 1,5"),
        ([0] * 62 + [5, 10] * 19, "--scale 5,10"),
        ([1, 2, 5, 999], "--scale 1,5"),
    ],
)
def test_a_mark_for_unrated_is_pointed_out_with_its_remedy(values, remedy):
    rows = [(at, "x", value) for at, value in enumerate(values)]
    [warning] = read_ratings(rows).origin.warnings
    assert "unrated" in warning
    assert remedy in warning


@pytest.mark.parametrize(
    "values", [[-1, 1, 1], [-1, 0, 1], [-2, -1, 0, 1, 2], range(11), [0, 0, 1]]
)
def test_usual_scales_have_no_such_mark(values):
    assert read_ratings([(at, "x", v) for at, v in enumerate([*values] * 9)]).origin.warnings == ()


def test_a_mark_for_unrated_can_be_an_event():
    events = read_ratings([("a", "x", -1.0), ("a", "y", 8)], implicit=True, missing=-1)
    assert events.starred.tolist() == [False, True]
