"""The derivative of an expression, for the cable equation's implicit step."""

from collections.abc import Callable
from math import factorial

from cortex_sim.engine.ir.arithmetic import (
    ONE,
    UNIT,
    ZERO,
    add,
    compare,
    divide,
    is_small,
    maths,
    multiply,
    negative,
    polynomial,
    power,
    select,
    sign,
    subtract,
    total,
)
from cortex_sim.engine.ir.nodes import Apply, Literal, Node, Type, walk


def _square(x: Node) -> Node:
    return multiply(x, x)


def _step(operator: str, left: Node, right: Node) -> tuple[Node, Node]:
    takes_right = compare(operator, left, right)
    return select(takes_right, ZERO, ONE), select(takes_right, ONE, ZERO)


def _exprel_slope(y: Node, x: Node) -> tuple[Node]:
    series = polynomial([(k + 1) / factorial(k + 2) for k in range(9)], x)
    return (select(is_small(x, 0.08), series, divide(subtract(maths("exp", x), y), x)),)


_PARTIALS: dict[str, Callable[..., tuple[Node, ...]]] = {
    # Each takes the result and the operands, and gives the derivative by each operand.
    "add": lambda _, a, b: (UNIT, UNIT),
    "subtract": lambda _, a, b: (UNIT, Literal(-1)),
    "multiply": lambda _, a, b: (b, a),
    "divide": lambda y, a, b: (divide(ONE, b), negative(divide(y, b))),
    "power": lambda y, a, b: (
        multiply(b, power(a, subtract(b, ONE))),
        multiply(y, maths("log", a)),
    ),
    "remainder": lambda y, a, b: (UNIT, divide(subtract(y, a), b)),
    "minimum": lambda _, a, b: _step("greater", a, b),
    "maximum": lambda _, a, b: _step("less", a, b),
    "negative": lambda _, x: (Literal(-1),),
    "to_single": lambda _, x: (UNIT,),
    "abs": lambda _, x: (sign(x),),
    "exp": lambda y, x: (y,),
    "expm1": lambda y, x: (add(y, ONE),),
    "exprel": _exprel_slope,
    "log": lambda _, x: (divide(ONE, x),),
    "log1p": lambda _, x: (divide(ONE, add(ONE, x)),),
    "log10": lambda _, x: (divide(maths("log10", maths("exp", ONE)), x),),
    "sqrt": lambda y, x: (divide(Literal(0.5), y),),
    "sin": lambda _, x: (maths("cos", x),),
    "cos": lambda _, x: (negative(maths("sin", x)),),
    "tan": lambda y, x: (add(ONE, _square(y)),),
    "sinh": lambda _, x: (maths("cosh", x),),
    "cosh": lambda _, x: (maths("sinh", x),),
    "tanh": lambda y, x: (subtract(ONE, _square(y)),),
    "asin": lambda y, x: (divide(ONE, maths("cos", y)),),
    "acos": lambda y, x: (divide(Literal(-1), maths("sin", y)),),
    "atan": lambda _, x: (divide(ONE, add(ONE, _square(x))),),
}


def derivative(root: Node, variable: Node) -> Node:
    """Return the derivative of `root` by `variable`. That of a step, such as ``floor``, is 0."""
    slopes: dict[Node, Node] = {variable: UNIT}
    for node in walk([root]):
        if not isinstance(node, Apply) or node.type is not Type.FLOAT:
            continue
        if not any(operand in slopes for operand in node.operands):
            continue
        if node.operator == "select":
            condition, yes, no = node.operands
            slopes[node] = select(condition, slopes.get(yes, ZERO), slopes.get(no, ZERO))
        elif node.operator in _PARTIALS:
            partials = zip(
                node.operands, _PARTIALS[node.operator](node, *node.operands), strict=True
            )
            slopes[node] = total([multiply(by, slopes[x]) for x, by in partials if x in slopes])
    return slopes.get(root, ZERO)
