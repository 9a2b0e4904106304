import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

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
