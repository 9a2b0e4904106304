"""Rankings and recommendations from ratings and events. `__all__` is the public API."""

import lazy_loader

# The stub beside this file lists the names. Each is imported on first use, so that `lreap --help`
# does not wait for NumPy, pandas or numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
