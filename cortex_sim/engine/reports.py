"""The progress reports of a run."""

import sys
from collections.abc import Callable

from brian2 import Quantity
from brian2.core.network import TextReport

Report = Callable[[Quantity, float, Quantity, Quantity], object]


def reporter(report: str | Report | None) -> Report | None:
    """Return the function that the ``report`` argument of ``run`` stands for."""
    streams = {"text": sys.stdout, "stdout": sys.stdout, "stderr": sys.stderr}
    if report is None or callable(report):
        return report
    if not isinstance(report, str):
        raise TypeError(f"report must be a function or a string, not {type(report).__name__}")
    if report not in streams:
        raise ValueError(f"report must be a function or one of {list(streams)}, not {report!r}")
    text: Report = TextReport(streams[report])
    return text
