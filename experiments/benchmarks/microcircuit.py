"""The microcircuit on our engine, cpp_standalone and NEST: rates, statistics, time and memory.

    python -m experiments.benchmarks.microcircuit [--scale 0.2] [--seconds 4] [--out results]

Each has one core and a process of its own. Statistics leave out a warm-up of 0.5 s. The command
fails unless ours agree with NEST's.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import brian2
import numpy as np
from matplotlib.figure import Figure
from scipy.stats import ks_2samp

from cortex_sim import analysis
from cortex_sim.cli.microcircuit import WARM_UP
from cortex_sim.engine.adapter.public import last_run_time
from cortex_sim.models import microcircuit_tables as tables
from cortex_sim.models.microcircuit import Microcircuit, Sizes
from cortex_sim.plots.style import line
from experiments.measure import run_measured

CORRELATED = 250
RATE_TOLERANCE = 0.15
MOST_DISTANCE = 0.15
"""Between two cumulative distributions. Two small samples may differ by more, by chance."""


class Run(NamedTuple):
    loop: float
    megabytes: float
    populations: dict[str, analysis.Spikes]


def in_brian2(device: str, scale: float, seconds: float, seed: int, spikes: Path) -> None:
    options = {"threads": 1} if device == "cortex" else {"directory": str(spikes.parent / "build")}
    brian2.set_device(device, **options)
    brian2.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (standalone mode's seed leaves NumPy alone)
    circuit = Microcircuit(scale)
    circuit.network.run(seconds * brian2.second, namespace={})
    i, t = circuit.spikes.i[:], circuit.spikes.t_[:]
    np.savez(spikes, loop=last_run_time(brian2.get_device()), i=i, t=t)


def measure(simulator: str, scale: float, seconds: float, seed: int) -> Run:
    """`loop` is for one simulated second."""
    sizes, total = Sizes.at(scale), WARM_UP + seconds
    with tempfile.TemporaryDirectory() as scratch:
        circuit, spikes = Path(scratch, "circuit.npz"), Path(scratch, "spikes.npz")
        np.savez(circuit, **vars(sizes), **{k: v for k, v in vars(tables).items() if k.isupper()})
        command: list[Any] = ["-m", "experiments.benchmarks.microcircuit_nest", circuit]
        if simulator != "NEST":
            command = ["-m", "experiments.benchmarks.microcircuit", "--one", simulator, scale]
        arguments = map(str, [sys.executable, *command, total, seed, spikes])
        megabytes = run_measured(list(arguments), cwd=Path(__file__).parents[2])[2]
        found = dict(np.load(spikes))
    times = (each * brian2.second for each in (found["t"], 0, total))
    whole = analysis.Spikes(found["i"], next(times), int(sizes.neurons.sum()), *times)
    whole = whole.between(WARM_UP * brian2.second)
    parts = np.split(np.arange(whole.size), sizes.neurons.cumsum()[:-1])
    populations = dict(zip(tables.POPULATIONS, map(whole.neurons, parts), strict=True))
    return Run(float(found["loop"]) / total, megabytes, populations)


def distributions(spikes: analysis.Spikes) -> dict[str, Any]:
    pairs = analysis.correlations(spikes.neurons(slice(CORRELATED)))
    found = {"CV": analysis.cv(spikes), "correlation": pairs[np.triu_indices(len(pairs), 1)]}
    return {name: each[np.isfinite(each)] for name, each in found.items()}


def compare(ours: Run, nest: Run) -> tuple[list[str], list[str]]:
    """A table, and what disagrees."""
    rows, faults = ["| Population | Ours, Hz | NEST, Hz | Distance of CV | Of correlation |"], []
    for name in tables.POPULATIONS:
        both = [run.populations[name] for run in (ours, nest)]
        mine, theirs = (float(analysis.rates(each).mean()) for each in both)
        faults += [f"the rate of {name}"] * (abs(mine / theirs - 1) > RATE_TOLERANCE)
        cells, (first, second) = [f"{mine:.2f}", f"{theirs:.2f}"], map(distributions, both)
        for measure_name in first:
            test = ks_2samp(first[measure_name], second[measure_name])
            cells.append(f"{test.statistic:.3f}")
            if test.statistic > MOST_DISTANCE and test.pvalue < 0.001:
                faults.append(f"the {measure_name} of {name}")
        rows.append(f"| {name} | {' | '.join(cells)} |")
    return rows, faults


def draw(runs: dict[str, Run], path: Path) -> None:
    figure = Figure((11, 3.6), layout="constrained")
    grid = figure.subplots(2, len(tables.POPULATIONS), sharex="row", sharey=True)
    for column, name in zip(grid.T, tables.POPULATIONS, strict=True):
        column[0].set_title(name)
        for number, (simulator, run) in enumerate(runs.items()):
            found = distributions(run.populations[name])
            for axes, (title, values), span in zip(
                column, found.items(), ((0, 1.5), (-0.03, 0.1)), strict=True
            ):
                axes.ecdf(
                    values,
                    label=simulator,
                    color=line(number)["color"],
                    linestyle="-" * (1 + number),
                )
                axes.set(xlabel=title, xlim=span)
    figure.supylabel("cumulative share", fontsize="medium")
    grid[1, -1].legend(frameon=False, fontsize="small", handlelength=1.2)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=0.2)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--one", nargs=5, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        device, scale, seconds, seed, spikes = options.one
        return in_brian2(device, float(scale), float(seconds), int(seed), Path(spikes))
    simulators = ("cortex", "cpp_standalone", "NEST")
    runs = {k: measure(k, options.scale, options.seconds, options.seed) for k in simulators}
    print("| Simulator | Seconds for each simulated | Ratio | Peak MB |")
    for name, (loop, megabytes, _) in runs.items():
        print(f"| {name} | {loop:.2f} | {loop / runs['cortex'].loop:.1f}x | {megabytes:.0f} |")
    rows, faults = compare(runs["cortex"], runs["NEST"])
    print("", *rows, sep="\n")
    draw({"ours": runs["cortex"], "NEST": runs["NEST"]}, options.out / "microcircuit_nest.png")
    sys.exit(f"error: {', '.join(faults)} disagree" if faults else 0)


if __name__ == "__main__":
    main()
