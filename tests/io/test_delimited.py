import csv
import io
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lreap import LreapError, limits, read_ratings
from tests.io.rows import CLEAN, ROWS, rows_of

BODY = CLEAN.partition("\n")[2]
QUOTED = re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN)

AS_SAVED = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark before data": "\ufeff" + BODY,
    "blank rows": "\n\n" + CLEAN.replace("3\n", "3\n\n  \n,,\n") + ",,\n\n",
    "title": "My ratings, 2024\n\n" + CLEAN,
    "title in a spreadsheet": "Ratings,,\nExported,2024\n,,\n" + CLEAN,
    "title above data": "My ratings\n" + BODY,
    "title above own words": "Export\nNutzer,Werk,Note\n" + BODY,
    "title with a year": "Ratings, March, 2024\n" + CLEAN,
    "title with a year, at spaces": "My 2024 ratings\n" + CLEAN.replace(",", " "),
    "title with usual names": "Film ratings export\n\n" + CLEAN.replace(",", " "),
    "title with all the names": "Film ratings by user\n" + CLEAN.replace(",", " "),
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "remarks": "# from the shop\n" + CLEAN.replace("3\n", "3\n# more\n"),
    "header in a remark": "# " + CLEAN.replace(",", " "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BODY.replace(",", "\t").replace(".", ","),
    "quoted decimal comma": CLEAN.replace("4.5", '"4,5"'),
    "spaces around cells": CLEAN.replace(",", " , "),
    "spaces before quotes": QUOTED.replace(",", ",  "),
    "aligned": "  " + CLEAN.replace(",", " \t  ").replace("\n", " \n  "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators, no header": BODY.replace("\n", ",,\n"),
    "joined files": CLEAN.replace("bob", "user,item,rating\nbob"),
    "accent stored apart": CLEAN.replace("É", "E\u0301"),
    "other names": "who,what,stars\n" + BODY,
    "own words": "Nutzer,Werk,Note\n" + BODY,
    "Book-Crossing": '"User-ID";"ISBN";"Book-Rating"\n' + BODY.replace(",", ";"),
    "RecBole": "user_id:token\titem_id:token\trating:float\n" + BODY.replace(",", "\t"),
    "other order": "Stars,Movie ID,userId\n4.5,007,ann\n3,Dune,ann\n0,Émma,bob\n",
    "pandas's index": ",a,b,c\n0,ann,007,4.5\n1,ann,Dune,3\n2,bob,Émma,0\n",
    "reviews": "id,title,user,movieId,rating,review\n"
    '1,A,ann,007,4.5,"Long,\nand ""good"""\n2,B,ann,Dune,3,12" disc\n3,C,bob,Émma,0\n',
}


@pytest.mark.parametrize("text", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(write, text):
    assert rows_of(write(text)) == ROWS


@pytest.mark.parametrize("sep", [",", ";", "\t", "|", " ", "::"])
@pytest.mark.parametrize("text", [CLEAN, QUOTED], ids=["bare", "quoted"])
@pytest.mark.parametrize("header", [True, False])
def test_every_separator(write, sep, text, header):
    text = text if header else text.partition("\n")[2]
    assert rows_of(write(text.replace(",", sep))) == ROWS


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("a,x,2024\nuser,item,rating\nb,y,3\n", "for a title: 'a x 2024'"),
        ("Film ratings export\n1 2 3\n2 3 4\n", "took 'export' for the user"),
    ],
)
def test_what_could_be_a_title_or_not_gets_a_warning(write, text, doubt):
    assert doubt in read_ratings(write(text)).origin.warnings[0]


def test_a_separator_can_be_named(write):
    assert rows_of(write(CLEAN.replace(",", "~")), sep="~") == ROWS
    assert rows_of(write(CLEAN.replace(",", "\t")), sep="\\t") == ROWS


def test_other_separators_inside_ids_do_not_mislead(write):
    text = "ann,The Big Sleep 2,5\nbob,A|B|C;D;E,3\ncy,x,1\n"
    assert [row[1] for row in rows_of(write(text))] == ["The Big Sleep 2", "A|B|C;D;E", "x"]


def test_one_user_with_one_rating(write):
    assert rows_of(write("me,dune,5")) == [("me", "dune", 5)]


def test_ids_are_text(write):
    ratings = read_ratings(write("a,0042,5\na,42,1\nb,1e3,2\nb,NA,3\n#b,'); --,3\n"))
    assert set(ratings.items) == {"0042", "42", "1e3", "NA", "'); --"}
    assert set(ratings.users) == {"a", "b", "#b"}


def test_zero_and_negative_ratings_are_kept(write):
    assert [row[2] for row in rows_of(write("a,x,0\na,y,-2\nb,x,−1.5\n"))] == [0, -2, -1.5]


@pytest.mark.parametrize("cell", ["", "nan", "good", "inf", "4_5", '"1,000"', "1e99"])
def test_a_bad_rating_is_located_or_skipped_and_counted(write, cell):
    path = write(f"user,item,rating\na,x,5\nb,y,{cell}\nc,z,1\n")
    with pytest.raises(LreapError, match=r"ratings\.csv, line 3, column 3 .*--skip-bad-rows"):
        read_ratings(path)
    ratings = read_ratings(path, skip_bad_rows=True)
    assert (list(ratings.users), list(ratings.items)) == (["a", "c"], ["x", "z"])
    assert ratings.origin.bad_rows == 1


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a,x,good\na,y,3\nb,x,1\n", 1),
        ("u1,i1,good\nu2,i2,3\n", 1),
        ("a,x,\nb,y,3\n", 1),
        ("a,x\nb,y,3\nc,z,1\n", 1),
        ("a,x,5\nb,y,good\n", 2),
        ("a,x,5\nuser,item,rating\nb,y,3\n", 2),
        ("7,2024,5\nuser,item,rating\nb,y,3\n", 2),
        ("user,item,rating\na,x,good\nuser,item,rating\nb,y,3\n", 2),
        ("a,x,5\n,y,3\n", 2),
        ("a,x,5\nb,y,3,5\nc,z,1\n", 2),
        ('T\n\nuser,item,rating,note\na,x,5,"two\nlines"\n\nb,y,?,\n', 7),
        ('a,x,5\nb,"y" z,3\nc,z,1\n', 2),
        ("user,item,rating\n" + "a,x,5\n" * 300 + "b,y,3,1,2,3\n", 302),
        ("user,item,rating\n" + "a,x,5\n" * 300 + "b\n", 302),
        ("user,item,rating\na,x,5\nTotal,,5\n", 3),
        ('"a",x,5\n' * 300 + "b,y,3,1,2,3\n", 301),
    ],
    ids=range(16),
)
def test_no_row_is_lost_in_silence(write, text, line):
    with pytest.raises(LreapError, match=rf"line {line}\b"):
        read_ratings(write(text))
    assert read_ratings(write(text), skip_bad_rows=True).origin.bad_rows == 1


@pytest.mark.parametrize("rest", ["c,z,1\n", 'c,"z",1\nd,w,2\n', ""])
@pytest.mark.parametrize("sep", [",", " "])
def test_an_unclosed_quote_is_never_skipped(write, rest, sep):
    text = 'a,x,5\ne,x,1\nb,"y,3\n' + rest
    with pytest.raises(LreapError, match="line 3 opens a quotation mark"):
        read_ratings(write(text.replace(",", sep)), skip_bad_rows=True)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("user,item,rating\n", {}, "holds no ratings"),
        ("a,x\nb,y\n", {}, "2 columns.*--sep"),
        ("a,x,5,1,2\n", {}, "5 columns and no header.*--columns.*--wide"),
        ("user,item,time\na,x,5\n", {}, "which holds the rating"),
        ("user,item,rating,rating\na,x,5,3\n", {}, "more than one could be the rating"),
        (CLEAN, {"columns": "user,item,stars"}, "no column 'stars'"),
        (CLEAN, {"columns": "0,1,2"}, "positions from 1"),
        (CLEAN, {"columns": "1,1,3"}, "twice"),
        (CLEAN, {"columns": "1,2"}, "USER,ITEM,RATING"),
        (CLEAN, {"scale": "5,1"}, "not a scale"),
        (CLEAN, {"sep": "ab"}, "not a separator"),
        (CLEAN, {"encoding": "klingon"}, "not known"),
        (CLEAN, {"missing": 99}, "--wide"),
        (CLEAN.encode("latin-1"), {}, "--encoding"),
        (CLEAN.encode("utf-16"), {}, "--encoding"),
        (b"a,x,5\n\0\0", {}, "line 2 holds a NUL"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_refusal_names_the_cause(write, text, options, message):
    with pytest.raises(LreapError, match=message):
        read_ratings(write(text), **options)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_an_encoding_can_be_named(write, encoding):
    assert rows_of(write(CLEAN.encode(encoding)), encoding=encoding) == ROWS


def test_columns_by_name_or_position(write):
    body = "9,4.5,007,ann,x\n9,3,Dune,ann,x\n9,0,Émma,bob,x\n"
    assert rows_of(write(body), columns="4,3,2") == ROWS
    assert rows_of(write("n,R,I,U,x y\n" + body), columns=["u", "I", 2]) == ROWS
    assert rows_of(write("n,R,I,U,z\n" + body), columns=(4, 3, 2)) == ROWS


def test_chosen_columns_do_not_hide_a_stray_decimal_comma(write):
    with pytest.raises(LreapError, match="line 2: there are more than 3 cells"):
        read_ratings(write("a,x,3\na,y,3,5\nb,x,1\n"), columns="1,2,3")


@pytest.mark.parametrize("user", ["a", '"a"'])
def test_a_late_line_of_countless_cells_is_refused(write, user):
    with pytest.raises(LreapError, match="line 301"):
        read_ratings(write(f"{user},x,5\n" * 300 + "1," * 3_000 + "\n"))


def test_a_declared_scale_refuses_the_wrong_column(write):
    with pytest.raises(LreapError, match="'1207' is outside the --scale of 1 to 5"):
        read_ratings(write("a,4,1207\nb,5,3310\n"), scale=(1, 5))


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("a,4,1207\nb,5,3310\n", "does not look like ratings"),
        ("".join(f"u{i},{i % 5 + 1},{i}\n" for i in range(30)), "does not look like ratings"),
        ("a,x,4\nb,x,3\nc,x,99\n", "has 99, and otherwise nothing above 4"),
        ("a,x,3,5\nb,y,4,0\n", "taken for times"),
        ("Ann,x,3\nann,y,4\n", "'Ann' and 'ann' are two users"),
        ("a,7.0,3\n", "'7.0' is not '7'"),
        ("p,q,r\na,x,1\n", "took line 1 ('p, q, r') for a header"),
        ("0,1,2\na,x,1\n", "for data"),
        ("user,Dune,Emma\nann,5,3\n", "took 'Emma' for the rating"),
    ],
    ids=range(9),
)
def test_a_doubtful_reading_comes_with_a_warning(write, caplog, text, warning):
    [given_warning] = read_ratings(write(text)).origin.warnings
    assert warning in given_warning
    assert caplog.messages == [given_warning]


def test_a_clean_file_has_no_warnings(write):
    assert read_ratings(write(CLEAN)).origin.warnings == ()


def test_limits_on_lines_ids_and_columns(write):
    with pytest.raises(LreapError, match="line 2 is longer than the limit"):
        read_ratings(write("a,x,5\n" + "é" * (limits.MAX_LINE_BYTES // 2 + 1)))
    longest = "x" * limits.MAX_ID_CHARACTERS
    assert rows_of(write(f"a,{longest},5\n")) == [("a", longest, 5)]
    with pytest.raises(LreapError, match=r"line 2, column 2: .* limit of 1,000 characters"):
        read_ratings(write(f"a,x,5\na,{longest}x,5\n"))
    with pytest.raises(LreapError, match="limit of 2,000 columns"):
        read_ratings(write("1," * limits.MAX_COLUMNS + "1\n"))


@pytest.mark.parametrize("what", ["USERS", "ITEMS", "RATINGS"])
def test_limits_on_counts(write, monkeypatch, what):
    monkeypatch.setattr(limits, f"MAX_{what}", 1)
    with pytest.raises(LreapError, match=f"{what.lower()}, and the limit is 1"):
        read_ratings(write(CLEAN))


def test_rows_keep_their_order_across_blocks(write):
    rows = "".join(f"u{i % 7},i{i % 11},{i % 5}\n" for i in range(150_000))
    expected = {(f"u{i % 7}", f"i{i % 11}"): i % 5 for i in range(149_000, 150_000)}
    assert {row[:2]: row[2] for row in rows_of(write(rows))} == expected


ids = st.text("ab7 ,;|:\"'#=\\é\t\n", min_size=1, max_size=5).map(str.strip).filter(bool)
reusing_a_file = settings(suppress_health_check=[*HealthCheck])


@reusing_a_file
@given(
    st.lists(st.tuples(ids, ids, st.integers(-4, 10).map(lambda x: x / 2)), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_wrote_comes_back(write, rows, sep, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=sep, quoting=quoting).writerows([("user", "item", "rating"), *rows])
    found = rows_of(write(text.getvalue()))
    assert {row[:2]: row[2] for row in found} == {row[:2]: row[2] for row in rows}


@reusing_a_file
@given(
    st.lists(st.sampled_from([*'a1,;" \t\n\n#.-', "::", "user", "rating"]), max_size=30),
    st.booleans(),
)
def test_any_text_gives_ratings_or_a_message(write, pieces, wide):
    try:
        ratings = read_ratings(write("".join(pieces)), wide=wide, skip_bad_rows=True)
    except LreapError as error:
        message = str(error)
    else:
        message = ratings.origin.source
    assert "ratings.csv" in message
