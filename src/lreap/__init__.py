"""Rankings and recommendations from ratings and events. `__all__` is the public API."""

import lazy_loader

from lreap.collector import collector_paused

# The stub beside this file lists the names. Each is imported on first use, so that `lreap --help`
# does not wait for NumPy, pandas or numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = collector_paused()(__getattr__)
