"""Times what must not grow with a network: ``python -m experiments.benchmarks.growth``."""

import os
import signal
import threading
import time

import numpy as np
from brian2 import BrianLogger, Network, NeuronGroup, Synapses, ms, second, set_device

import cortex_sim  # noqa: F401  (makes the device available)


def many_objects(count: int) -> str:
    """The milliseconds that each of `count` ``Synapses`` objects adds to each stage."""
    group = NeuronGroup(20, "dv/dt = (2 - v) / (10*ms) : 1", threshold="v > 1", reset="v = 0")
    moments = [time.perf_counter()]
    synapses = [Synapses(group, group, on_pre="v += 0.001") for _ in range(count)]
    moments.append(time.perf_counter())
    for each in synapses:
        each.connect(j="i")
    moments.append(time.perf_counter())
    Network(group, synapses).run(10 * ms)
    moments.append(time.perf_counter())
    make, connect, run = 1000 * np.diff(moments) / count
    return f"{make:.1f} ms to make, {connect:.1f} ms to connect, {run:.1f} ms in the first run"


def many_connects(count: int) -> str:
    """The milliseconds of each of `count` calls, which add 1,000 synapses each to one object."""
    group = NeuronGroup(1000, "v : 1", threshold="v > 1")
    synapses = Synapses(group, group, "w : 1", on_pre="v += w")
    started = time.perf_counter()
    for call in range(count):
        synapses.connect(i=call % 1000, j=np.arange(1000))
    return f"{1000 * (time.perf_counter() - started) / count:.2f} ms a call"


def interrupt_delay() -> float:
    """The seconds from Ctrl-C to the end of a run, just after a quiet network starts to burst."""
    source = NeuronGroup(50, "", threshold="t > 20 * second")
    target = NeuronGroup(20_000, "v : 1")
    synapses = Synapses(source, target, on_pre="v = sin(v + 1)")
    synapses.connect()
    pressed = []

    def press() -> None:
        while target.v[0] == 0:
            time.sleep(0.01)
        pressed.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    Network(source, target, synapses).run(100 * second)
    return time.perf_counter() - pressed[0]


def main() -> None:
    BrianLogger.log_level_error()
    set_device("cortex")
    many_objects(2)  # compiles the kernels
    for count in (250, 1000, 4000):
        print(f"{count} Synapses objects: {many_objects(count)}")
        print(f"{count} connect calls: {many_connects(count)}")
    print(f"Ctrl-C in a burst, worst of five: {max(interrupt_delay() for _ in range(5)):.3f} s")


if __name__ == "__main__":
    main()
