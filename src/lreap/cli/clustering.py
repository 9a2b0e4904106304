"""The flags that send a long job to a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from lreap.limits import MAX_WORKERS

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from distributed import Client

    from lreap.evaluation.jobs import Runner


class Cluster(NamedTuple):
    """What the flags asked for. With no `address`, the work is done in this process."""

    address: str | None
    workers: int | None

    @contextmanager
    def client(self, threads: int | None = None, spills: bool = False) -> Iterator[Client | None]:
        if self.address is None:
            yield None
            return
        from lreap.cluster.connection import connected

        with connected(self.address, self.workers, threads, spills) as client:
            yield client

    @contextmanager
    def executor(self, threads: int | None) -> Iterator[Executor | None]:
        with self.client(threads) as client:
            yield None if client is None else client.get_executor(pure=False)

    @contextmanager
    def runner(self, threads: int | None) -> Iterator[Callable[..., Runner]]:
        """`Runner`, with its executor and threads given. A worker runs a job on each thread."""
        from lreap.evaluation.jobs import Runner

        with self.executor(threads) as executor:
            yield partial(Runner, executor, threads if executor is None else 1)


def cluster_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --cluster and --workers, and pass them as the one argument `cluster`."""

    @click.option(
        "--cluster",
        metavar="ADDRESS",
        is_eager=True,  # since what -o names depends on it
        help="Work on the Dask cluster with this scheduler, such as tcp://host:8786. "
        "local starts one on this machine.",
    )
    @click.option(
        "--workers",
        type=click.IntRange(1, MAX_WORKERS),
        metavar="W",
        help="How many workers --cluster local starts. By default, one for each thread.",
    )
    @wraps(command)
    def with_cluster(cluster: str | None, workers: int | None, **arguments: Any) -> None:
        if workers and cluster != "local":
            raise click.UsageError(
                "--workers goes with --cluster local. An existing cluster uses all that it has."
            )
        command(cluster=Cluster(cluster, workers), **arguments)

    return with_cluster
