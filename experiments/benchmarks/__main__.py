"""Times our engine beside its peers: ``python -m experiments.benchmarks [SECTION ...]``.

Every measurement has a process of its own. The simulators take turns, and each keeps its best
time. The command fails if their firing rates disagree.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from experiments.benchmarks import standard, varied
from experiments.benchmarks.figure import plot_ratios
from experiments.measure import run_measured

OURS, STANDALONE, RUNTIME = "cortex", "Brian2 standalone", "Brian2 runtime"
PEERS = (RUNTIME, STANDALONE, "NEST", "ANNarchy")
RATE_TOLERANCE = 0.2  # the simulators differ in their random numbers and integrators


@dataclass
class Result:
    loop: float
    rate: float
    megabytes: float


@dataclass
class Bench:
    """Runs measurements in `scratch`, and keeps the ratios for the figure."""

    scratch: Path
    repeats: int
    ratios: dict[str, dict[str, float]] = field(default_factory=dict)
    disagreements: list[str] = field(default_factory=list)

    def call(self, folder: str, module: str, *arguments: object) -> tuple[str, float, float]:
        place = self.scratch / folder.replace(" ", "_")
        place.mkdir(exist_ok=True)
        environment = {
            **os.environ,
            "CORTEX_SIM_CACHE": str(place),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        command = [sys.executable, "-m", f"experiments.benchmarks.{module}", *map(str, arguments)]
        return run_measured(command, cwd=place, env=environment)

    def compare(
        self, name: str, seconds: float, simulators: Sequence[str], scale: int = 1
    ) -> dict[str, Result]:
        """Each simulator's best result on one network."""
        tries: dict[str, list[Result]] = {each: [] for each in simulators}
        for _ in range(self.repeats):
            for each in simulators:
                output, _, _ = self.call(f"{each}-{name}", "worker", each, name, seconds, scale)
                tries[each].append(Result(*json.loads(output.splitlines()[-1])))
        best = {each: min(results, key=lambda r: r.loop) for each, results in tries.items()}
        for each, result in best.items():
            result.megabytes = min(other.megabytes for other in tries[each])  # without a compiler
            if abs(result.rate - best[OURS].rate) > RATE_TOLERANCE * best[OURS].rate:
                self.disagreements.append(
                    f"{name}: {each} {result.rate} Hz, ours {best[OURS].rate} Hz"
                )
        return best

    def table(self, module: str, durations: dict[str, float], peers: Sequence[str]) -> None:
        """Print loop seconds for each simulated second, and the ratio to the fastest peer."""
        leads = []
        for name, seconds in durations.items():
            results = self.compare(f"{module}.{name}", seconds, [OURS, *peers])
            self.ratios[name] = {each: results[each].loop / results[OURS].loop for each in peers}
            leads.append(min(self.ratios[name].values()))
            cells = [
                f"{each} {r.loop / seconds:.4f} s ({r.rate:.1f} Hz)" for each, r in results.items()
            ]
            print(f"{name}: {leads[-1]:.1f}x; {', '.join(cells)}", flush=True)
        print(f"geometric mean: {geometric_mean(leads):.1f}x")


def threads(bench: Bench) -> None:
    for name, seconds in standard.SECONDS.items():
        results = bench.compare(
            f"standard.{name}", seconds, [OURS, "cortex, 2 threads", "cortex, default"]
        )
        one, two, default = (each.loop for each in results.values())
        print(f"{name}: two threads {one / two:.2f}x, default {one / default:.2f}x", flush=True)


def start_up(bench: Bench) -> None:
    runs = bench.compare("standard.cuba", 0, [OURS, RUNTIME])
    ours, stock = runs[OURS].loop, runs[RUNTIME].loop
    print(f"a repeated run(): {1000 * ours:.2f} ms, 1/{stock / ours:.0f} of {1000 * stock:.0f} ms")
    seconds: dict[tuple[str, str], list[float]] = {}
    for _ in range(bench.repeats):
        for device in (OURS, STANDALONE):
            shutil.rmtree(bench.scratch / "script", ignore_errors=True)
            for cache in ("cold", "warm"):
                seconds.setdefault((device, cache), []).append(
                    bench.call("script", "cuba_script", device)[1]
                )
    for cache in ("cold", "warm"):
        ours, stock = min(seconds[OURS, cache]), min(seconds[STANDALONE, cache])
        print(f"the CUBA script, {cache}: {ours:.2f} s against {stock:.2f} s, {stock / ours:.1f}x")


def size(bench: Bench) -> None:
    for name, seconds in standard.SECONDS.items():
        for scale in (1, 10):
            results = bench.compare(f"standard.{name}", seconds / 2, [OURS, STANDALONE], scale)
            cells = [
                f"{each} {2 * r.loop / seconds:.3f} s, {r.megabytes:.0f} MB"
                for each, r in results.items()
            ]
            print(f"{name} x{scale}: {'; '.join(cells)}", flush=True)


SECTIONS: dict[str, Callable[[Bench], None]] = {
    "peers": lambda bench: bench.table("standard", standard.SECONDS, PEERS),
    "varied": lambda bench: bench.table("varied", varied.SECONDS, [STANDALONE]),
    "threads": threads,
    "start-up": start_up,
    "size": size,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--figure", type=Path, default=Path("benchmarks.png"))
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.repeats)
        for name in options.sections or SECTIONS:
            print(f"\n== {name}", flush=True)
            SECTIONS[name](bench)
    if bench.ratios:
        plot_ratios(bench.ratios).savefig(options.figure, dpi=110)
    if bench.disagreements:
        sys.exit("The firing rates disagree:\n" + "\n".join(bench.disagreements))


if __name__ == "__main__":
    main()
