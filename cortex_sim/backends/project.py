"""One run as a folder: its code, its inputs and, once its program has run, its results."""

import shutil
import subprocess
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from cortex_sim.backends import transfer
from cortex_sim.backends.targets import Target
from cortex_sim.engine.adapter.run import last_step

_TEMPLATES = Environment(
    loader=PackageLoader("cortex_sim.backends"), undefined=StrictUndefined, trim_blocks=True
)
_JOB = Path("inputs", "job")
# Clocks this far apart, in seconds, tick together. After a minute, rounding exceeds that.
_STOCK_EPSILON = "#define Clock_epsilon 1e-14"
_OUR_EPSILON = "extern double clock_epsilon;\n#define Clock_epsilon clock_epsilon"


def complete(target: Target, generator: Any, clocks: Sequence[Any], folder: Path) -> None:
    """Add the main function to what the generator wrote."""
    arrays = transfer.inputs(generator)
    codes = [code for _, code in generator.schedule]
    main = _TEMPLATES.get_template("main.cpp").render(
        cuda=target.suffix == ".cu",
        fixed=sorted(name for name, each in arrays.items() if not each.dynamic),
        dynamic=sorted(name for name, each in arrays.items() if each.dynamic),
        repeats=[each.name for each in transfer.with_repeats(generator)],
        preparations=[each.name for each in codes if "before_run" in each.before_after_blocks],
        clocks=[each.name for each in clocks],
        schedule=[(clock.name, code.name) for clock, code in generator.schedule],
    )
    (folder / "main").with_suffix(target.suffix).write_text(main)
    loop = (folder / "network").with_suffix(target.suffix)
    before, after = loop.read_text().split(_STOCK_EPSILON)
    loop.write_text(before + _OUR_EPSILON + after)


def write_job(folder: Path, clocks: Sequence[Any], report_period: float, seed: int) -> None:
    """The interval is the clocks', and the first of them is the finest."""
    start = min(each.t_[:].item() for each in clocks)
    end = min(last_step(each) * each.dt_ for each in clocks)
    np.array([start, end - start, report_period, 1e-4 * clocks[0].dt_, seed]).tofile(folder / _JOB)


def execute(program: Path, folder: Path, report: Callable[[float], Any]) -> float:
    """Run it, telling `report` the share done. Returns the seconds of its loop."""
    last: deque[str] = deque(maxlen=50)
    with subprocess.Popen(
        [program, folder], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            for line in process.stdout or ():
                if line.startswith("completed "):
                    report(float(line.split()[1]))
                else:
                    last.append(line)
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        causes = [line.strip() for line in last if "ERROR" in line.upper() or "what()" in line]
        cause = causes[0] if causes else f"exit status {process.returncode}"
        failure = OSError(f"the network's program failed: {cause}")
        failure.add_note("".join(last))
        raise failure
    return float((folder / "results" / "last_run_info.txt").read_text().split()[0])


def check_destination(destination: Path) -> None:
    """Refuse a folder that holds anything but an earlier project."""
    if destination.exists() and not destination.is_dir():
        raise ValueError(f"cannot build in {destination}: that is a file")
    if any(destination.glob("*")) and not (destination / _JOB).is_file():
        raise ValueError(f"cannot build in {destination}: it holds other files. Give a new folder")


def export(program: Path, folder: Path, destination: Path) -> None:
    """Copy the project, with its program as ``main``."""
    shutil.copytree(folder, destination, dirs_exist_ok=True)
    shutil.copy(program, destination / "main")
