"""A neuron's morphology as a tree of nodes, for one implicit step of the cable equation."""

import numpy as np
from numpy.typing import NDArray

from cortex_sim.engine.cpp.processor import processor
from cortex_sim.engine.cpp.templating import CHAIN_LENGTH
from cortex_sim.engine.storage.buffers import Buffer


class CableTree:
    """The compartments, then a node without membrane at the far end of each section.

    Within a section, chains of `CHAIN_LENGTH` compartments alternate with single ones. The solver
    takes the chains out, several at once. It visits the nodes that are left level by level from
    the middle of the tree, so that a processor can work on several branches at once.

    Parameters
    ----------
    firsts, lasts, parent_sections
        For each section, its first and last compartment, and its parent's number counted from 1.
    halves
        For each compartment, the conductances of its near and its far half at a resistivity of 1.

    Attributes
    ----------
    order, parent
        The nodes that are left, in that order, and the parent of each.
    axial
        The conductance from each node in `order` to its parent, at a resistivity of 1.
    chains
        For each chain, the node before it, and the place in `order` of the edge that it leaves.
    chain_axial
        The conductances along the chains, in groups of as many chains as a vector has lanes.
    leak, charge, conductance, kept
        Room for the solver.
    """

    def __init__(
        self,
        firsts: NDArray[np.integer],
        lasts: NDArray[np.integer],
        parent_sections: NDArray[np.integer],
        halves: tuple[Buffer, Buffer],
    ) -> None:
        self._halves, count = halves, len(halves[0])
        nodes, span = count + len(lasts), CHAIN_LENGTH + 1
        self._before = np.concatenate(
            [np.arange(a, b - CHAIN_LENGTH, span) for a, b in zip(firsts, lasts, strict=True)]
        )
        after_chain = self._before[:, None] + np.arange(1, span + 1)
        inner = np.setdiff1d(np.arange(count), np.append(firsts, after_chain))
        # Each edge joins the far half of one node to the near half of the next.
        near = np.concatenate([self._before, inner - 1, lasts, count - 1 + parent_sections[1:]])
        far = np.concatenate([self._before + span, inner, np.arange(count, nodes), firsts[1:]])

        order, parents = _from_the_middle(near, far, nodes)
        self.order, self.parent = Buffer.of(order, np.int32), Buffer.of(parents[order], np.int32)
        places = np.zeros(nodes, np.int64)
        places[order] = np.arange(len(order))
        self._edges = places[np.where(parents[far] == near, far, near)], near, far
        chains = np.column_stack([self._before, self._edges[0][: len(self._before)]])
        self.chains = Buffer.of(chains, np.int32)
        self.leak, self.charge = (Buffer(nodes, np.float64) for _ in range(2))
        self.axial, self.conductance = (Buffer(len(order), np.float64) for _ in range(2))
        self.chain_axial, self.kept = Buffer(0, np.float64), Buffer(0, np.float64)

    def refresh(self) -> None:
        """Follow any change in the compartments' shapes."""
        place, near, far = self._edges
        near_half, far_half = resistances = np.zeros((2, len(self.leak)))
        for row, half in zip(resistances, self._halves, strict=True):
            row[: len(half)] = 1 / half.contents
        self.axial.contents[place] = 1 / (far_half[near] + near_half[far])

        lanes = processor().lanes
        before = np.append(self._before, self._before[:1].repeat(-len(self._before) % lanes))
        links = before.reshape(-1, 1, lanes) + np.arange(CHAIN_LENGTH + 1)[:, None]
        self.chain_axial.replace((1 / (far_half[links] + near_half[links + 1])).ravel())
        self.kept.resize((3 * CHAIN_LENGTH + 5) * len(before))  # as in templates/cable.h


def _from_the_middle(
    near: NDArray[np.integer], far: NDArray[np.integer], nodes: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the nodes that the edges join, level by level, and the parent of each node."""
    # SciPy's graphs are slow to import, and most models have no cable.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import breadth_first_order

    graph = coo_array((np.ones(len(near)), (near, far)), shape=(nodes, nodes)).tocsr()
    tip = breadth_first_order(graph, 0, directed=False)[0][-1]
    order, parents = breadth_first_order(graph, tip, directed=False)
    longest_path = [order[-1]]
    while longest_path[-1] != tip:
        longest_path.append(parents[longest_path[-1]])
    middle = longest_path[len(longest_path) // 2]
    order, parents = breadth_first_order(graph, middle, directed=False)
    parents[middle] = middle
    return order, parents
