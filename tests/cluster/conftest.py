import pytest

from lreap.cluster.connection import connected
from tests.cluster.probes import with_key
from tests.long_tailed import long_tailed


@pytest.fixture(scope="package")
def _shared_client():
    with connected("local", workers=2, threads=2) as client:
        yield client


@pytest.fixture
def client(_shared_client):
    """Two real worker processes on loopback, which Dask replaces when a test kills one."""
    _shared_client.wait_for_workers(2, timeout=180)
    return _shared_client


@pytest.fixture
def address(client):
    """Of the same cluster, with its key in Dask's configuration."""
    with with_key(client.security):
        yield client.scheduler.address


@pytest.fixture(scope="package")
def ratings():
    """Enough items that their tables are sent in pieces."""
    return long_tailed(6_000, users=300, items=250)
