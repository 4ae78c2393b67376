"""The small C++ library that is the same for every network (templates/support.cpp)."""

import contextlib
import ctypes
import threading
from functools import cache
from pathlib import Path
from typing import Any

import brian2
import numpy as np
from numpy.typing import NDArray

from cortex_sim.compiler import load_library
from cortex_sim.engine.templating import TEMPLATES

_BRIAN_HEADERS = Path(brian2.__file__).parent / "devices" / "cpp_standalone" / "brianlib"
_POINTER, _INTEGER = ctypes.c_void_p, ctypes.c_int64
_SIGNATURES = {
    "fingerprint": (_INTEGER, _POINTER, _INTEGER),
    "count_keys": (None, _POINTER, _INTEGER, _POINTER),
    "place_keys": (None, _POINTER, _INTEGER, _POINTER, _POINTER),
    "start_team": (_POINTER, _INTEGER),
    "stop_team": (None, _POINTER),
}


@cache
def _load() -> ctypes.CDLL:
    source = TEMPLATES.get_template("support.cpp").render()
    loaded = load_library("support", source, (f"-I{_BRIAN_HEADERS}", "-pthread", "-O1"))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def _try_to_load() -> None:
    with contextlib.suppress(OSError):  # `library` tries again, and raises
        _load()


@cache
def begin_loading() -> threading.Thread:
    """Compile the library while the caller goes on to build a network."""
    thread = threading.Thread(target=_try_to_load)
    thread.start()
    return thread


@cache
def library() -> ctypes.CDLL:
    """The loaded library."""
    begin_loading().join()
    return _load()


def address(array: NDArray[Any]) -> int:
    """Where an array's first element lies."""
    return int(array.ctypes.data)


@cache
def grower(dimensions: int, kind: str) -> int:
    """The address of the function that resizes Brian2's dynamic arrays of this C++ type."""
    return ctypes.cast(getattr(library(), f"grow_{dimensions}_{kind}"), _POINTER).value or 0


def fingerprint(array: NDArray[Any]) -> int:
    """A 64-bit checksum of a contiguous array of 32- or 64-bit values."""
    return int(library().fingerprint(address(array), array.nbytes))


def add_counts(keys: NDArray[np.int32], counts: NDArray[np.int32]) -> None:
    """Add how often each key occurs to `counts`. ``bincount`` would copy the keys to 64 bits."""
    library().count_keys(address(keys), len(keys), address(counts))


def stable_order(keys: NDArray[np.int32]) -> NDArray[np.int32]:
    """``argsort`` of keys from 0 up, in linear time and without a 64-bit result."""
    starts, order = np.zeros(int(keys.max()) + 2, np.int32), np.empty(len(keys), np.int32)
    add_counts(keys, starts[1:])
    np.cumsum(starts, out=starts)
    library().place_keys(address(keys), len(keys), address(starts), address(order))
    return order
