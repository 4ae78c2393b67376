"""The critical-difference diagram."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cortex_sim.plots.style import COLOURS, axes_for, figure_of, plain


def critical_difference(
    ranks: Mapping[str, float], difference: float, ax: Axes | None = None
) -> Figure:
    """Each classifier's mean rank. A bar joins those that are no more than `difference` apart."""
    names = sorted(ranks, key=ranks.__getitem__)
    places, count = np.array([ranks[name] for name in names]), len(names)
    reach = np.searchsorted(places, places + difference, side="right") - 1
    cliques = [
        (k, end) for k, end in enumerate(reach) if end > k and (k == 0 or end > reach[k - 1])
    ]
    top, half = 1 + 0.4 * len(cliques), (count + 1) // 2
    axes = axes_for(ax, (7, 1 + 0.25 * (top + half)))
    for number, (name, place) in enumerate(zip(names, places, strict=True)):
        left = number < half
        depth, edge = top + (number if left else count - 1 - number), 1 if left else count
        axes.plot([place, place, edge], [0, depth, depth], color="0.3", linewidth=1, clip_on=False)
        text, side = f"{plain(name)} ({place:.2f})", (-4 if left else 4, 0)
        align = "right" if left else "left"
        axes.annotate(text, (edge, depth), side, textcoords="offset points", ha=align, va="center")
    for row, (first, last) in enumerate(cliques):
        axes.plot(
            [places[first], places[last]], [0.5 + 0.4 * row] * 2, color=COLOURS[0], linewidth=3
        )
    axes.set(xlim=(1, count), ylim=(top + half - 0.5, 0), xticks=range(1, count + 1), yticks=[])
    axes.set_xlabel(f"mean rank (critical difference {difference:.2f})")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    return figure_of(axes)
