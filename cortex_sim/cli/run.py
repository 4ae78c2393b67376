"""``cortex-sim run``."""

import re
import runpy
import sys
import traceback
from pathlib import Path
from typing import Annotated, Literal

import typer

SETTINGS = {"allow_interspersed_args": False}
"""Whatever follows the script's name is the script's own."""


def run(
    script: Annotated[Path, typer.Argument(help="A Brian2 script.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(help="The script's own arguments.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, help="A fixed number of threads. By default, the fastest.")
    ] = None,
    backend: Annotated[Literal["cpu", "cuda"], typer.Option(help="Where it runs.")] = "cpu",
    explain: Annotated[
        bool, typer.Option("--explain", help="Report how each network was compiled, and why.")
    ] = False,
) -> None:
    """Run an unmodified Brian2 script on our engine, whichever CPU device it selects."""
    if not script.is_file():
        raise ValueError(f"{script}: no such file")
    if explain and backend != "cpu":
        raise ValueError(
            "--explain reports on the engine's own compiler, so it needs --backend cpu"
        )
    from cortex_sim.engine import CompilerError
    from cortex_sim.takeover import Takeover

    # Being repeatable takes a copy of the whole state, so it is only for scripts that will use it.
    repeats = re.search(rb"run_args|device(\(\))?\.run\(", script.read_bytes())
    device = "cortex" if backend == "cpu" else "cortex_cuda"
    takeover = Takeover(device, threads, bool(repeats), explain)
    takeover.apply()
    takeover.pass_on()
    sys.argv = [str(script), *(arguments or [])]
    sys.path.insert(0, str(script.resolve().parent))
    try:
        runpy.run_path(str(script), run_name="__main__")
    except Exception as error:
        if isinstance(missing := error.__cause__ or error, CompilerError):
            raise missing from None
        traceback.print_exc()  # the script's own fault: its author needs more than one line
        raise typer.Exit(1) from None
