"""Settings remember what they were tuned on, since a test on the same ratings flatters them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lreap.arrays import Array
from lreap.data.log import EventLog
from lreap.errors import LreapError
from lreap.evaluation.split import Split
from lreap.training.algorithm import Algorithm

# A test that holds a twentieth of the ratings misses so many of them once in 700 times.
_SAMPLE = 128


def sample_of(ratings: EventLog) -> frozenset[int]:
    """The hashes of some events, and one of them all. The order of the rows has no effect."""
    hashes = _hashes(ratings)
    return frozenset([*np.unique(hashes)[:_SAMPLE].tolist(), int(hashes.sum())])


def refuse_tuned_on_test(models: Mapping[str, Any], splits: Sequence[Split]) -> None:
    tuned = {name: m for name, m in models.items() if isinstance(m, Algorithm) and m.tuned_on}
    if not tuned:
        return
    testing = np.any([split.testing for split in splits], axis=0)
    hashes = _hashes(splits[0].ratings)
    # A small test may miss the sample, but any part of the very same ratings was tuned on.
    whole = int(hashes.sum())
    for name, model in tuned.items():
        sample = np.fromiter(model.tuned_on, np.uint64)
        if np.isin(sample, hashes[testing]).any() or whole in model.tuned_on:
            raise LreapError(
                f"The settings of {name} were tuned on ratings that are in this test, which would "
                "flatter them. Tune within each split with --tune, or test on other ratings."
            )


def _hashes(ratings: EventLog) -> Array:
    table = {
        "user": pd.util.hash_array(ratings.users.names.astype(object))[ratings.rows],
        "item": pd.util.hash_array(ratings.items.names.astype(object))[ratings.columns],
        "time": np.nan_to_num(np.floor(ratings.column("times"))),
    }
    return pd.util.hash_pandas_object(pd.DataFrame(table), index=False).to_numpy()
