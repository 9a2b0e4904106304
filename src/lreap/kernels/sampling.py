"""Random subsets of the ratings that every pass, thread and shard agrees on without storing them.

Each rating has a fixed hash of its position. A sample rehashes these with one multiplication, and
keeps those below a threshold.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lreap.arrays import Offsets
from lreap.kernels.compile import inline

Hashes: TypeAlias = NDArray[np.uint32]
# A multiplier, an addend, and the threshold.
Sample: TypeAlias = tuple[int, int, int]

_RANGE = 2**32
EVERYTHING: Sample = (1, 0, _RANGE)


def entry_hashes(first: int, count: int) -> Hashes:
    """Hashes of the ratings at positions `first` and onwards."""
    mixed = np.arange(count, dtype=np.uint32) + np.uint32(first % _RANGE)
    for multiplier in (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35):
        mixed *= np.uint32(multiplier)
        mixed ^= mixed >> 15
    return mixed


def new_sample(random: np.random.Generator, share: float) -> Sample:
    """A sample that takes each rating with chance `share`."""
    multiplier, addend = random.integers(_RANGE, size=2).tolist()
    return multiplier | 1, addend, round(share * _RANGE)


@inline
def append_sampled(
    start: int, end: int, hashes: Hashes, sample: Sample, picked: Offsets, count: int
) -> int:
    """Append the sample's entries in `start:end` to `picked[:count]`. Returns the new count."""
    multiplier, addend, threshold = sample
    # No branch: a coin toss would defeat the branch predictor.
    for entry in range(np.uint64(start), np.uint64(end)):
        picked[np.uint64(count)] = entry
        count += ((hashes[entry] * multiplier + addend) & (_RANGE - 1)) < threshold
    return count
