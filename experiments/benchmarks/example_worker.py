"""Runs one of Brian2's examples up to its first ``run``: ``example_worker DEVICE SCRIPT SECONDS``.

That run lasts `SECONDS`, or with 0 as long as the script says but at most `PROBE` of wall time.
On our device, this prints the loop's time, the simulated time and the size of the network.
Standalone mode only builds its program, for the caller to time.
"""

import json
import os
import runpy
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import brian2
from brian2.core.namespace import get_local_namespace
from brian2.devices.device import all_devices

from cortex_sim.engine.adapter.public import last_run_time

PROBE = 0.3  # seconds
PROJECT = "standalone"


def measure(network: brian2.Network, seconds: float, namespace: Mapping[str, object]) -> None:
    """Time the network on our device, and print the result."""
    deadline: list[float] = []

    def stop_in_time(*_: object) -> None:
        deadline.append(time.perf_counter() + PROBE)
        if time.perf_counter() > deadline[0]:
            network.stop()

    objects, device = network.sorted_objects, brian2.get_device()
    groups = [each for each in objects if isinstance(each, brian2.NeuronGroup)]
    synapses = [each for each in objects if isinstance(each, brian2.Synapses)]
    device.threads, report = 1, stop_in_time if float(sys.argv[3]) == 0 else None
    stock_run(network, seconds * brian2.second, report, 0.01 * brian2.second, namespace, False)
    result = {
        "loop": last_run_time(device),
        "simulated": float(network.t_),
        "neurons": sum(map(len, groups)),
        "synapses": sum(map(len, synapses)),
    }
    print("\n" + json.dumps(result), flush=True)


def build(network: brian2.Network, seconds: float, namespace: Mapping[str, object]) -> None:
    """Build the standalone program, with one thread."""
    brian2.prefs.devices.cpp_standalone.openmp_threads = 0
    brian2.get_device().build_on_run = False
    stock_run(network, seconds * brian2.second, namespace=namespace, profile=False)
    brian2.get_device().build(directory=PROJECT, run=False)


def first_run(
    network: brian2.Network,
    duration: brian2.Quantity,
    *_: object,
    namespace: Mapping[str, object] | None = None,
    level: int = 0,
    **__: object,
) -> None:
    """Stand in for ``Network.run``, and end the process after the first run that has a length."""
    if float(duration) > 0:
        names = get_local_namespace(level + 1) if namespace is None else namespace
        (measure if sys.argv[1] == "cortex" else build)(
            network, float(sys.argv[3]) or float(duration), names
        )
        os._exit(0)


if __name__ == "__main__":
    stock_run, brian2.Network.run = brian2.Network.run, first_run
    chosen, script = all_devices[sys.argv[1]], Path(sys.argv[2])
    all_devices.update(runtime=chosen, cpp_standalone=chosen)
    brian2.set_device(chosen, build_on_run=chosen is all_devices["cortex"])
    brian2.seed(1)
    sys.path.insert(0, str(script.parent))
    runpy.run_path(str(script), run_name="__main__")
    sys.exit("the script has no run")
