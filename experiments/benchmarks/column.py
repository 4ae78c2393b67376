"""Trains the same column objects on our engine, on cpp_standalone and on stock Brian2.

    python -m experiments.benchmarks.column [SENTENCE_FILE ...]

Each runs one epoch of the default column on one core. "loop" is the simulation alone, and
"whole" adds building and compiling from a cold cache. Stock Brian2 (Cython, already compiled)
makes one ``run()`` for each presentation, and is timed on a few of them.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import brian2
from sklearn.datasets import load_digits

from cortex_sim import ColumnClassifier, read_dataset
from cortex_sim.column import trials
from cortex_sim.column.network import DT, ColumnNetwork
from cortex_sim.column.progress import answered_right
from cortex_sim.engine.adapter.public import last_run_time

STOCK_PRESENTATIONS = 20


def measure(device: str, X: Any, y: Any) -> dict[str, float]:
    """Milliseconds for each presentation, and for full runs also seconds in all and accuracy."""
    plan = ColumnClassifier(epochs=1, random_state=0).plan(X, y)
    batch = list(plan.trials)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CORTEX_SIM_CACHE"] = scratch
        brian2.prefs.codegen.target = "cython"
        brian2.set_device(device, **({"directory": scratch} if "standalone" in device else {}))
        brian2.seed(plan.lesson.seed)
        started = time.perf_counter()
        network = ColumnNetwork(plan.design, plan.weights, plan.lesson)
        if device == "runtime":
            trials.load(network, batch[: 1 + STOCK_PRESENTATIONS // plan.design.presentations])
            network.network.run(DT, namespace={})
            started = time.perf_counter()
            for _ in range(STOCK_PRESENTATIONS):
                network.network.run(plan.design.steps * DT, namespace={})
            return {"loop": 1000 * (time.perf_counter() - started) / STOCK_PRESENTATIONS}
        trials.load(network, batch)
        network.run(len(batch))
        return {
            "whole": time.perf_counter() - started,
            "loop": 1000
            * last_run_time(brian2.get_device())
            / len(batch)
            / plan.design.presentations,
            "right": answered_right(network, plan.lesson.labels).mean(),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    digits = load_digits()
    sets: dict[str, Any] = {"digits": (digits.images, digits.target)}
    sets |= {path.name: read_dataset(path) for path in parser.parse_args().files}
    for name, (X, y) in sets.items():
        results = {}
        for device in ("cortex", "cpp_standalone", "runtime"):
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                results[device] = result = fresh.submit(measure, device, X, y).result()
            line = f"{name}, {device}: loop {result['loop']:.3f} ms a presentation"
            line += f" ({result['loop'] / results['cortex']['loop']:.1f}x)"
            if "whole" in result:
                line += f", whole {result['whole']:.1f} s, {result['right']:.3f} right in training"
            print(line, flush=True)


if __name__ == "__main__":
    main()
