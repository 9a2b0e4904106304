"""What the tests run on workers, and do to them."""

import os
from functools import partial

import dask
import numpy as np
import psutil

from lreap.data.views import to_matrix
from lreap.training.loop import train
from lreap.training.shards import LocalShards
from lreap.training.threads import thread_pool
from lreap.training.trainer import Run


class Probe:
    """A shard that reuses what it returns, as LREAP's does."""

    def __init__(self, factor, threads):
        self.factor, self.out = np.float32(factor), np.zeros(50_001, np.float32)

    def scaled(self, array):
        return np.multiply(array, self.factor, out=self.out)

    def flags(self, arrays):
        return [(array.flags.writeable, array.ctypes.data % 64) for array in arrays]

    def fail(self):
        raise ZeroDivisionError("a fault in the shard")


def key_variables(security):
    """Dask's configuration, as one sets it to reach a tls:// scheduler."""
    key = {
        "CA_FILE": security.tls_ca_file,
        "CLIENT__CERT": security.tls_client_cert,
        "CLIENT__KEY": security.tls_client_key,
    }
    return {f"DASK_DISTRIBUTED__COMM__TLS__{name}": text for name, text in key.items()}


def with_key(security):
    return dask.config.set(
        {
            name.removeprefix("DASK_").lower().replace("__", "."): text
            for name, text in key_variables(security).items()
        }
    )


def live_actors():
    from lreap.cluster.shard_actor import _actors

    return len(_actors)


def kill_a_worker(client):
    psutil.Process(min(client.run(os.getpid).values())).kill()


def sharded_here(algorithm, ratings, count):
    """The scorer that `count` shards give in this process."""
    matrix = to_matrix(ratings)
    with thread_pool(1) as threads:
        run = Run(0, threads, partial(LocalShards, count=count))
        return train(algorithm.resolved(matrix, run), matrix, run)


def assert_same_bits(scorer, other):
    np.testing.assert_equal(scorer.arrays(), other.arrays())
    np.testing.assert_equal(scorer.user_arrays(), other.user_arrays())
