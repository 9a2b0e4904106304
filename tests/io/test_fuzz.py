"""Any input gives a result or one clear error."""

import random
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lreap import LreapError, read_ratings
from lreap.io.catalogue import catalogue_of_records
from lreap.io.times import dates_to_seconds, is_date
from lreap.io.titles import read_titles
from tests.io.test_reading import ARFF

pytestmark = pytest.mark.filterwarnings("error")
PIECES = [*"0123456789" * 2, *" ,.:;/|-+{}[]'\"%?@\\\nT٣²é", "9" * 30, "pm", "nan", "inf", "1e999"]


def mutants(samples, count):
    """Each sample with a few stretches replaced, dropped or repeated."""
    rng = random.Random(0)
    for _ in range(count):
        text = rng.choice(samples)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(text) + 1)
            end = start + rng.randint(0, 3)
            text = text[:start] + rng.choice([*PIECES, "", text[start:end] * 9]) + text[end:]
        yield text


def test_arff(write):
    outcomes = set()
    for text in mutants([ARFF], 150):
        path = write(text, "r.arff")
        try:
            read_titles(path)
            outcomes.add(bool(np.isfinite(read_ratings(path).values).all()))
        except LreapError as error:
            outcomes.add("refused" if "r.arff" in str(error) else str(error))
    assert outcomes == {True, "refused"}


def test_times():
    samples = ["2024-01-13T09:00:00.5+01:00", "1/13/24 9:00 PM PDT", "Sat, 13 Jan 2024", "3.2.24"]
    samples += ["Sun Jul 30 07:44:10 -0700 2017", "2024-03-31 01:30 Europe/London"]
    outcomes = set()
    for text in mutants(samples, 600):
        try:
            [seconds] = dates_to_seconds(pa.array([text]), "r")
        except LreapError:
            outcomes.add("refused")
        else:
            outcomes.add("no time" if np.isnan(seconds) else is_date(text) and abs(seconds) < 3e11)
    assert outcomes == {True, "no time", "refused"}


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%dT%H:%M:%S+0100", "%d.%m.%Y %I:%M %p -0700", "%b %d %H:%M:%S +0530 %Y"]
)
def test_a_time_with_another_digit_is_what_strptime_makes_of_it(spelling):
    """Few of the `mutants` are times at all, so these keep the shape, and try the ranges."""
    sample, outcomes = datetime(2024, 2, 13, 10, 30, 15).strftime(spelling), set()
    zone = re.search(r"[+-]\d{4}", spelling)[0]
    for digit in re.finditer(r"\d", sample.replace(zone, " " * len(zone))):
        for other in "0139":
            text = sample[: digit.start()] + other + sample[digit.end() :]
            try:
                expected = datetime.strptime(text, spelling.replace(zone, "%z")).timestamp()
            except ValueError:
                expected = np.nan
            # strptime takes no hour 0, or 13, before AM or PM.
            if not re.search(r" (00|1[3-9]):\d\d [AP]M", text):
                np.testing.assert_equal(dates_to_seconds(pa.array([text]), "r"), [expected], text)
                outcomes.add(np.isnan(expected))
    assert outcomes == {True, False}


@pytest.mark.parametrize("text", ["20.-01-13", "2024-010-13", "2024--01-13"])
def test_a_mangled_date_is_no_date(text):
    assert not is_date(text)


@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1)),
    st.integers(-48, 48),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%y", "%a, %d %b %Y", "%B %d, %Y"]),
    st.sampled_from(["%H:%M:%S%z", "%I:%M:%S %p %z", "%H:%M:%S %Z"]),
)
def test_whatever_strftime_wrote_comes_back(moment, quarters, day, clock):
    moment = moment.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    [seconds] = dates_to_seconds(pa.array([moment.strftime(f"{day} {clock}")]), "r")
    assert datetime.fromtimestamp(seconds, UTC) == moment


def test_the_cells_of_a_catalogue():
    samples = ["[0.5, 1]", "a|b", "1.299,50 €", "2024-01-13", "['a', 'b']", "{1,2}", "12"]
    kinds = set()
    for sample in samples:
        known = catalogue_of_records([{"item": 0, "x": sample}])
        for text in mutants([sample], 100):
            for like in (None, known):
                with suppress(LreapError):
                    read = catalogue_of_records([{"item": 1, "x": text}], like)
                    kinds |= {column.kind for column in read.columns.values()}
    assert kinds >= {"vector", "tags", "number", "date", "category"}
