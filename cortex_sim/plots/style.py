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
