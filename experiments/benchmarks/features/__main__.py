"""Times every feature through Python and the command, at a usual size and at ten times that.

    python -m experiments.benchmarks.features [SCENARIO ...]

A small run first fills the cache and is not reported. Each figure is one try.
"""

import argparse
import contextlib
import shlex
import sys
import tempfile
import time
from pathlib import Path

import matplotlib

from experiments.benchmarks.features.scenarios import SCENARIOS, Scenario, Step
from experiments.measure import run_measured

COMMAND = str(Path(sys.executable).with_name("cortex-sim"))


def in_python(step: Step) -> str:
    if step.call is None:
        return ""
    started = time.perf_counter()
    step.call()
    return f"{time.perf_counter() - started:.2f}"


def by_command(step: Step) -> str:
    if not step.command:
        return ""
    _, seconds, megabytes = run_measured([COMMAND, *shlex.split(step.command)])
    return f"{seconds:.1f} s, {megabytes:,.0f} MB"


def measure(scenario: Scenario, size: int, commands: bool = True) -> dict[str, tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return {
            step.title: (in_python(step), by_command(step) if commands else "")
            for step in scenario(size)
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", choices=list(SCENARIOS))
    matplotlib.use("agg")
    names = parser.parse_args().scenarios or SCENARIOS
    print(f"--help: {run_measured([COMMAND, '--help'])[1]:.2f} s")
    print("| Feature, at the usual size | Python, s | at 10x | Command | at 10x |")
    for scenario, size in map(SCENARIOS.__getitem__, names):
        measure(scenario, max(size // 10, 8), commands=False)
        usual, large = measure(scenario, size), measure(scenario, 10 * size)
        for title, small, big in zip(usual, usual.values(), large.values(), strict=True):
            print(f"| {title} | {small[0]} | {big[0]} | {small[1]} | {big[1]} |", flush=True)


if __name__ == "__main__":
    main()
