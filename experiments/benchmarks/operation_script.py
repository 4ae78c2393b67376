"""Prints the seconds of 10,000 steps in which Python reads one variable and sets another."""

import time

from brian2 import (
    Hz,
    Network,
    PoissonGroup,
    SpikeMonitor,
    Synapses,
    ms,
    network_operation,
    second,
    seed,
    set_device,
)

import cortex_sim  # noqa: F401  (makes the device available)
from experiments.benchmarks.synaptic import leaky_neurons


def main() -> None:
    set_device("cortex", threads=1)
    seed(1)
    inputs, neurons = PoissonGroup(100, 20 * Hz), leaky_neurons(500)
    synapses = Synapses(inputs, neurons, on_pre="g += 0.01")
    synapses.connect(p=0.2)

    def control() -> None:
        neurons.drive = 1.6 - 0.5 * neurons.v[:].mean()

    network = Network(inputs, neurons, synapses, network_operation(control), SpikeMonitor(neurons))
    network.run(1 * ms)  # to compile
    began = time.perf_counter()
    network.run(1 * second)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main()
