"""Finding a cluster's workers, and checking that they are fit to use."""

import pkgutil
import time
from typing import Any, NamedTuple

from distributed import Client

from lreap._version import __version__
from lreap.errors import LreapError

# How long to wait for a first worker.
WAIT_SECONDS = 5.0
# The leading parts of each version that must agree, for pickles and messages to be understood.
_SCHEDULER_PACKAGES = {"python": 2, "distributed": 3}
_WORKER_PACKAGES = _SCHEDULER_PACKAGES | {"numpy": 1, "pandas": 1}


class Worker(NamedTuple):
    address: str
    threads: int
    # In bytes, or 0 for no limit.
    memory_limit: int
    # Dask gives no tasks to a worker that is near its limit.
    paused: bool


def present_workers(client: Client) -> list[Worker]:
    try:
        if client.status != "running" or client.scheduler is None:
            raise ConnectionError(f"the client is {client.status}")
        # Not `scheduler_info`, which answers from memory when it cannot get through.
        found = client.sync(client.scheduler.identity)["workers"]
    except OSError as error:
        raise LreapError(
            "Lost contact with the Dask scheduler. Check that it is running, and connect again."
        ) from error
    return [
        Worker(address, facts["nthreads"], facts["memory_limit"] or 0, facts["status"] == "paused")
        for address, facts in sorted(found.items())
    ]


def ready_workers(client: Any, wanted: int = 1, seconds: float | None = None) -> list[Worker]:
    """At least one worker, all with our versions. It waits a while for as many as are `wanted`."""
    if not isinstance(client, Client) or client.asynchronous:
        raise LreapError(
            f"client must be a distributed.Client that is not asynchronous, not {client!r}. "
            "Make one with distributed.Client(address)."
        )
    deadline = time.monotonic() + (WAIT_SECONDS if seconds is None else seconds)
    while len(workers := present_workers(client)) < wanted and time.monotonic() < deadline:
        time.sleep(0.1)
    if not workers:
        address = client.scheduler_info()["address"]
        raise LreapError(
            f"The Dask cluster at {address} has no workers. Start some with: dask worker {address}"
        )
    _check_versions(client)
    return workers


def _check_versions(client: Client) -> None:
    found: Any = client.get_versions()
    ours = found["client"]["packages"]
    for place, theirs, packages in [
        ("The scheduler", found["scheduler"], _SCHEDULER_PACKAGES),
        *((f"The worker {at}", each, _WORKER_PACKAGES) for at, each in found["workers"].items()),
    ]:
        for package, parts in packages.items():
            version = theirs["packages"].get(package)
            if str(version).split(".")[:parts] != str(ours[package]).split(".")[:parts]:
                raise _mismatch(place, package, version, ours[package])

    # Asked by a function of Python's own, which is there even if lreap is not.
    question = pkgutil.resolve_name, "lreap:__version__"
    answers = client.run(*question, on_error="return")
    versions = {f"The worker {address}": answer for address, answer in answers.items()}
    try:
        versions["The scheduler"] = client.run_on_scheduler(*question)
    except ImportError as error:
        versions["The scheduler"] = error
    for place, version in versions.items():
        # A worker that has just died is dealt with when it is first used.
        if version != __version__ and not isinstance(version, OSError):
            raise _mismatch(place, "lreap", version, __version__)


def _mismatch(place: str, package: str, theirs: object, ours: str) -> LreapError:
    has = f"{package} {theirs}" if isinstance(theirs, str) else f"no working {package}"
    return LreapError(
        f"Version mismatch. {place} has {has}, and this machine has {package} {ours}. "
        "Install the same versions on the scheduler and every worker, and restart them."
    )
