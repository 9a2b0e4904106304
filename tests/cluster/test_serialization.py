import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from lreap.cluster.serialization import pack, split, unpack

ARRAYS = arrays.arrays(
    st.sampled_from([np.float32, np.float64, np.int32, np.uint64, np.bool_]),
    arrays.array_shapes(min_dims=0, min_side=0),
)


def as_from_dask(part):
    """Read-only, and at an odd address."""
    return np.frombuffer(b"." + part.tobytes(), np.uint8)[1:]


@given(st.lists(ARRAYS, max_size=3), st.integers(1, 9))
def test_arrays_arrive_equal_writable_and_aligned(sent, count):
    pieces = [list(map(as_from_dask, piece)) for piece in split(pack(("a", sent)), count)]
    word, arrived = unpack(*pieces)
    assert word == "a"
    for before, after in zip(sent, arrived, strict=True):
        np.testing.assert_array_equal(before, after, strict=True)
        assert after.flags.writeable
        assert after.size == 0 or after.ctypes.data % 64 == 0


def test_what_arrives_is_a_copy():
    reused = np.ones((3, 4), np.float32)
    whole, strided = unpack(pack((reused, reused[:, ::2])))
    reused[:] = 0
    assert (whole.sum(), strided.sum()) == (12, 6)
