"""Times a cold CUDA build beside stock brian2cuda's, and then a repeat. It needs no GPU.

    python -m experiments.benchmarks.cuda_build [cuba] [stdp] [column]

Both use every core. Stock brian2cuda gets the C++17 flag and the paths to cuRAND that it lacks.
The repeat is a new process with another seed and, for the column, other samples.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import brian2
from joblib import cpu_count
from sklearn.datasets import load_digits

from cortex_sim import ColumnClassifier
from cortex_sim.backends.toolkit import find_toolkit
from cortex_sim.column import trials
from cortex_sim.column.network import ColumnNetwork
from experiments.benchmarks import standard


def select_stock(folder: Path) -> None:
    import_module("brian2cuda")
    toolkit, settings = find_toolkit(), brian2.prefs.devices.cuda_standalone.cuda_backend
    settings.cuda_path, settings.detect_gpus = str(toolkit.nvcc.parents[1]), False
    settings.gpu_id, settings.compute_capability = 0, 8.0
    late = f"-Xcompiler=-idirafter,{toolkit.curand_headers}"
    settings.extra_compile_args_nvcc += ["-std=c++17", late]
    brian2.prefs.codegen.cpp.extra_compile_args_gcc += ["-std=c++17"]
    (folder / "libcurand.so").symlink_to(toolkit.curand)
    brian2.prefs.codegen.cpp.library_dirs += [str(folder)]
    brian2.prefs.devices.cpp_standalone.extra_make_args_unix = [f"-j{cpu_count()}"]
    brian2.BrianLogger.log_level_error()
    brian2.set_device("cuda_standalone", directory=str(folder / "stock"), run=False)


def build(name: str, stock: bool, seed: int, folder: Path) -> float:
    """The seconds from the first object to the linked program."""
    os.environ["CORTEX_SIM_CACHE"] = str(folder / "cache")
    if stock:
        select_stock(folder)
    else:
        brian2.set_device("cortex_cuda", build_only=folder / "ours")
    started = time.perf_counter()
    brian2.seed(seed)
    if name == "column":
        digits, count = load_digits(), 100 + 50 * seed
        model = ColumnClassifier(epochs=1, random_state=seed)
        plan = model.plan(digits.images[:count], digits.target[:count])
        network = ColumnNetwork(plan.design, plan.weights, plan.lesson)
        if stock:  # its code does not compile unless an object is on the default clock
            network.network.add(brian2.NeuronGroup(1, ""))
        trials.load(network, list(plan.trials))
        network.run(count)
    else:
        brian2.Network(getattr(standard, name)()).run(brian2.second, namespace={})
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=["cuba", "stdp", "column"])
    print("| Network | Stock, s | Ours, s | Ratio | Repeat, s |")
    for name in parser.parse_args().networks:
        seconds = []
        with tempfile.TemporaryDirectory() as scratch:
            for stock, seed in ((True, 0), (False, 0), (False, 1)):
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    seconds.append(fresh.submit(build, name, stock, seed, Path(scratch)).result())
        theirs, ours, again = seconds
        print(f"| {name} | {theirs:.0f} | {ours:.0f} | {theirs / ours:.1f}x | {again:.1f} |")


if __name__ == "__main__":
    main()
