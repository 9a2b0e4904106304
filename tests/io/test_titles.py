import pytest

from lreap import LreapError
from lreap.io.titles import read_titles, titles_with

TITLES = {"01": "Émile, Again (1999)", "2": "1917"}
DAT = "01::Émile, Again (1999)::A|B|C\n2::1917::A|B\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("movies.csv", 'movieId,title,genres\n01,"Émile, Again (1999)",A|B|C\n2,1917,A|B\n'),
        ("t.csv", '01,"Émile, Again (1999)"\n2,1917\n3,\n'),
        ("t.csv", "year;name;id\n1999;Émile, Again (1999);01\n2019;1917;2\n"),
        ("t.tsv", "01\tÉmile, Again (1999)\n2\t1917\n"),
        ("movies.dat", DAT),
        ("ml-1m/movies.dat", DAT.encode("latin-1")),
        ("u.item", "01|Émile, Again (1999)|1-Jan-1999||0|1\n2|1917|||1|0\n".encode("latin-1")),
    ],
    ids=range(7),
)
def test_titles_files(write, name, content):
    assert read_titles(write(content, name)) == TITLES


def test_quotation_marks_belong_to_a_title_in_movies_dat(write):
    assert read_titles(write('1::"Big" Night::A\n', "movies.dat")) == {"1": '"Big" Night'}


def test_another_encoding_must_be_named(write):
    path = write(DAT.encode("latin-1"), "movies.dat")
    with pytest.raises(LreapError, match="--encoding"):
        read_titles(path)
    assert read_titles(path, "latin-1") == TITLES


def test_a_title_is_not_cut_at_an_unquoted_comma(write, caplog):
    assert read_titles(write("1,Up\n2,Good, Bad\n3,Big, Small\n")) == {"1": "Up"}
    assert "line 2" in caplog.text


@pytest.mark.parametrize(
    "text",
    ["id,title\n", "1 Toy Tale\n2 Big Night\n", "".join(f"{i},1999,Film\n" for i in range(30))],
    ids=range(3),
)
def test_a_file_without_titles_in_their_place_is_refused(write, text):
    with pytest.raises(LreapError, match="title"):
        read_titles(write(text))


def test_the_titles_that_come_with_ratings(write, tmp_path, caplog):
    ratings = write("a,01,5\n")
    assert titles_with(tmp_path) is None
    write(DAT, "movies.dat")
    assert titles_with(tmp_path) == read_titles(tmp_path) == TITLES
    assert titles_with(ratings) is None
    assert titles_with([("a", "01", 5)]) is None
    write(b"\xff", "movies.dat")
    assert titles_with(tmp_path) is None
    assert "without titles" in caplog.text
