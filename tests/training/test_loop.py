import re
from functools import partial

import numpy as np
import pytest

from lreap import LREAP, LreapError, ModelFileError
from lreap.data.views import to_matrix
from lreap.recommender.estimators import PaperLREAP
from lreap.training.loop import train
from lreap.training.shards import LocalShards
from lreap.training.threads import thread_pool
from lreap.training.trainer import Run
from tests.long_tailed import long_tailed

MATRIX = to_matrix(long_tailed(2_000))


def fit(algorithm, matrix=MATRIX, *, seed=0, threads=1, shards=None, **options):
    placement = partial(LocalShards, count=shards) if shards else LocalShards
    with thread_pool(threads) as pool:
        run = Run(seed, pool, placement)
        scorer = train(algorithm.resolved(matrix, run), matrix, run, **options)
        return scorer.score_users(np.arange(20, dtype=np.int32))


def interrupt(stage, done, total):
    raise KeyboardInterrupt


def test_the_same_bits_at_any_thread_count_when_work_is_really_shared():
    matrix, algorithm = to_matrix(long_tailed(70_000)), LREAP(steps=4)
    assert fit(algorithm, matrix).tobytes() == fit(algorithm, matrix, threads=3).tobytes()


def test_a_fit_stops_once_its_loss_settles():
    taken = []
    fit(PaperLREAP(steps=5000, tolerance=1e-2), progress=lambda _, done, __: taken.append(done))
    assert 75 <= taken[-1] < 1000


def test_a_checkpoint_resumes_to_the_same_bits_and_under_other_sharding(tmp_path):
    algorithm, file = LREAP(steps=8), tmp_path / "fit.checkpoint"
    with pytest.raises(KeyboardInterrupt):
        fit(algorithm, checkpoint=file, progress=interrupt)
    saved, taken = file.read_bytes(), []
    resumed = fit(algorithm, checkpoint=file, progress=lambda _, done, __: taken.append(done))
    assert taken[0] == 2
    assert resumed.tobytes() == fit(algorithm).tobytes()
    file.write_bytes(saved)
    np.testing.assert_allclose(fit(algorithm, checkpoint=file, shards=3), resumed, atol=2e-3)


def test_another_fits_checkpoint_or_a_damaged_one_is_refused_and_kept(tmp_path):
    file = tmp_path / "fit.checkpoint"
    fit(LREAP(steps=2), checkpoint=file)
    saved = file.read_bytes()
    with pytest.raises(LreapError, match="another fit: it differs in its seed"):
        fit(LREAP(steps=2), seed=1, checkpoint=file)
    assert file.read_bytes() == saved
    file.write_bytes(saved[:-9])
    with pytest.raises(ModelFileError, match="damaged"):
        fit(LREAP(steps=2), checkpoint=file)


def test_a_fit_too_large_for_memory_is_refused_with_its_estimate():
    with pytest.raises(LreapError, match=re.compile(r"needs about [\d,.]+ GB of memory")):
        fit(LREAP(anchors=1024, hidden=512), to_matrix(long_tailed(100_000, 50_000, 50_000)))


@pytest.mark.parametrize("bad", [{"seed": -1}, {"seed": 1.5}, {"threads": 0}, {"threads": 10**6}])
def test_bad_seeds_and_thread_counts_are_refused(bad):
    with pytest.raises(LreapError, match="must be a whole number"):
        fit(LREAP(steps=1), **bad)
