"""The one way in which kernels are compiled."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger(__name__)

# Sums may be reordered to fill vector lanes. NaN and infinity keep their meaning, so that a fit
# that diverges is noticed.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
# Modules whose functions are compiled into kernels in other files.
_SHARED_MODULES = ("compile.py", "simd.py", "pairs.py", "rows.py", "sampling.py")


@cache
def _shared_code_digest() -> str:
    sources = (Path(__file__).with_name(name) for name in _SHARED_MODULES)
    return hashlib.sha256(b"".join(p.read_bytes() for p in sources if p.exists())).hexdigest()


@cache
def _announce_compiling() -> None:
    log.info("Compiling kernels for this machine. This happens once; later runs use the cache.")


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's disk cache, which by itself misses a change to a helper in another file."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _shared_code_digest())

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _announce_compiling()
        return compiled


def kernel(function: Function) -> Function:
    """Compile on first call, as serial code that releases the GIL, and cache it on disk."""
    return _cached(function, _OPTIONS)


def ordered_kernel(function: Function) -> Function:
    """A kernel that rounds as it is written, for loops that both sum and store.

    Such a loop is compiled in a vector and a scalar form, and the distance between its arrays
    picks one. If sums could be reordered, the result would depend on the allocator.
    """
    return _cached(function, {**_OPTIONS, "fastmath": False})


def _cached(function: Function, options: dict[str, Any]) -> Function:
    dispatcher = numba.njit(**options)(function)
    try:
        dispatcher._cache = _KernelCache(function)
    except RuntimeError:
        log.debug("No writable folder for the kernel cache; %s compiles on every run.", function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )
