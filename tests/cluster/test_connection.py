import asyncio
import os
import socket
import ssl
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from distributed import Security
from distributed.comm.core import connect

import lreap
from lreap.cluster.connection import connected, local_cluster
from lreap.cluster.workers import ready_workers
from tests.cluster.probes import with_key


def refusal(address):
    with pytest.raises(lreap.LreapError) as caught, connected(address):
        pass
    return str(caught.value)


def test_a_local_cluster_keeps_to_loopback(client):
    def hosts_looked_up():
        from distributed.utils import _get_ip

        (cache,) = (c.cell_contents for c in _get_ip.__closure__ if type(c.cell_contents) is dict)
        return {arguments[0] for arguments, _ in cache}

    pids = [os.getpid(), *client.run(os.getpid).values()]
    sockets = [each for pid in pids for each in psutil.Process(pid).net_connections()]
    ends = [end for each in sockets for end in (each.laddr, each.raddr) if end]
    assert {end.ip for end in ends} == {"127.0.0.1"}
    # Dask finds a machine's own address by opening a socket towards some host, and remembers it.
    assert hosts_looked_up().union(*client.run(hosts_looked_up).values()) <= {"127.0.0.1"}


def test_a_local_cluster_lets_in_only_those_with_its_key(client):
    async def greets(address, context):
        try:
            link = await connect(address, timeout=2, ssl_context=context)
        except OSError:
            return False
        await link.close()
        return True

    def context_of(security):
        context = ssl.create_default_context(cadata=client.security.tls_ca_file)
        if security:
            context = security.get_connection_args("client")["ssl_context"]
            context.load_verify_locations(cadata=client.security.tls_ca_file)
        context.check_hostname = False
        return context

    async def let_in(security):
        return set(await asyncio.gather(*(greets(each, context_of(security)) for each in nodes)))

    info = client.scheduler_info(n_workers=-1)
    nannies = [worker["nanny"] for worker in info["workers"].values()]
    nodes = [info["address"], *info["workers"], *nannies]
    assert all(each.startswith("tls://127.0.0.1:") for each in nodes)
    assert asyncio.run(let_in(client.security)) == {True}
    assert asyncio.run(let_in(None)) == {False}
    assert asyncio.run(let_in(Security.temporary())) == {False}


def test_a_local_cluster_does_not_start_without_a_key(monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography", None)
    assert "needs the package cryptography" in refusal("local")


def test_a_local_cluster_serves_no_pages(client):
    info = client.scheduler_info(n_workers=-1)
    for node in (info, *info["workers"].values()):
        url = f"http://127.0.0.1:{node['services']['dashboard']}/health"
        with pytest.raises(HTTPError, match="404"):
            build_opener(ProxyHandler({})).open(url)


@pytest.mark.parametrize("listening", [False, True], ids=["closed port", "silent server"])
def test_an_unreachable_scheduler(listening, monkeypatch):
    monkeypatch.setattr("lreap.cluster.connection.CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert f"Cannot reach a Dask scheduler at {address}" in refusal(address)


@pytest.mark.parametrize("address", ["", "127.0.0.1", "tcp://127.0.0.1:port", "http://127.0.0.1:1"])
def test_what_is_not_an_address(address):
    assert "is not a scheduler's address" in refusal(address)


def test_a_cluster_with_no_workers(monkeypatch):
    monkeypatch.setattr("lreap.cluster.workers.WAIT_SECONDS", 0)
    with local_cluster(workers=0, threads=1) as cluster, with_key(cluster.security):
        assert "has no workers. Start some with: dask worker" in refusal(cluster.scheduler_address)


def test_a_client_that_is_closed(address):
    with connected(address) as other:
        pass
    with pytest.raises(lreap.LreapError, match="Lost contact"):
        ready_workers(other)


def test_a_worker_with_another_lreap_or_none(client, address):
    def set_version(version):
        for module in sys.modules["lreap"], sys.modules["lreap._version"]:
            vars(module).pop("__version__", None)
            if version:
                module.__version__ = version

    worker = ready_workers(client)[0].address
    try:
        for version, said in [("0.0.0", "lreap 0.0.0"), (None, "no working lreap")]:
            client.run(set_version, version, workers=[worker])
            assert f"The worker {worker} has {said}, and" in refusal(address)
    finally:
        client.run(set_version, lreap.__version__)


def test_a_worker_with_another_dask(client, address, tmp_path):
    def look_first_in(folder, wanted):
        from distributed.versions import _version_cached

        sys.path.insert(0, folder) if wanted else sys.path.remove(folder)
        _version_cached.cache_clear()

    metadata = tmp_path / "distributed-2020.1.0.dist-info" / "METADATA"
    metadata.parent.mkdir()
    metadata.write_text("Name: distributed\nVersion: 2020.1.0\n")
    client.run(look_first_in, str(tmp_path), True)
    try:
        assert "has distributed 2020.1.0, and this machine" in refusal(address)
    finally:
        client.run(look_first_in, str(tmp_path), False)
