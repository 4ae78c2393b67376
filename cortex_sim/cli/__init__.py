"""The ``cortex-sim`` command. Commands import what they need, so that ``--help`` is quick."""

import atexit
import gc
import logging
import sys
import warnings
from typing import Any

import typer
from wrapt import register_post_import_hook

from cortex_sim.cli.demo import demo
from cortex_sim.cli.doctor import doctor
from cortex_sim.cli.microcircuit import microcircuit
from cortex_sim.cli.plot import plot
from cortex_sim.cli.predict import evaluate, predict
from cortex_sim.cli.run import SETTINGS, run
from cortex_sim.cli.train import train

_NEW_OBJECTS = 100_000  # between collections. Imports make millions, and nearly all stay

app = typer.Typer(
    help="A spiking simulator that speaks Brian2, with classifiers for series, text and video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, train, predict, evaluate, plot, microcircuit, doctor):
    app.command()(command)
app.command(context_settings=SETTINGS)(run)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


@app.callback()
def _set_up(context: typer.Context) -> None:
    # Building a large network leaves large arrays in cycles, which must not wait.
    if context.invoked_subcommand not in ("run", "microcircuit"):
        gc.set_threshold(_NEW_OBJECTS)
    if context.invoked_subcommand != "run":
        atexit.register(gc.freeze)  # or Python takes the imported packages apart, one by one
        warnings.showwarning = _show_warning
        # Importing Brian2 sends warnings to its log, with source lines.
        register_post_import_hook(lambda _: logging.captureWarnings(False), "brian2")


def main() -> None:
    """Run a command. Bad input ends with one line that names the cause, and status 1."""
    try:
        app()
    except (OSError, ValueError, MemoryError, ModuleNotFoundError) as error:
        cause = str(error) or "out of memory"
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        sys.exit(f"error: {' '.join(cause.splitlines())}")
