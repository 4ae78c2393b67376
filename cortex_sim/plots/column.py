"""The spikes of a cortical column, layer by layer."""

from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cortex_sim.plots.style import draw_dots, line, plain

_MOST_NAMES = 20


def column_raster(recording: Any) -> Figure:
    """Plot ``model.record(X)``: a raster of each layer, and the columns' activity below.

    Activity is Eq. 1 of the paper: a column's spikes in one presentation, for each neuron and
    second.
    """
    figure, rows = plt.subplots(
        len(recording.layers) + 2, sharex=True, figsize=(11, 8.5), layout="constrained"
    )
    for axes, (name, layer) in zip(rows, recording.layers.items(), strict=False):
        draw_dots(axes, layer.times, layer.neurons, "0.15")
        axes.set(ylabel=f"{name}\n(neuron)", ylim=(-1, layer.size))
    end = recording.trial * len(recording.answers)
    _columns(rows[-2], rows[-1], recording, np.arange(0, end + 1, recording.presentation))
    rows[-1].set(xlabel="time (ms)", ylabel="column activity\n(Hz)", xlim=(0, end), ylim=(0, None))
    if len(recording.answers) <= _MOST_NAMES:
        for number, answer in enumerate(recording.answers):
            start = number * recording.trial
            place = (start + recording.trial / 2, 1.03, f"answer: {plain(answer)}")
            rows[0].text(*place, ha="center", transform=rows[0].get_xaxis_transform())
            for axes in rows:
                axes.axvline(start, color="0.5", linewidth=0.8)
    return figure


def _columns(raster: Axes, activity: Axes, recording: Any, edges: np.ndarray) -> None:
    first, middles, lines = 0, [], []
    for number, column in enumerate(recording.columns.values()):
        look = line(number)
        draw_dots(raster, column.times, first + column.neurons, look["color"])
        rate = np.histogram(column.times, edges)[0] / column.size / (recording.presentation / 1000)
        lines.append(activity.stairs(rate, edges, baseline=None, **look))
        middles.append(first + (column.size - 1) / 2)
        first += column.size
    raster.set(ylabel="columns\n(class)", ylim=(-1, first), yticks=[])
    if len(lines) <= _MOST_NAMES:
        names = [plain(label) for label in recording.columns]
        raster.set_yticks(middles, names)
        activity.legend(
            lines,
            names,
            title="class",
            ncols=10,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.3),
            frameon=False,
        )
