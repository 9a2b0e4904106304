"""The one way in which kernels are compiled."""

import hashlib
import logging
import re
import sys
from collections.abc import Callable
from functools import cache, partial, wraps
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import overload

from lreap.collector import collector_paused

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger(__name__)

# Sums may be reordered to fill vector lanes. NaN and infinity keep their meaning, so that a fit
# that diverges is noticed.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
# What numba raises when its cache has no folder, cannot be read or written, or is cut short.
_CACHE_ERRORS = RuntimeError, OSError, EOFError, UnpicklingError


def kernel(function: Function, **changes: Any) -> Function:
    """Compile on first call, as serial code that releases the GIL, and cache it on disk."""
    jit, compiled = partial(numba.njit, function, **_OPTIONS | changes), None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        try:
            if compiled:
                return compiled(*arguments)
            with collector_paused():  # numba imports most of itself on the first call
                compiled = jit(cache=True)
                return compiled(*arguments)
        except _CACHE_ERRORS:
            try:
                jit(cache=True).recompile()  # empties the cache, which the next run fills again
            except _CACHE_ERRORS:
                _NOTES.warn_of_no_cache()
            compiled = jit()
            return compiled(*arguments)

    # numba misses a change to a helper in another file, but it keeps a cache for each name.
    function.__qualname__ += "_" + _source_digest(function.__module__)
    overload(call, _OPTIONS | changes, strict=False)(lambda *types: function)  # for other kernels
    return cast(Function, call)


def ordered_kernel(function: Function) -> Function:
    """A kernel that rounds as it is written, for loops that both sum and store.

    Such a loop is compiled in a vector and a scalar form, and the distance between its arrays
    picks one. If sums could be reordered, the result would depend on the allocator.
    """
    return kernel(function, fastmath=False)


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    helper = numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, helper)


@cache
def _source_digest(module: str) -> str:
    """A hash of a module, and of the kernel modules that it imports."""
    source = Path(str(sys.modules[module].__file__)).read_text("utf-8")
    helpers = map(_source_digest, re.findall(r"(?m)^from (lreap\.kernels\.\w+) import", source))
    return hashlib.sha256("".join([source, *helpers]).encode()).hexdigest()[:12]


class _CompileNotes(event.Listener):  # type: ignore[misc]
    """Says once that kernels are being compiled."""

    has_told = False
    has_warned = False

    def warn_of_no_cache(self) -> None:
        if not self.has_warned:
            log.warning(
                "Compiled kernels cannot be saved, so every start compiles them again. Set "
                "NUMBA_CACHE_DIR to a folder that this account can write to, and that lasts."
            )
            self.has_warned = self.has_told = True

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("lreap.") and not self.has_told:
            log.info(
                "Compiling code for this machine, which can take a minute. This happens once for "
                "each part of lreap, and later runs use the cache."
            )
            self.has_told = True

    def on_end(self, ended: Any) -> None: ...


_NOTES = _CompileNotes()
event.register("numba:compile", _NOTES)
