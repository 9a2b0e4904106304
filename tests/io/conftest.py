import pytest

from tests.postgres import connected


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
