"""Recorded variables over time, such as voltages, thresholds, fatigue and weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from brian2 import get_dimensions
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cortex_sim.analysis import Recording, Trace
from cortex_sim.plots.spikes import time_unit
from cortex_sim.plots.style import COLOURS, figure_of, in_best_unit, legend, line, plain

_MOST_NAMED = 7  # lines of one variable


def traces(
    monitor: Any,
    variables: str | Sequence[str] | None = None,
    neurons: int | Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The variables of a ``StateMonitor`` or `Recording`. Those with one unit share a panel.

    `neurons` chooses among the recorded neurons or synapses, by their numbers in the group.
    """
    recorded = Recording.of(monitor).traces
    names = [variables] if isinstance(variables, str) else list(variables or recorded)
    if not names or not set(names) <= set(recorded):
        raise ValueError(f"the recorded variables are {list(recorded)}, not {names}")
    panels: dict[Any, dict[str, Trace]] = {}
    for name in names:
        trace = _chosen(recorded[name], neurons)
        panels.setdefault(get_dimensions(trace.values), {})[name] = trace
    if ax is None:
        size = (9, 1 + 2.1 * len(panels))
        grid = plt.subplots(
            len(panels), sharex=True, squeeze=False, figsize=size, layout="constrained"
        )
        rows = list(grid[1][:, 0])
    elif len(panels) > 1:
        raise ValueError(f"{names} differ in their units, so one ax cannot hold them: choose some")
    else:
        rows = [ax]
    time = time_unit(max(recorded[name].t[-1] for name in names))
    for axes, panel in zip(rows, panels.values(), strict=True):
        _draw(axes, panel, time)
    rows[-1].set_xlabel(f"time ({time})")
    return figure_of(rows[0])


def _chosen(trace: Trace, neurons: int | Sequence[int] | None) -> Trace:
    if not len(trace.t):
        raise ValueError("nothing has been recorded yet: run the network first")
    if neurons is None:
        return trace
    if len(missing := np.setdiff1d(neurons, trace.i)):
        raise ValueError(f"neuron {missing[0]} was not recorded")
    rows = np.isin(trace.i, neurons)
    return Trace(trace.i[rows], trace.t, trace.values[rows])


def _draw(axes: Axes, panel: dict[str, Trace], time: Any) -> None:
    largest = max(np.nanmax(np.abs(each.values)) for each in panel.values())
    unit, label = in_best_unit(largest, ", ".join(panel))
    alone = all(len(each.i) == 1 for each in panel.values())
    for number, (name, trace) in enumerate(panel.items()):
        lines = axes.plot(trace.t / time, (trace.values / unit).T, linewidth=1.2)
        if alone or len(lines) > _MOST_NAMED:
            plt.setp(lines, **line(number), alpha=1 if alone else 0.3)
            lines[0].set_label(plain(name))
            continue
        for row, (each, neuron) in enumerate(zip(lines, trace.i, strict=True)):
            each.set(**line(row + number * len(COLOURS)), label=plain(f"{name} of {neuron}"))
    axes.set(ylabel=label, xmargin=0.005)
    axes.spines[["top", "right"]].set_visible(False)
    legend(axes)
