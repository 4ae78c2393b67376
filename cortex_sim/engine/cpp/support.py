"""The small C++ libraries that are the same for every network."""

import contextlib
import ctypes
import os
import threading
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cortex_sim.compiler import load_library
from cortex_sim.engine.cpp.templating import render

_loaders: dict[str, threading.Thread] = {}


@cache
def _load(name: str) -> ctypes.CDLL:
    effort = "-Og" if name == "building" else "-O1"  # A script waits for the first.
    return load_library("support", render(f"{name}.cpp"), ("-pthread", effort))


def _try_to_load(name: str) -> None:
    with contextlib.suppress(OSError, ValueError):  # `call` tries again, and raises.
        _load(name)


def begin_loading(*names: str) -> None:
    """Compile some libraries while the caller goes on."""
    for name in names:
        if name not in _loaders:
            _loaders[name] = threading.Thread(target=_try_to_load, args=[name])
            _loaders[name].start()


def _finish_loading() -> None:
    for loader in _loaders.values():
        loader.join()


# A child would inherit a loader's lock on the cache, and not the thread that releases it.
os.register_at_fork(before=_finish_loading)


def call(
    function: str, *arguments: int | float | NDArray[np.generic], library: str = "support"
) -> int:
    """Call a function of a library, with contiguous arrays as their addresses."""
    if library in _loaders:
        _loaders[library].join()
    entry = getattr(_load(library), function)
    entry.restype = ctypes.c_int64
    words = (
        ctypes.c_double(x)
        if isinstance(x, float)
        else ctypes.c_int64(address(x) if isinstance(x, np.ndarray) else x)
        for x in arguments
    )
    return int(entry(*words))


def address(array: NDArray[np.generic]) -> int:
    """Return where an array's first element lies."""
    return int(array.ctypes.data)


def checksum(array: NDArray[np.generic]) -> int:
    """Return a 64-bit checksum of a contiguous array of 32- or 64-bit values."""
    return call("checksum", array, array.nbytes)


def add_counts(keys: NDArray[np.generic], counts: NDArray[np.generic]) -> None:
    """Add how often each key occurs to `counts`. ``bincount`` would copy the keys to 64 bits."""
    call("count_keys", keys, len(keys), counts, library="building")


def stable_order(keys: NDArray[np.generic]) -> NDArray[np.int32]:
    """Return ``argsort`` of 32-bit keys from 0 up, in linear time and without a 64-bit result."""
    starts, order = np.zeros(int(keys.max()) + 2, np.int32), np.empty(len(keys), np.int32)
    add_counts(keys, starts[1:])
    np.cumsum(starts, out=starts)
    call("place_keys", keys, len(keys), starts, order, library="building")
    return order
