"""Runs a network on one of Brian2's devices, ours among them."""

import time
from importlib import import_module
from typing import Any

import brian2

import cortex_sim  # noqa: F401  (makes the device available)
from cortex_sim.engine.adapter.public import last_run_time

SIMULATORS: dict[str, tuple[str, dict[str, Any]]] = {
    "cortex": ("cortex", {"threads": 1}),
    "cortex, 2 threads": ("cortex", {"threads": 2}),
    "cortex, default": ("cortex", {}),
    "cortex, float32": ("cortex", {"threads": 1}),
    "Brian2 runtime": ("runtime", {}),
    "Brian2 standalone": ("cpp_standalone", {"directory": "standalone"}),
}


def build(simulator: str, name: str, scale: int = 1) -> list[Any]:
    """Select the device, and make the network `name`, such as "standard.cuba"."""
    device, options = SIMULATORS[simulator]
    if simulator.endswith("float32"):
        brian2.prefs.core.default_float_dtype = brian2.float32
    brian2.set_device(device, **options)
    brian2.seed(1)
    module, _, function = name.partition(".")
    make = getattr(import_module(f"experiments.benchmarks.{module}"), function)
    objects: list[Any] = make(scale) if scale > 1 else make()
    return objects


def simulate(simulator: str, name: str, seconds: float, scale: int) -> tuple[float, float]:
    """The time of the loop, and the mean firing rate."""
    objects = build(simulator, name, scale)
    brian2.Network(objects).run(seconds * brian2.second, namespace={})
    if getattr(brian2.get_device(), "python_objects", None):
        raise RuntimeError(f"not compiled: {brian2.device.python_objects}")
    return last_run_time(brian2.get_device()), objects[-1].num_spikes / len(
        objects[-1].source
    ) / seconds


def overhead(simulator: str, name: str, repeats: int = 50) -> float:
    """The median time of a repeated ``run`` of one step."""
    network, times = brian2.Network(build(simulator, name)), []
    step = brian2.defaultclock.dt
    for _ in range(repeats):
        started = time.perf_counter()
        network.run(step)
        times.append(time.perf_counter() - started)
    return sorted(times)[repeats // 2]
