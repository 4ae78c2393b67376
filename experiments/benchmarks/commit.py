"""Times this checkout beside an earlier commit: ``python -m experiments.benchmarks.commit COMMIT``.

The two take turns, and each keeps its best time. A speed-up above 1 means that this checkout is
the faster one.
"""

import argparse
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from experiments.benchmarks import standard, synaptic, varied
from experiments.benchmarks.bench import CHECKOUT, OURS, Bench


def loop(name: str, seconds: float, bench: Bench) -> float:
    return bench.simulate(OURS, name, seconds).loop


def operation(bench: Bench) -> float:
    return float(bench.call("operation", "operation_script")[0])


def script(cache: str, bench: Bench) -> float:
    return bench.script(OURS)[cache]


MEASUREMENTS: dict[str, Callable[[Bench], float]] = {
    **{name: partial(loop, f"standard.{name}", each) for name, each in standard.SECONDS.items()},
    **{name: partial(loop, f"varied.{name}", each) for name, each in varied.SECONDS.items()},
    **{name: partial(loop, f"synaptic.{name}", each) for name, each in synaptic.SECONDS.items()},
    "set_from_python": operation,
    "repeated_run": partial(loop, "standard.cuba", 0),
    "cold_script": partial(script, "cold"),
    "warm_script": partial(script, "warm"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        archive, checkout = Path(first, "commit.tar"), Path(first, "checkout")
        subprocess.run(["git", "archive", "-o", archive, options.commit], cwd=CHECKOUT, check=True)
        shutil.unpack_archive(archive, checkout, filter="data")
        # The earlier commit gets the networks that it does not have yet.
        here, there = (folder / "experiments" / "benchmarks" for folder in (CHECKOUT, checkout))
        for name in ("standard.py", "varied.py", "synaptic.py", "operation_script.py"):
            shutil.copy(here / name, there / name)
        earlier, current = Bench(Path(first), 1, checkout), Bench(Path(second), 1)
        for name in options.only:
            measure = MEASUREMENTS[name]
            tries = [(measure(earlier), measure(current)) for _ in range(options.repeats)]
            before, now = map(min, zip(*tries, strict=True))
            print(f"{name}: {before / now:.2f}x, from {before:.4g} s to {now:.4g} s", flush=True)


if __name__ == "__main__":
    main()
