"""One estimate of what code costs, which all passes and the choice of loops go by."""

from collections.abc import Iterable

from cortex_sim.engine.ir.arithmetic import MATHS
from cortex_sim.engine.ir.nodes import Apply, Call, MatrixExponential, Node, Random

GATHER = 5
"""The cost of filling or emptying a vector one lane at a time. That of an addition is 1."""
SLOW = 16
"""The cost of an exponential, and of any other function or random number."""
FEWEST_FOR_THREADS = 256
"""Fewer neurons than this are never shared among threads."""
FEW_CELLS = 2
"""A group of at most this many neurons runs as straight scalar code.

If the code has slow functions, only a single neuron does.
"""

_OPERATORS = {
    **dict.fromkeys(
        (*MATHS, "inverse_exprel", "power", "modulo", "floor_divide", "remainder"), SLOW
    ),
    **dict.fromkeys(("divide", "sqrt"), 6),
    **dict.fromkeys(("ceil", "floor"), 1),
}


def cost_of(node: Node) -> int:
    """Return the cost of computing `node` from its operands."""
    if isinstance(node, Apply):
        return _OPERATORS.get(node.operator, 1)
    return SLOW if isinstance(node, Random | Call | MatrixExponential) else 0


def cost(nodes: Iterable[Node]) -> int:
    """Return the cost of those of `nodes` that each element has to compute."""
    return sum(cost_of(node) for node in nodes if node.varies)
