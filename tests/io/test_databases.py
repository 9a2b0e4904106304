import pytest
from sqlalchemy import NullPool
from sqlalchemy.exc import SQLAlchemyError

from lreap import LreapError
from lreap.io.databases import cause_of, engine_for
from lreap.redaction import without_secrets


def test_an_engine_reaches_a_file_or_a_server(database):
    with engine_for(database, poolclass=NullPool).connect() as connection:
        assert connection.exec_driver_sql("SELECT 6 * 7").scalar() == 42


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:s3cret@localhost/shop",
        "postgresql://ann:x@s3cret@localhost/shop",
        "postgresql://ann:s3cret/ s3cret@localhost:5432/shop",
        "postgresql:/ann:s3cret@localhost/shop",
        "postgresql://localhost/shop?user=ann&password=s3cret&sslmode=disable",
    ],
)
def test_a_password_is_hidden_and_the_rest_is_not(url):
    assert "s3cret" not in without_secrets(url)
    assert all(word in without_secrets(url) for word in ("ann", "localhost", "shop"))


@pytest.mark.parametrize("url", ["nosql://a:s3cret@localhost", "postgres://a:x@s3cret@localhost"])
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(LreapError, match="not a database URL") as refusal:
        engine_for(url)
    assert "s3cret" not in str(refusal.value)


def test_a_failure_is_one_line(postgres):
    with pytest.raises(SQLAlchemyError) as failure:
        engine_for(postgres.url("absent")).connect()
    assert cause_of(failure.value).endswith('database "absent" does not exist')
