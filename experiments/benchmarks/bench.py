"""Takes measurements, each in a process of its own."""

import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from experiments.measure import run_measured

OURS, STANDALONE, RUNTIME = "cortex", "Brian2 standalone", "Brian2 runtime"
CHECKOUT = Path(__file__).parents[2]
RATE_TOLERANCE = 0.2  # the simulators differ in their random numbers and integrators


@dataclass
class Result:
    loop: float
    rate: float
    megabytes: float


@dataclass
class Bench:
    """Runs the code in `checkout`, in `scratch`, and keeps the ratios for the figure."""

    scratch: Path
    repeats: int
    checkout: Path = CHECKOUT
    ratios: dict[str, dict[str, float]] = field(default_factory=dict)
    disagreements: list[str] = field(default_factory=list)

    def call(self, folder: str, module: str, *arguments: object) -> tuple[str, float, float]:
        place = self.scratch / folder.replace(" ", "_")
        place.mkdir(exist_ok=True)
        environment = {
            **os.environ,
            "CORTEX_SIM_CACHE": str(place),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(self.checkout),
            "PYTHONDONTWRITEBYTECODE": "",
            "MPLBACKEND": "agg",
        }
        command = [sys.executable, "-m", f"experiments.benchmarks.{module}", *map(str, arguments)]
        return run_measured(command, cwd=place, env=environment)

    def simulate(self, simulator: str, name: str, seconds: float, scale: int = 1) -> Result:
        output, _, _ = self.call(f"{simulator}-{name}", "worker", simulator, name, seconds, scale)
        return Result(*json.loads(output.splitlines()[-1]))

    def script(self, device: str) -> dict[str, float]:
        """The seconds of the whole CUBA script from a cold cache, and then from a warm one."""
        shutil.rmtree(self.scratch / "script", ignore_errors=True)
        return {cache: self.call("script", "cuba_script", device)[1] for cache in ("cold", "warm")}

    def compare(
        self, name: str, seconds: float, simulators: Sequence[str], scale: int = 1
    ) -> dict[str, Result]:
        """Each simulator's best result on one network."""
        tries: dict[str, list[Result]] = {each: [] for each in simulators}
        for _ in range(self.repeats):
            for each in simulators:
                tries[each].append(self.simulate(each, name, seconds, scale))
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
