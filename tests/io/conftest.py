import pytest

from lreap.io import formats
from tests.postgres import connected


@pytest.fixture(scope="session")
def shared_duckdb(tmp_path_factory):
    with formats.connect(str(tmp_path_factory.mktemp("spill"))) as database:
        yield database


@pytest.fixture(autouse=True)
def _one_duckdb(shared_duckdb, monkeypatch):
    """Starting DuckDB takes most of a small file's time, so these tests share one."""

    def connect(_):
        cursor = shared_duckdb.cursor()
        cursor.execute("DROP VIEW IF EXISTS data")
        return cursor

    monkeypatch.setattr(formats, "connect", connect)


@pytest.fixture(scope="session")
def shared_postgres(postgres):
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """An empty database. PostgreSQL is slow to make and delete one, so these tests share it."""
    if request.param == "sqlite":
        return str(tmp_path / "test.db")
    url = request.getfixturevalue("shared_postgres")
    with connected(url) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return url


@pytest.fixture
def write(tmp_path):
    """Write text or bytes, exactly, to a file in a scratch folder, and return its path."""

    def write(content, name="ratings.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
