"""Weights, and a network's populations and projections."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2 import Quantity, Synapses, get_dimensions
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch
from scipy import sparse

from cortex_sim.analysis import population_graph, to_matrix
from cortex_sim.plots.style import COLOURS, axes_for, figure_of, in_best_unit, plain

_MOST_CELLS = 400  # along a side
_KINDS = {
    "excitatory": (COLOURS[0], "-|>"),
    "inhibitory": (COLOURS[1], "-[,widthB=0.3,lengthB=0"),
    "other": ("0.35", "->"),
}


def weight_matrix(weights: Any, variable: str = "w", ax: Axes | None = None) -> Figure:
    """Of ``Synapses``, or of a dense or sparse ``(sources, targets)``. White is no synapse.

    In a large matrix, a cell shows the mean over the synapses that it covers.
    """
    entries, dimensions = _entries(weights, variable)
    sources, targets = entries.shape
    shape = np.minimum(entries.shape, _MOST_CELLS)
    cells = (
        entries.row * (shape[0] / sources) // 1 * shape[1] + entries.col * (shape[1] / targets) // 1
    )
    sums, counts = (
        np.bincount(cells.astype(np.intp), k, shape.prod()) for k in (entries.data, None)
    )
    means = (sums / np.where(counts, counts, np.nan)).reshape(shape)
    largest = np.abs(means[counts.reshape(shape) > 0]).max(initial=0)
    unit, label = in_best_unit(Quantity(largest, dim=dimensions), variable)
    limit, signed = largest / float(unit), (sums < 0).any() and (sums > 0).any()
    look: dict[str, Any] = (
        {"cmap": "coolwarm", "vmin": -limit, "vmax": limit} if signed else {"cmap": "viridis"}
    )
    axes, extent = axes_for(ax, (6, 4.5)), (-0.5, targets - 0.5, sources - 0.5, -0.5)
    image = axes.imshow(
        means / float(unit), aspect="auto", extent=extent, interpolation="nearest", **look
    )
    axes.set(xlabel="target neuron", ylabel="source neuron")
    axes.locator_params(integer=True)
    axes.figure.colorbar(image, ax=axes, label=label)
    return figure_of(axes)


def weight_histogram(weights: Any, variable: str = "w", ax: Axes | None = None) -> Figure:
    """Of ``Synapses``, or of an array."""
    values = weights.state(variable)[:] if isinstance(weights, Synapses) else weights
    values = np.ravel(values.data if sparse.issparse(values) else values)
    largest = Quantity(np.abs(np.asarray(values)).max(initial=0), dim=get_dimensions(values))
    (unit, label), axes = in_best_unit(largest, variable), axes_for(ax)
    axes.stairs(*np.histogram(values / unit, 50), fill=True, color=COLOURS[0])
    axes.set(xlabel=label, ylabel="synapses")
    return figure_of(axes)


def network_diagram(
    network: Any, populations: Mapping[str, Any] | None = None, ax: Axes | None = None
) -> Figure:
    """The groups of a ``Network`` on a ring. A projection is wider the more synapses it has."""
    graph = population_graph(network, populations)
    if not graph:
        raise ValueError("the network has no synapses to draw")
    angles = np.pi * (1 - 2 * np.arange(len(graph)) / len(graph))
    places: dict[str, Any] = dict(zip(graph, np.c_[np.cos(angles), np.sin(angles)], strict=True))
    axes, radius, discs = axes_for(ax, (6, 6)), min(0.26, 1.5 / len(graph)), {}
    for name, place in places.items():
        discs[name] = axes.add_patch(
            Circle(place, radius, facecolor="0.94", edgecolor="0.3", zorder=3)
        )
        text = f"{plain(name)}\n{graph.nodes[name]['neurons']:,}"
        axes.annotate(text, place, ha="center", va="center", fontsize="small", zorder=4)
    most = max((count for *_, count in graph.edges(data="synapses")), default=1)
    for a, b, number, facts in graph.edges(keys=True, data=True):
        colour, head = _KINDS[facts["kind"]]
        look: dict[str, Any] = {"color": colour, "arrowstyle": head, "mutation_scale": 14}
        look["linewidth"] = 0.3 + 3 * (facts["synapses"] / most) ** 0.5
        if a == b:
            ends = [
                places[a] * (1 + radius * 0.8) + k * radius * 0.6 * places[a][::-1] * [-1, 1]
                for k in (-1, 1)
            ]
            look["connectionstyle"] = f"arc3,rad={1.5 + 0.7 * number}"
        else:
            ends = [places[a], places[b]]
            look |= {
                "connectionstyle": f"arc3,rad={0.12 * (1 + number)}",
                "patchA": discs[a],
                "patchB": discs[b],
            }
        axes.add_patch(FancyArrowPatch(ends[0], ends[1], **look))
    kinds = [kind for kind in _KINDS if any(kind == k for *_, k in graph.edges(data="kind"))]
    handles = [Line2D([], [], color=_KINDS[kind][0]) for kind in kinds]
    axes.legend(
        handles, kinds, frameon=False, loc="lower center", ncols=3, bbox_to_anchor=(0.5, -0.06)
    )
    reach = 1 + 2.4 * radius
    height = np.abs(np.sin(angles)).max() + 2.4 * radius
    axes.set(xlim=(-reach, reach), ylim=(-height, height), aspect="equal")
    axes.set_axis_off()
    return figure_of(axes)


def _entries(weights: Any, variable: str) -> tuple[Any, Any]:
    if isinstance(weights, Synapses):
        return to_matrix(weights, variable).tocoo(), weights.variables[variable].dim
    if sparse.issparse(weights):
        return weights.tocoo(), get_dimensions(1)
    if np.ndim(weights) != 2:
        raise ValueError("weights must be Synapses, or have the shape (sources, targets)")
    places = np.indices(np.shape(weights), np.int32).reshape(2, -1)
    return sparse.coo_array((np.asarray(weights).ravel(), tuple(places))), get_dimensions(weights)
