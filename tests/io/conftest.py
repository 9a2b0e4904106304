import pytest

from lreap.io import formats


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


@pytest.fixture
def write(tmp_path):
    """Write text or bytes, exactly, to a file in a scratch folder, and return its path."""

    def write(content, name="ratings.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
