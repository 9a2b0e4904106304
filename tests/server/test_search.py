import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap.data.vocabulary import Vocabulary
from lreap.server import search
from lreap.server.search import Index

# The most rated first.
TITLES = [
    "Fugitive, The (1993)",
    "Animatrix, The (2003)",
    "Matrix Reloaded, The (2003)",
    "Matrix, The (1999)",
    "Amazing Spider-Man, The (2012)",
    "Spider-Man (2002)",
    "It (2017)",
    "It (1990)",
    "E.T. the Extra-Terrestrial (1982)",
    "Cooking in C",
    "Effective C++",
    "千と千尋の神隠し",
]


def finder(titles):
    ids = Vocabulary(f"id{at}" for at in range(len(titles)))
    index = Index(ids, np.array(titles, object), np.arange(len(titles)))
    return lambda text, n=10: [titles[at] for at in index.find(text, n)]


@pytest.mark.parametrize("block", [2, 1000])
@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("matrix", [3, 2, 1]),
        ("the matrix", [3, 2, 1]),
        ("spiderman", [5, 4]),
        ("spider man", [5, 4]),
        ("IT", [6, 7, 0]),
        ("It (1990)", [7]),
        ("e.t.", [8]),
        ("c++", [10]),
        ("千尋", [11]),
        (" id3 ", [3]),
        (".*", []),
    ],
)
def test_names_come_before_beginnings_of_words_and_those_before_parts(
    monkeypatch, block, text, places
):
    monkeypatch.setattr(search, "_BLOCK", block)
    find = finder(TITLES)
    assert find(text) == [TITLES[at] for at in places]
    assert find(text, 1) == find(text)[:1]


@given(st.text(max_size=40))
def test_any_title_is_found_by_typing_it(title):
    assert title in finder([*TITLES, title])(title, 100)


def test_short_and_punctuated_titles_come_first_on_movielens(real_data):
    folder = real_data / "ml-latest-small"
    films = pd.read_csv(folder / "movies.csv", index_col="movieId")["title"]
    counts = pd.read_csv(folder / "ratings.csv")["movieId"].value_counts()
    find = finder(list(films[counts.index]))
    assert [find(text)[0] for text in ("It", "Go", "M", "wall-e", "spiderman")] == [
        "It (2017)",
        "Go (1999)",
        "M (1931)",
        "WALL·E (2008)",
        "Spider-Man (2002)",
    ]


def test_a_title_that_is_a_number_comes_before_the_item_with_that_id():
    labels = np.array(["Jumanji (1995)", "300 (2006)", "The 300 Spartans (1962)"], object)
    assert Index(Vocabulary(["300", "7", "8"]), labels, np.arange(3)).find("300", 5) == [1, 0, 2]
