"""Connects ordinary ``Synapses`` by distance, from a sparse matrix, or from a graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from brian2 import Quantity, Subgroup, get_dimensions, meter, second, um
from numpy.typing import NDArray
from scipy import sparse

from cortex_sim.models.parameters import check_like, unknown

PROFILES: dict[str, tuple[Callable[[NDArray[Any]], NDArray[Any]], float]] = {
    "gaussian": (lambda x: np.exp(-(x**2) / 2), 6),
    "exponential": (lambda x: np.exp(-x), 18),
    "disc": (np.ones_like, 1),
}
"""The probability at a distance in widths, and the distance past which it is under 2e-8."""
_PAIRS_AT_ONCE = 1 << 22


def connect_by_distance(
    synapses: Any,
    positions: Quantity,
    target_positions: Quantity | None = None,
    *,
    width: Quantity,
    peak: float = 1.0,
    profile: str = "gaussian",
    box: Quantity | None = None,
    speed: Quantity | None = None,
) -> Quantity:
    """Connect each pair with a probability that falls with distance. Gives each new synapse's.

    No neuron is connected to itself. The draw follows Brian2's ``seed``.

    Parameters
    ----------
    positions, target_positions
        ``(neurons,)`` or ``(neurons, dimensions)``. By default the targets' are the sources'.
    width, peak, profile
        The probability is ``peak * exp(-d**2 / (2 width**2))`` for "gaussian", ``peak *
        exp(-d / width)`` for "exponential", and `peak` up to `width` for "disc".
    box
        The sides of a space whose edges wrap around.
    speed
        Of conduction. With it, each new synapse's delay is its length over this.
    """
    from scipy.spatial import KDTree  # slow to import

    if profile not in PROFILES:
        raise ValueError(unknown("profile", profile, PROFILES))
    if not 0 <= peak <= 1:
        raise ValueError(f"peak is a probability, so from 0 to 1, but is {peak}")
    check_like("width", width, 100 * um, positive=True)
    if speed is not None:
        check_like("speed", speed, 0.5 * meter / second, positive=True)
    sides = None if box is None else _metres("box", box)
    sources, targets = (
        _places(each, len(group), sides)
        for each, group in (
            (positions, synapses.source),
            (positions if target_positions is None else target_positions, synapses.target),
        )
    )
    shape, reach = PROFILES[profile]
    tree, reach = KDTree(targets, boxsize=sides), reach * float(width)
    rng = np.random.default_rng(np.random.randint(2**32))  # noqa: NPY002
    offset = synapses.source.start - synapses.target.start
    recurrent = _whole(synapses.source) == _whole(synapses.target)
    near = np.cumsum(tree.query_ball_point(sources, reach, return_length=True)) // _PAIRS_AT_ONCE
    found = []
    for rows in np.split(np.arange(len(sources)), np.flatnonzero(np.diff(near)) + 1):
        block = KDTree(sources[rows], boxsize=sides)
        pairs = block.sparse_distance_matrix(tree, reach, output_type="ndarray")
        pairs = pairs[rng.random(len(pairs)) < peak * shape(pairs["v"] / float(width))]
        pairs["i"] += rows[0]
        pairs = pairs[pairs["i"] + offset != pairs["j"]] if recurrent else pairs
        found.append(pairs[np.lexsort((pairs["j"], pairs["i"]))])
    pairs = np.concatenate(found)
    lengths = pairs["v"] * meter
    _add(synapses, pairs["i"], pairs["j"], {} if speed is None else {"delay": lengths / speed})
    return lengths


def connect_matrix(synapses: Any, matrix: Any, variable: str | None = "w", unit: Any = 1) -> None:
    """A synapse for each entry of ``(sources, targets)`` that is not 0.

    Its `variable`, unless that is None, is the entry times `unit`.
    """
    unit = unit * Quantity(1, dim=get_dimensions(matrix) if isinstance(matrix, Quantity) else None)
    entries = sparse.csr_array(matrix if sparse.issparse(matrix) else np.asarray(matrix)).tocoo()
    if entries.shape != (shape := (len(synapses.source), len(synapses.target))):
        raise ValueError(f"the matrix must be (sources, targets) = {shape}, not {entries.shape}")
    kept = entries.data != 0
    values = {} if variable is None else {variable: entries.data[kept].astype(float) * unit}
    _add(synapses, entries.row[kept], entries.col[kept], values)


def connect_graph(
    synapses: Any,
    graph: Any,
    variable: str | None = "w",
    unit: Any = 1,
    sources: Sequence[Any] | None = None,
    targets: Sequence[Any] | None = None,
) -> None:
    """A synapse for each edge of a networkx graph, and both ways if it is undirected.

    Its `variable` is the edge's "weight", or else 1, times `unit`. `sources` and `targets` list
    the nodes in the order of the neurons. By default, nodes that are whole numbers are those
    neurons, and others are in the graph's own order.
    """
    numbered = all(isinstance(node, int | np.integer) for node in graph)
    places = []
    for nodes, group in ((sources, synapses.source), (targets, synapses.target)):
        if nodes is None:
            nodes = range(len(group)) if numbered else list(graph)
        if len(nodes) != len(group):
            raise ValueError(f"there are {len(nodes)} nodes for {len(group)} neurons")
        places.append({node: number for number, node in enumerate(nodes)})
    edges = []
    for a, b, weight in graph.edges(data="weight", default=1):
        ways = [(a, b)] if graph.is_directed() or a == b else [(a, b), (b, a)]
        usable = [
            (places[0][i], places[1][j], weight)
            for i, j in ways
            if i in places[0] and j in places[1]
        ]
        if not usable:
            raise ValueError(f"the edge from {a!r} to {b!r} does not join a source to a target")
        edges += usable
    i, j, weights = np.array(sorted(edges), float).reshape(-1, 3).T
    _add(
        synapses,
        i.astype(int),
        j.astype(int),
        {} if variable is None else {variable: weights * unit},
    )


def connect_pairs(synapses: Any, i: NDArray[Any], j: NDArray[Any]) -> None:
    """``connect(i=i, j=j)``, which Brian2 refuses for no pairs at all."""
    synapses.connect(**{"i": i, "j": j} if len(i) else {"condition": False})


def _add(synapses: Any, i: NDArray[Any], j: NDArray[Any], values: dict[str, Any]) -> None:
    """The checks come first, so that an error leaves the synapses as they were."""
    known = {name: synapses.variables[name] for name in synapses.equations.names}
    if "pre" in vars(synapses):
        known["delay"] = synapses.pre.variables["delay"]
    for name, each in values.items():
        if name not in known:
            raise ValueError(unknown("synaptic variable", name, known))
        if known[name].scalar:
            raise ValueError(f"these synapses share one {name}: build them without {name}=")
        if get_dimensions(each) != known[name].dim:
            raise ValueError(f"'{name}' is in {known[name].dim!r}: give that as unit=")
    before = len(synapses)
    connect_pairs(synapses, i, j)
    for name, each in values.items():
        known[name].get_value()[before:] = np.asarray(each)


def _whole(group: Any) -> str:
    """The name of the group that holds these neurons."""
    return str((group.source if isinstance(group, Subgroup) else group).name)


def _metres(name: str, values: Quantity) -> NDArray[np.float64]:
    check_like(name, Quantity(values).flatten()[0], 100 * um)
    return np.asarray(values, float)


def _places(positions: Quantity, neurons: int, sides: Any) -> NDArray[np.float64]:
    places = _metres("positions", positions).reshape(len(positions), -1)
    if len(places) != neurons:
        raise ValueError(f"there are {len(places)} positions for {neurons} neurons")
    return places if sides is None else places % sides % sides  # once can round up to the side
