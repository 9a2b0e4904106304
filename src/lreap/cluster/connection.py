"""A client for the cluster that a command names."""

import asyncio
import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import dask
from distributed import Client, KilledWorker, LocalCluster, Security
from distributed.comm.core import connect
from distributed.versions import VersionMismatchWarning

from lreap.cluster.interrupts import ctrl_c_deferred
from lreap.cluster.partitions import LARGE_GRAPHS
from lreap.cluster.workers import ready_workers
from lreap.errors import LreapError
from lreap.training.threads import thread_count

LOCAL = "local"
CONNECT_SECONDS = 5.0
_LOOPBACK = "127.0.0.1"
# Dask always opens an HTTP port. With no routes, it serves nothing there.
_NO_PAGES: dict[str, list[str]] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
# Dask would give up for good on a worker that is not back 15 s after it died.
_SLOW_RESTARTS = {"distributed.deploy.lost-worker-timeout": "1h"}


@contextmanager
def connected(
    address: str, workers: int | None = None, threads: int | None = None, spills: bool = False
) -> Iterator[Client]:
    """A client with workers that are fit to use. `LOCAL` starts them, to share the `threads`.

    If the job `spills` to disk, each of those is held to an equal share of the memory.
    """
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(LARGE_GRAPHS))
        stack.enter_context(_quiet_dask())
        if address == LOCAL:
            cores = thread_count(threads)
            count = workers or cores
            with ctrl_c_deferred():
                cluster = stack.enter_context(
                    local_cluster(count, max(cores // count, 1), "auto" if spills else 0)
                )
            address, security = cluster.scheduler_address, cluster.security
        else:
            _check_address(address)
            _check_answers(address)
            security = None
        client = stack.enter_context(
            Client(address, security=security, direct_to_workers=True, set_as_default=False)
        )
        ready_workers(client)
        try:
            yield client
        except KilledWorker as error:
            raise LreapError(
                "A job keeps killing its worker. Check the workers' logs, and that they have the "
                "memory."
            ) from error
        except CancelledError as error:
            raise LreapError(
                "The cluster dropped a job. Check that its scheduler is running, and try again."
            ) from error


@contextmanager
def local_cluster(
    workers: int, threads: int, memory_limit: str | int = 0
) -> Iterator[LocalCluster]:
    """A cluster that lets in only those who have its key, which is made anew.

    Every host is given, or Dask would listen on all interfaces and look for a public route.
    """
    with (
        dask.config.set(_NO_PAGES),
        dask.config.set(_SLOW_RESTARTS),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            processes=True,
            host=_LOOPBACK,
            protocol="tls://",
            security=_new_key(),
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            # With a limit, Dask pauses a worker at 80% of it, even if it has nothing to spill.
            memory_limit=memory_limit,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _new_key() -> Security:
    try:
        key: Security = Security.temporary()
    except ImportError as error:
        raise LreapError(
            "A local cluster needs the package cryptography, to keep other accounts out. Install "
            "the cluster extra again: pip install '.[cluster]'"
        ) from error
    return key


def _check_answers(address: str) -> None:
    """A client would wait for ever for the greeting of a server that is not Dask."""

    async def greet() -> None:
        async with asyncio.timeout(CONNECT_SECONDS):
            link = await connect(address, **Security().get_connection_args("client"))
            await link.close()

    try:
        asyncio.run(greet())
    except Exception as error:
        # Whatever answers on a wrong port, or with other TLS settings, fails in its own way.
        raise LreapError(
            f"Cannot reach a Dask scheduler at {address} ({str(error) or 'no answer'}). Check the "
            "address, and that the scheduler is running."
        ) from error


def _check_address(address: str) -> None:
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme in ("tcp", "tls") and parts.hostname and parts.port:
            return
    except ValueError:
        pass
    raise LreapError(
        f"{address!r} is not a scheduler's address. Give tcp://HOST:PORT, tls://HOST:PORT or "
        f"{LOCAL}."
    )


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs a traceback for each fault that is reported here in a sentence, or survived."""
    log = logging.getLogger("distributed")
    level = log.level
    log.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            yield
    finally:
        log.setLevel(level)
