import gc

import pytest

from lreap.collector import collector_paused


@pytest.mark.parametrize("on", [False, True])
def test_the_collector_is_left_as_it_was_found_even_after_an_error(on):
    gc.enable() if on else gc.disable()
    with pytest.raises(KeyError), collector_paused():
        raise KeyError(during := gc.isenabled())
    after = gc.isenabled()
    gc.enable()
    assert (during, after) == (False, on)
