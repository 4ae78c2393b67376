"""A private Brian2 device for the length of a ``with`` block."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import numpy as np
from brian2 import prefs

from cortex_sim.engine import CortexDevice

BACKENDS = ("cpu",)

_PINNED = {
    "core.default_float_dtype": np.float64,
    "core.network.default_schedule": ["start", "groups", "thresholds", "synapses", "resets", "end"],
    "core.stop_on_keyboard_interrupt": False,  # a half-trained model must not pass for a whole one
    "logging.warn_for_unused_objects": False,
}
_devices = import_module("brian2.devices.device")  # `brian2.devices.device` is also a proxy's name
_lock = threading.RLock()


@contextmanager
def use_backend(name: str, seed: int = 0) -> Iterator[CortexDevice]:
    """Build and run Brian2 objects on backend `name`, with random numbers from `seed`.

    The caller's device, default clock, preferences and random state are untouched. Brian2 has
    one active device for the whole process, so threads take turns.
    """
    if name not in BACKENDS:
        raise ValueError(f"backend must be one of {list(BACKENDS)}, not {name!r}")
    with _lock:
        device, previous = CortexDevice(), _devices.active_device
        settings = {key: prefs[key] for key in _PINNED}
        try:
            vars(_devices)["active_device"] = device
            prefs.update(_PINNED)
            device.activate()
            device.stream.detach(seed)
            yield device
        finally:
            vars(_devices)["active_device"] = previous
            prefs.update(settings)
