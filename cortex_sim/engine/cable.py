"""A neuron's morphology as a tree of nodes, for one implicit step of the cable equation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, shortest_path


class CableTree:
    """The compartments, then a node without membrane at the far end of each section.

    Nodes are visited level by level from the middle of the tree, so that a processor can work on
    several branches at once.

    Attributes
    ----------
    order, parent
        The nodes in that order, and the parent of each.
    leak, charge
        Room for the kernel's two terms of each node.
    """

    def __init__(self, neuron: Any) -> None:
        self._halves = [neuron.variables[f"r_length_{side}"] for side in (1, 2)]
        shape = neuron.flat_morphology
        count, firsts, lasts = shape.n, shape.starts, shape.ends - 1
        inner = np.setdiff1d(np.arange(count), firsts)
        # Each edge joins the far half of one node to the near half of the next.
        near = np.concatenate([inner - 1, lasts, count - 1 + shape.morph_parent_i[1:]])
        far = np.concatenate([inner, count + np.arange(len(lasts)), firsts[1:]])
        nodes = count + len(lasts)
        graph = coo_array((np.ones(len(near)), (near, far)), shape=(nodes, nodes)).tocsr()

        tip = breadth_first_order(graph, 0, directed=False)[0][-1]
        from_tip = shortest_path(graph, directed=False, unweighted=True, indices=tip)
        from_other = shortest_path(
            graph, directed=False, unweighted=True, indices=from_tip.argmax()
        )
        middle = np.maximum(from_tip, from_other).argmin()
        self.order, parents = breadth_first_order(graph, middle, directed=False)
        parents[middle] = middle
        self.parent = parents[self.order]

        child = np.where(parents[far] == near, far, near)
        self._edges = np.argsort(self.order)[child], near, far
        self.leak, self.charge, self._conductances = np.zeros((3, nodes))

    def conductances(self) -> NDArray[np.float64]:
        """From each node in `order` to its parent, for a resistivity of 1."""
        place, near, far = self._edges
        near_half, far_half = resistances = np.zeros((2, len(self.order)))
        for row, variable in zip(resistances, self._halves, strict=True):
            row[: variable.size] = 1 / variable.get_value()
        self._conductances[place] = 1 / (far_half[near] + near_half[far])
        conductances: NDArray[np.float64] = self._conductances
        return conductances
