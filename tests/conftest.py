import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

from lreap.io import formats
from tests.postgres import programs, running_postgres

# No deadline: a kernel's first call compiles it.
# Shrinking a failure can take minutes, so CI reports it as it was found.
settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
    phases=[Phase.explicit, Phase.generate, *([] if os.environ.get("CI") else [Phase.shrink])],
    report_multiple_bugs=False,
    print_blob=True,
)
# Even derandomized examples change with the constants in the source. This finds them before CI.
settings.register_profile(
    "deep", settings.get_profile("quick"), derandomize=False, max_examples=400
)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    # Each worker starts on its own stretch of this order. The readers need few kernels, so one
    # worker tests them while another compiles, and both do not compile the same.
    items.sort(key=lambda item: not item.nodeid.startswith("tests/io/"))


def pytest_collection_finish():
    # The collector would search all that the tests import, again and again.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _one_duckdb_for_all(tmp_path_factory):
    """Starting DuckDB takes most of a small table's time. Only a subprocess starts its own."""
    spill = str(tmp_path_factory.mktemp("spill"))
    with formats.connect(spill) as database, pytest.MonkeyPatch.context() as patch:

        def connect(_):
            cursor = database.cursor()
            cursor.execute("DROP VIEW IF EXISTS data")
            return cursor

        patch.setattr(formats, "connect", connect)
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets."""
    folder = os.environ.get("LREAP_DATA")
    if not folder:
        pytest.skip("needs real ratings: set LREAP_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server of the tests' own. A test that stops it must start it again."""
    if not programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PostgreSQL's initdb")
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """Where an empty database is: the path of a SQLite file to be, and then a PostgreSQL URL."""
    if request.param == "sqlite":
        return str(tmp_path / "test.db")
    return request.getfixturevalue("postgres").new_database()
