"""The spikes of an MT-SNN, by layer and timestep."""

from typing import Any

from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from cortex_sim.plots.style import COLOURS


def mtsnn_raster(recording: Any, series: int = 0) -> Figure:
    """Plot one series of ``model.to_network().record(X)``.

    Each panel is one timestep of one layer, with a dot for each spike. Masked steps are orange.
    """
    layers = {name: spikes[series] for name, spikes in recording.spikes.items()}
    steps = max(map(len, layers.values()))
    figure, grid = plt.subplots(
        len(layers),
        steps,
        figsize=(1 + 2.1 * steps, 0.6 + 1.25 * len(layers)),
        sharey="row",
        squeeze=False,
        layout="constrained",
    )
    for row, (name, spikes) in zip(grid, layers.items(), strict=True):
        kept = recording.kept[name][series] if name in recording.kept else range(len(spikes))
        for step, (axes, fired) in enumerate(zip(row, spikes, strict=False)):
            colour = "0.15" if step in kept else COLOURS[1]
            axes.plot(
                *fired.nonzero(),
                ".",
                color=colour,
                markersize=2,
                markeredgewidth=0,
                rasterized=True,
            )
            title = f"t = {step + 1}" + ", masked" * (step not in kept)
            axes.set_title(title, color=colour, fontsize="small", pad=2)
            axes.set(xlim=(-1, fired.shape[0]), ylim=(-1, fired.shape[1]))
            axes.tick_params(labelsize="x-small")
        for axes in row[len(spikes) :]:
            axes.remove()
        row[0].set_ylabel(f"{name}\n(channel)", fontsize="small")
    figure.supxlabel("position along the series", fontsize="medium")
    return figure
