"""Evaluates the exponentials of a single cell side by side, in the lanes of one vector.

A detailed cell has dozens of them, and most depend only on its voltage.
"""

from collections import defaultdict
from itertools import batched

from cortex_sim.engine.ir.code import Code
from cortex_sim.engine.ir.nodes import Apply, MatrixEntry, Node, Type
from cortex_sim.engine.lowering.builder import helper

_FUNCTIONS = ("exp", "exprel", "inverse_exprel")
_FEWEST = 3  # Filling and emptying a vector takes too long for fewer.


def packed(code: Code, lanes: int) -> Code:
    """Return `code` with the calls of one function that do not wait for each other made at once."""
    depth: dict[Node, int] = {}
    by_depth = defaultdict[int, list[Node]](list)
    for node in code.nodes:
        deepest = max((depth[operand] for operand in node.operands), default=0)
        depth[node] = deepest + (_function_of(node) is not None)
        by_depth[depth[node]].append(node)

    new: dict[Node, Node] = {}
    for _, nodes in sorted(by_depth.items()):
        for function in _FUNCTIONS:
            calls = [node for node in nodes if _function_of(node) == function]
            for batch in (batch for batch in batched(calls, lanes) if len(batch) >= _FEWEST):
                arguments = helper("pack", None, *(new[node.operands[0]] for node in batch))
                results = helper(function, None, arguments)
                new |= {node: MatrixEntry(k, (results,)) for k, node in enumerate(batch)}
        for node in (node for node in nodes if node not in new):
            new[node] = node.with_operands(tuple(new[operand] for operand in node.operands))
    return code.mapped(new)


def _function_of(node: Node) -> str | None:
    is_own = isinstance(node, Apply) and node.varies and node.type is Type.FLOAT
    return (
        node.operator
        if isinstance(node, Apply) and is_own and node.operator in _FUNCTIONS
        else None
    )
