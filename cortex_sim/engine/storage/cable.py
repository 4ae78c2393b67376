"""A neuron's morphology as a tree of nodes, for one implicit step of the cable equation."""

import numpy as np
from numpy.typing import NDArray

from cortex_sim.engine.storage.buffers import Buffer


class CableTree:
    """The compartments, then a node without membrane at the far end of each section.

    Nodes are visited level by level from the middle of the tree, so that a processor can work on
    several branches at once.

    Parameters
    ----------
    firsts, lasts, parent_sections
        For each section, its first and last compartment, and its parent's number counted from 1.
    halves
        For each compartment, the conductances of its near and its far half at a resistivity of 1.

    Attributes
    ----------
    order, parent
        The nodes in that order, and the parent of each.
    axial
        The conductance from each node in `order` to its parent, at a resistivity of 1.
    leak, charge
        Room for the kernel's two terms of each node.
    """

    def __init__(
        self,
        firsts: NDArray[np.integer],
        lasts: NDArray[np.integer],
        parent_sections: NDArray[np.integer],
        halves: tuple[Buffer, Buffer],
    ) -> None:
        # SciPy's graphs are slow to import, and most models have no cable.
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import breadth_first_order, shortest_path

        self._halves, count = halves, len(halves[0])
        inner = np.setdiff1d(np.arange(count), firsts)
        # Each edge joins the far half of one node to the near half of the next.
        near = np.concatenate([inner - 1, lasts, count - 1 + parent_sections[1:]])
        far = np.concatenate([inner, count + np.arange(len(lasts)), firsts[1:]])
        nodes = count + len(lasts)
        graph = coo_array((np.ones(len(near)), (near, far)), shape=(nodes, nodes)).tocsr()

        tip = breadth_first_order(graph, 0, directed=False)[0][-1]
        from_tip = shortest_path(graph, directed=False, unweighted=True, indices=tip)
        from_other = shortest_path(
            graph, directed=False, unweighted=True, indices=from_tip.argmax()
        )
        middle = np.maximum(from_tip, from_other).argmin()
        order, parents = breadth_first_order(graph, middle, directed=False)
        parents[middle] = middle
        self.order, self.parent = Buffer.around(order), Buffer.around(parents[order])

        child = np.where(parents[far] == near, far, near)
        self._edges = np.argsort(order)[child], near, far
        self.leak, self.charge, self.axial = (Buffer(nodes, np.float64) for _ in range(3))

    def refresh(self) -> None:
        """Follow any change in the compartments' shapes."""
        place, near, far = self._edges
        near_half, far_half = resistances = np.zeros((2, len(self.order)))
        for row, half in zip(resistances, self._halves, strict=True):
            row[: len(half)] = 1 / half.contents
        self.axial.contents[place] = 1 / (far_half[near] + near_half[far])
