"""Gathers the uniform factors of a product, so that a loop multiplies once and never divides.

This changes the rounding: ``49 / 49`` is 1, but ``49 * (1 / 49)`` is not. It is therefore only used
on differential equations and sums, and stops at any function with a step or an edge in it.
"""

from typing import NamedTuple

from cortex_sim.engine.ir.arithmetic import UNIT, applies, divide, multiply, negative
from cortex_sim.engine.ir.nodes import Apply, Node, Type, walk

_PRODUCTS = ("multiply", "divide", "negative")
_SMOOTH = (
    *("add", "subtract", "abs", "minimum", "maximum", "select"),
    *("exp", "expm1", "exprel", "inverse_exprel", "sin", "cos", "tanh"),
)


class Product(NamedTuple):
    """A value as the product of a factor that is uniform and one that varies."""

    uniform: Node
    varying: Node

    @property
    def value(self) -> Node:
        """The product itself."""
        if UNIT in (self.uniform, self.varying):
            return self.varying if self.uniform is UNIT else self.uniform
        return multiply(self.uniform, self.varying)


def factored(root: Node) -> Product:
    """Return `root` as a product, with the uniform factors gathered in each of its parts."""
    parts: dict[Node, Product] = {}
    for node in walk([root], stop=_stays):
        if _stays(node):
            parts[node] = Product(UNIT, node) if node.varies else Product(node, UNIT)
        elif applies(node, *_PRODUCTS):
            parts[node] = _product(node, *(parts[operand] for operand in node.operands))
        else:
            operands = tuple(parts[operand].value for operand in node.operands)
            parts[node] = Product(UNIT, node.with_operands(operands))
    return parts[root]


def _stays(node: Node) -> bool:
    changeable = node.type is Type.FLOAT and applies(node, *_PRODUCTS, *_SMOOTH)
    return not (node.varies and (changeable or applies(node, "is_small")))


def _product(node: Node, left: Product, right: Product | None = None) -> Product:
    assert isinstance(node, Apply)
    if right is None:
        return Product(negative(left.uniform), left.varying)
    if node.operator == "multiply":
        return Product(multiply(left.uniform, right.uniform), multiply(left.varying, right.varying))
    uniform = left.uniform if right.uniform is UNIT else divide(left.uniform, right.uniform)
    if right.varying is UNIT:
        return Product(uniform, left.varying)
    if applies(right.varying, "exprel"):  # This spares the rates of ion channels one division.
        inverse = Apply("inverse_exprel", Type.FLOAT, right.varying.operands)
        return Product(uniform, multiply(left.varying, inverse))
    if left.varying is UNIT:
        return Product(UNIT, divide(uniform, right.varying))
    return Product(uniform, divide(left.varying, right.varying))
