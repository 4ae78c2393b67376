"""Decides how a loop runs: in any order or not, with vector instructions or not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from cortex_sim.engine.ir.arithmetic import MATHS, TRUE, applies
from cortex_sim.engine.ir.code import Code, without_offset
from cortex_sim.engine.ir.factoring import Product, factored
from cortex_sim.engine.ir.nodes import (
    ELEMENT,
    Checked,
    Load,
    MatrixEntry,
    Node,
    Random,
    Type,
    walk,
)

_OPERATIONS_PER_COPY = 6  # arithmetic that pays for copying one scattered array through a buffer
_SLOW = ("power", *(name for name in MATHS if name not in ("ceil", "floor")))
_ARITHMETIC = ("add", "subtract", "multiply", "divide")


@dataclass(frozen=True)
class Plan:
    """The code of a loop, and what its template knows about the loop.

    Attributes
    ----------
    known
        C++ for the values that the loop has without reading an array.
    distinct
        The indices that, like the element, never repeat. None keeps the iterations in order.
    scattered
        Those of the element and the `known` values that jump about in memory.
    time, dt
        In a synaptic pathway, the time and the time step, for tables of decay.
    size
        In a state update, the number of elements.
    """

    code: Code
    known: Mapping[Node, str] = field(default_factory=dict)
    distinct: Collection[Node] | None = None
    scattered: Collection[Node] = ()
    time: Node | None = None
    dt: Node | None = None
    size: Node | None = None

    @cached_property
    def nodes(self) -> list[Node]:
        """The nodes that each iteration computes."""
        nodes = walk(self.code.roots, stop=lambda node: not node.varies)
        return [node for node in nodes if node.varies and node not in self.known]

    @cached_property
    def independent(self) -> bool:
        """Whether iterations can run in any order. A user's function may keep state."""
        calls = any(call.varies for call in self.code.calls)
        return self.distinct is not None and not calls and not self.code.carried(self.distinct)

    @cached_property
    def costly(self) -> bool:
        """Whether an iteration calls slow functions, other than decays that a table can give."""
        slow = (x for x in self.nodes if applies(x, *_SLOW) or isinstance(x, Random))
        return any(node not in self._decays for node in slow)

    @cached_property
    def tables(self) -> Mapping[Node, Product]:
        """The rate and the elapsed time of each exponential that comes from a table."""
        return {} if self.costly else self._decays

    @cached_property
    def staged(self) -> list[Node]:
        """The nodes that have no vector form. A vectorised loop reads them from buffers."""
        return [
            node
            for node in self.nodes
            if isinstance(node, Checked | MatrixEntry)
            or (isinstance(node, Load) and self.jumps(node.index))
            or (isinstance(node, Random) and node.distribution == "poisson")
        ]

    @cached_property
    def vectorised(self) -> bool:
        """Whether to ask for vector instructions."""
        copies = len(self.staged) + sum(self.jumps(store.index) for store in self.code.stores)
        operations = sum(applies(x, *_ARITHMETIC) and x.type is Type.FLOAT for x in self.nodes)
        worthwhile = self.costly or operations >= _OPERATIONS_PER_COPY * copies
        return self.independent and worthwhile and not self.tables and self.code.condition is TRUE

    def jumps(self, index: Node) -> bool:
        """Return whether consecutive iterations give `index` values that lie apart."""
        core = without_offset(index)
        if core is ELEMENT or core in self.known:
            return core in self.scattered
        return core.varies

    @cached_property
    def _decays(self) -> dict[Node, Product]:
        """The nodes that are ``exp(rate * (t - earlier))``, with one rate for all synapses."""
        exponents = {x: factored(x.operands[0]) for x in self.nodes if applies(x, "exp")}
        return {
            node: exponent
            for node, exponent in exponents.items()
            if applies(exponent.varying, "subtract") and exponent.varying.operands[0] is self.time
        }
