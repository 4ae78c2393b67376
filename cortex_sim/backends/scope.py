"""A private Brian2 device for the length of a ``with`` block."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from os import PathLike

import numpy as np
from brian2 import prefs

from cortex_sim.backends.active import active, overriding
from cortex_sim.backends.standalone import StandaloneDevice
from cortex_sim.backends.targets import TARGETS
from cortex_sim.engine import CortexDevice

BACKENDS = ("cpu", *TARGETS)

_PINNED = {
    "core.default_float_dtype": np.float64,
    "core.network.default_schedule": ["start", "groups", "thresholds", "synapses", "resets", "end"],
    "core.stop_on_keyboard_interrupt": False,  # a half-trained model must not pass for a whole one
    "logging.warn_for_unused_objects": False,
}
_lock = threading.RLock()


@contextmanager
def use_backend(
    name: str, seed: int | None = None, build_only: str | PathLike[str] | None = None
) -> Iterator[CortexDevice]:
    """Build and run Brian2 objects on backend `name`, with random numbers from `seed`.

    The caller's device, default clock and preferences are untouched, and with a seed so is the
    state of NumPy's generator. Brian2 has one active device for the whole process, so threads
    take turns. With `build_only`, a run only writes its project to that folder and compiles it,
    which needs no GPU.
    """
    if name not in BACKENDS:
        raise ValueError(f"backend must be one of {list(BACKENDS)}, not {name!r}")
    if name == "cpu" and build_only is not None:
        raise ValueError("the backend 'cpu' has no project to build: choose 'cuda'")
    device = CortexDevice() if name == "cpu" else StandaloneDevice(name)
    with _lock, active(device), overriding(prefs, _PINNED):
        device.activate(build_only=build_only)
        with nullcontext() if seed is None else _seeded(device, seed):
            yield device


def check_backend(name: str) -> None:
    """Raise now whatever stops this machine from using the backend."""
    with use_backend(name):
        pass


@contextmanager
def _seeded(device: CortexDevice, seed: int) -> Iterator[None]:
    before = device.get_random_state()
    device.seed(seed)
    try:
        yield
    finally:
        device.set_random_state(before)
