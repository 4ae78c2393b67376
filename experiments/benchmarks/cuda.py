"""Checks CUDA against the CPU engine, and times both. It needs a GPU, but no network or data.

    python -m experiments.benchmarks.cuda [--scales 1 4 16] [--networks cuba ...]

Times are of the loop alone, and the CPU engine picks its own number of threads. Then MT-SNN
trains on the card beside SpikingJelly, which the extra "peers" installs.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial

from cortex_sim.backends import BACKENDS, check_backend
from cortex_sim.backends.toolkit import find_gpu
from cortex_sim.extras import require
from experiments.benchmarks import agreement, standard

MOST_SYNAPSES = 3e8
SYNAPSES = {"cuba": 3.2e5, "cobahh": 3.2e5, "brunel": 1.6e7, "stdp": 1e5}
"""At scale 1."""


def checks(backend: str, networks: list[str]) -> list[Callable[[], str]]:
    noisy = {"brunel", "stdp"}
    return [
        *(
            partial(agreement.same_statistics if k in noisy else agreement.same_spikes, backend, k)
            for k in networks
        ),
        partial(agreement.column, backend),
        partial(agreement.mtsnn, backend),
    ]


def print_times(backend: str, networks: list[str], scales: list[int], seconds: float) -> None:
    print(f"| Network | Neurons | CPU, s | {backend}, s | Ratio |")
    for name in networks:
        for scale in (each for each in scales if each * SYNAPSES[name] <= MOST_SYNAPSES):
            runs = (agreement.simulate(each, name, seconds, scale) for each in ("cpu", backend))
            (monitor, ours), (_, theirs) = runs
            cells = f"{len(monitor.count):,} | {ours:.3g} | {theirs:.3g} | {ours / theirs:.2f}x"
            print(f"| {name} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(standard.SECONDS)
    parser.add_argument("--networks", nargs="+", choices=names, default=names)
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 8, 64])
    parser.add_argument("--seconds", type=float, default=0.5, help="of simulated time")
    parser.add_argument("--lengths", nargs="+", type=int, default=[150, 2000], help="for MT-SNN")
    parser.add_argument("--backend", choices=BACKENDS[1:], default="cuda")
    options = parser.parse_args()
    try:
        check_backend(options.backend)
        require("the comparison with SpikingJelly", "mtsnn,peers", "torch", "spikingjelly")
    except (OSError, ModuleNotFoundError) as error:
        sys.exit(f"error: {error}")
    from experiments.benchmarks import mtsnn

    on_card, failures = options.backend == "cuda", 0
    print(find_gpu() if on_card else "No GPU is in use")
    for check in checks(options.backend, options.networks):
        try:
            print(f"agrees: {check()}", flush=True)
        except AssertionError as error:
            failures += 1
            print(f"DIFFERS: {check}: {error}", flush=True)
    print_times(options.backend, options.networks, options.scales, options.seconds)
    mtsnn.print_table(options.lengths, "cuda" if on_card else "cpu")
    sys.exit(failures)


if __name__ == "__main__":
    main()
