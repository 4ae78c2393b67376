"""What all the figures share."""

from typing import Any

from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colour-blind-safe palette."""
_LINES = ("-", "--", ":", "-.")


def line(number: int) -> dict[str, Any]:
    """The look of the line of that number. Once the colours are used up, the dashes change."""
    cycle, shade = divmod(number, len(COLOURS))
    return {"color": COLOURS[shade], "linestyle": _LINES[cycle % len(_LINES)]}


def draw_dots(axes: Axes, times: Any, neurons: Any, colour: str, size: float = 2) -> None:
    """A dot for each spike."""
    axes.plot(
        times, neurons, ".", color=colour, markersize=size, markeredgewidth=0, rasterized=True
    )


def axes_for(ax: Axes | None, size: tuple[float, float] = (6, 3.5)) -> Axes:
    """`ax`, or those of a new figure."""
    if ax is None:
        ax = plt.subplots(figsize=size, layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure_of(axes: Axes) -> Figure:
    """The whole figure, also from within a subfigure."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def plain(label: Any) -> str:
    """A label as text that matplotlib will not take for a formula."""
    return str(label).replace("$", r"\$")


def legend(axes: Axes) -> None:
    """Beside the axes, if there is more than one name."""
    if len(axes.get_legend_handles_labels()[0]) > 1:
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")


def in_best_unit(largest: Any, name: str) -> tuple[Any, str]:
    """The unit that suits values up to `largest`, and an axis label with it."""
    if getattr(largest, "is_dimensionless", True):
        return 1, plain(name)
    unit = largest.get_best_unit()
    return unit, f"{plain(name)} ({unit})"
