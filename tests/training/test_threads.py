import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import ThreadpoolController, threadpool_info

from lreap.data.matrix import indptr_of
from lreap.training.threads import spans, thread_count, thread_pool


@given(st.lists(st.integers(0, 300), max_size=60))
def test_spans_cover_every_row_once(counts):
    cut = spans(indptr_of(np.array(counts, int)), size=100)
    assert [row for span in cut for row in range(*span)] == list(range(len(counts)))


def test_results_keep_their_order_and_errors_come_through():
    cut = [(n, n + 1) for n in range(200)]
    with thread_pool(4) as threads:
        assert threads.map(lambda first, last, k: first * k, cut, 2) == list(range(0, 400, 2))
        with pytest.raises(ZeroDivisionError):
            threads.map(lambda first, last: 1 / (first - 150), cut)


def test_no_blas_pool_nests_inside_ours():
    with thread_pool(2):
        assert {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"} <= {1}


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_follows_the_cores_allowed():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert thread_count(None) == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_jobs_that_overlap_in_one_process_give_blas_its_threads_back():
    blas = ThreadpoolController().select(user_api="blas")
    with blas.limit(limits=2):
        before = blas.info()
        first, second = thread_pool(1), thread_pool(1)
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert all(library["num_threads"] == 1 for library in blas.info())
        assert blas.info() == before
