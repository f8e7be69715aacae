"""The `kernel` decorator: Numba with no allocation, and a cache that notices edits to callees."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])

_OWN_IMPORT = re.compile(rb"^from (volery[\w.]*) import", re.MULTILINE)


@cache
def _fingerprint(file: str) -> str:
    """Hash a source file and everything of ours that it imports.

    Numba stamps its cache with the time of the kernel's own file, so a kernel would go on running
    the old code of a helper in another file.
    """
    source = Path(file).read_bytes()
    digest = hashlib.sha256(source)
    for name in _OWN_IMPORT.findall(source):
        digest.update(_fingerprint(sys.modules[name.decode()].__file__).encode())
    return digest.hexdigest()


class _StampedBySource:
    _py_file: str

    def get_source_stamp(self) -> str:
        return _fingerprint(self._py_file)


class ChosenFolder(_StampedBySource, caching.UserProvidedCacheLocator):
    """The folder named by NUMBA_CACHE_DIR."""


class BesideSource(_StampedBySource, caching.InTreeCacheLocator):
    """`__pycache__`, where it can be written."""


class UserFolder(_StampedBySource, caching.UserWideCacheLocator):
    """The user's cache folder."""


class Prebuilt(BesideSource):
    """`__pycache__` in an image, which is only read."""

    def ensure_cache_path(self) -> None:
        return None


_PREBUILT = os.environ.get("VOLERY_KERNELS") == "prebuilt"
_LOCATORS = ",".join(
    f"{__name__}.{kind.__name__}" for kind in ((Prebuilt,) if _PREBUILT else (ChosenFolder, BesideSource, UserFolder))
)
_dispatchers: list[Any] = []
_entries: dict[Any, Callable[..., Any]] = {}


def compilations() -> int:
    """How many kernels this process has compiled, for want of a cached copy."""
    return sum(sum(dispatcher.stats.cache_misses.values()) for dispatcher in _dispatchers)


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(function, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)
    if numba.config.DISABLE_JIT:
        return function
    # The setting is global: put it back, so that the user's own Numba code keeps its own cache.
    theirs, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, _LOCATORS
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = theirs
    if _PREBUILT:
        dispatcher._cache.save_overload = lambda *compiled: None
    _dispatchers.append(dispatcher)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function. A kernel that tries to allocate does not compile."""
    return _compile(function)


def inline_kernel(function: Function) -> Function:
    """A small kernel that is always merged into its callers, so that their loops can vectorise."""
    return _compile(function, forceinline=True)


def simd_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered so that its loops vectorise. Its inputs must be finite."""
    return _compile(function, fastmath=True)


def _kind(value: Any) -> Any:
    """All that decides its Numba type, which takes milliseconds to work out for a large record."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_kind, value)) if isinstance(value, tuple) else type(value)


def bound(function: Callable[..., Any], *fixed: Any, then: tuple[Any, ...] = ()) -> Callable[..., Any]:
    """A kernel with its first arguments fixed, and its types too: the rest must be like those in `then`.

    That skips Numba's search by type, which in a paced cycle costs more than most kernels do.
    """
    if numba.config.DISABLE_JIT:
        return partial(function, *fixed)
    if (key := (function, _kind((*fixed, *then)))) not in _entries:
        _entries[key] = function.compile(tuple(map(numba.typeof, (*fixed, *then))))  # type: ignore[attr-defined]
    return partial(_entries[key], *fixed)
