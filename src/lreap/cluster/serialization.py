"""Values in transit, as plain bytes.

Arrays that Dask rebuilds may be read-only, for which numba compiles a second kernel, or start at
any address, which is slow. Those rebuilt here are as they were sent, and start on a cache line.
"""

import pickle
from typing import Any, TypeAlias

import numpy as np

from lreap.arrays import Array
from lreap.kernels.simd import aligned_zeros

# A pickle, and then the bytes of each array in it.
Frames: TypeAlias = list[Array]


def pack(value: object) -> Frames:
    """The arrays are not copied, so they must not change until the frames have arrived."""
    buffers: list[pickle.PickleBuffer] = []
    outline = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    parts = [memoryview(outline), *(buffer.raw() for buffer in buffers)]
    return [np.frombuffer(part, np.uint8) for part in parts]


def split(frames: Frames, count: int) -> list[Frames]:
    """`count` pieces of about equal size, which `unpack` takes in order."""
    cut = (np.array_split(part, count) for part in frames)
    return [list(piece) for piece in zip(*cut, strict=True)]


def unpack(*pieces: Frames) -> Any:
    """The value, in memory of its own."""
    return peek([_joined(parts) for parts in zip(*pieces, strict=True)])


def peek(frames: Frames) -> Any:
    """The value with no copy made, and so not fit for a kernel."""
    outline, *buffers = frames
    return pickle.loads(outline.data, buffers=buffers)


def _joined(parts: tuple[Array, ...]) -> Array:
    length = sum(map(len, parts))
    room = aligned_zeros(length // 4 + 1).view(np.uint8)[:length]
    return np.concatenate(parts, out=room)
