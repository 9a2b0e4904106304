"""Random subsets of the ratings that every pass, thread and shard agrees on without storing them.

Each rating has a fixed hash of its position. A sample rehashes these with one multiplication, and
keeps those below a threshold.
"""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from lreap.arrays import Offsets
from lreap.kernels.compile import inline

Hashes: TypeAlias = NDArray[np.uint32]
# A multiplier, an addend, and the threshold.
Sample: TypeAlias = tuple[int, int, int]

_RANGE = 2**32
_WORD, _ONES = 64, np.uint64(2**64 - 1)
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


def _sampled_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, at, sample = values
    kind = ir.VectorType(ir.IntType(32), _WORD)

    def repeated(place: int) -> Any:
        number = builder.trunc(builder.extract_value(sample, place), kind.element)
        first = builder.insert_element(kind(None), number, at.type(0))
        return builder.shuffle_vector(first, first, kind(None))

    data = context.make_array(signature.args[0])(context, builder, array).data
    hashes = builder.load(builder.bitcast(builder.gep(data, [at]), kind.as_pointer()), align=4)
    rehashed = builder.add(builder.mul(hashes, repeated(0)), repeated(1))
    below = builder.icmp_unsigned("<", rehashed, repeated(2))
    # The threshold that takes everything does not fit a lane.
    everything = builder.icmp_unsigned(">=", builder.extract_value(sample, 2), at.type(_RANGE))
    return builder.select(everything, at.type(-1), builder.bitcast(below, at.type))


def _typed(typing: Any, hashes: Any, at: Any, sample: Any) -> Any:
    return types.uint64(hashes, types.int64, types.UniTuple(types.int64, 3)), _sampled_bits


# A bit for each of the `_WORD` entries from `at` on, which is set if the sample takes it.
_sampled = intrinsic(_typed)


def _trailing_zeros(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.cttz(values[0], ir.IntType(1)(1))


# The place of the lowest bit that is set. One must be.
_lowest_bit = intrinsic(lambda typing, bits: (types.int64(types.uint64), _trailing_zeros))


@inline
def append_sampled(
    start: int, end: int, hashes: Hashes, sample: Sample, picked: Offsets, count: int
) -> int:
    """Append the sample's entries in `start:end` to `picked[:count]`. Returns the new count."""
    while start < end and start + _WORD <= len(hashes):
        bits = _sampled(hashes, start, sample) & (_ONES >> np.uint64(max(start + _WORD - end, 0)))
        while bits:
            picked[np.uint64(count)] = start + _lowest_bit(bits)
            bits &= bits - np.uint64(1)
            count += 1
        start += _WORD
    # The last few hashes of all do not fill a word.
    multiplier, addend, threshold = sample
    while start < end:
        picked[np.uint64(count)] = start
        count += ((hashes[start] * multiplier + addend) & (_RANGE - 1)) < threshold
        start += 1
    return count
