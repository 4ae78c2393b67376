"""Runs a network on a backend, and leaves Brian2's global state as it found it."""

from brian2.devices.device import all_devices

from cortex_sim.backends.scope import BACKENDS, check_backend, use_backend
from cortex_sim.backends.standalone import StandaloneDevice, room_for
from cortex_sim.backends.toolkit import CudaError

__all__ = ["BACKENDS", "CudaError", "check_backend", "room_for", "use_backend"]

all_devices["cortex_cuda"] = StandaloneDevice("cuda")
