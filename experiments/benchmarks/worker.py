"""One measurement, in a process of its own: ``worker SIMULATOR NETWORK SECONDS SCALE``.

Prints the time of the loop, the firing rate and the peak megabytes: of this process, plus those
of standalone mode's program. For 0 seconds, it times repeated short runs.
"""

import json
import sys
from importlib import import_module

from experiments.measure import own_megabytes, run_measured

PEERS = {"NEST": "in_nest", "ANNarchy": "in_annarchy"}


def main(simulator: str, name: str, seconds: float, scale: int) -> None:
    module = import_module(f"experiments.benchmarks.{PEERS.get(simulator, 'in_brian2')}")
    if simulator in PEERS:
        result = module.simulate(name.removeprefix("standard."), seconds)
    elif seconds == 0:
        result = module.overhead(simulator, name), 0
    else:
        result = module.simulate(simulator, name, seconds, scale)
    megabytes = own_megabytes()
    if "standalone" in simulator:
        megabytes += run_measured(["./main", "--results_dir", "results/"], cwd="standalone")[2]
    print(json.dumps([*map(float, result), megabytes]))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], float(sys.argv[3]), int(sys.argv[4]))
