"""What each operator and function of a model means.

Integers have 64 bits, and ``/`` gives a float. Integer arithmetic whose result is used as a float
is done in floats, so that ``i**3 / N**3`` cannot overflow. Functions that can be written with
simpler ones are, which leaves few operators for C++ and NumPy to agree on.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np
from numpy.typing import DTypeLike

from cortex_sim.engine.ir.nodes import (
    Apply,
    Checked,
    Literal,
    Load,
    Node,
    Rule,
    Type,
    rewrite,
    walk,
)
from cortex_sim.engine.storage.buffers import Buffer

TRUE, FALSE, ZERO, ONE = Literal(True), Literal(False), Literal(0.0), Literal(1.0)
UNIT = Literal(1)
"""The factor that `multiply` leaves out."""
MATHS = (
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan"),
    *("exp", "expm1", "log", "log1p", "log10", "sqrt", "ceil", "floor", "exprel"),
)
"""The functions of one float, by their names in C. ``exprel(x)`` is ``(exp(x) - 1) / x``."""

_MINUS_UNIT = Literal(-1)
_LARGEST_UNROLLED_POWER = 8
_SAME_IN_FLOATS = {"add", "subtract", "multiply", "negative", "abs", "minimum", "maximum"}


def applies(node: Node, *operators: str) -> bool:
    """Return whether `node` is the result of one of `operators`."""
    return isinstance(node, Apply) and node.operator in operators


def load(array: Buffer, index: Node | None = None) -> Load:
    """Return the element of `array` at `index`, or else its first."""
    return Load(array, (index or Literal(0),))


def checked(value: Node, low: Node, high: Node, rule: Rule, when: Node = TRUE) -> Node:
    """Return `value`, which must be from `low` to `high` wherever `when` holds."""
    return Checked(rule, (when, *_alike(value, low, high)))


def to_float(node: Node) -> Node:
    """Return `node` as a float, doing its integer sums and products in floats."""
    floats: dict[Node, Node] = {}

    def is_leaf(part: Node) -> bool:
        return part.type is not Type.INTEGER or not applies(part, *_SAME_IN_FLOATS)

    for part in walk([node], stop=is_leaf):
        match part:
            case _ if part.type is Type.FLOAT:
                floats[part] = part
            case Literal(value):
                floats[part] = Literal(float(value))
            case Apply(operator, _, operands) if not is_leaf(part):
                floats[part] = Apply(operator, Type.FLOAT, tuple(floats[x] for x in operands))
            case Apply("to_integer", _, (operand,)) if operand.type is Type.FLOAT:
                floats[part] = Apply("trunc", Type.FLOAT, (operand,))
            case Apply("to_integer", _, (operand,)):
                floats[part] = to_float(operand)
            case Apply("select", Type.INTEGER, (condition, yes, no)):
                floats[part] = select(condition, to_float(yes), to_float(no))
            case _:
                floats[part] = Apply("to_float", Type.FLOAT, (part,))
    return floats[node]


def to_integer(node: Node) -> Node:
    """Return `node` as an integer, rounded towards zero."""
    if node in (TRUE, FALSE):
        return Literal(int(node is TRUE))
    return node if node.type is Type.INTEGER else Apply("to_integer", Type.INTEGER, (node,))


def to_boolean(node: Node) -> Node:
    """Return whether `node` is other than zero."""
    return node if node.type is Type.BOOLEAN else compare("not_equal", node, Literal(0))


def to_type(node: Node, wanted: Type) -> Node:
    """Return `node` as a value of the `wanted` type."""
    return (to_boolean, to_integer, to_float)[wanted](node)


def as_stored(node: Node, dtype: DTypeLike) -> Node:
    """Return the value that a variable of `dtype` has once `node` is assigned to it."""
    node = to_type(node, Type.of(dtype))
    return Apply("to_single", Type.FLOAT, (node,)) if np.dtype(dtype) == np.float32 else node


def _alike(*operands: Node) -> tuple[Node, ...]:
    common = max(Type.INTEGER, *(operand.type for operand in operands))
    return tuple(to_type(operand, common) for operand in operands)


def _on_numbers(operator: str, *operands: Node) -> Node:
    operands = _alike(*operands)
    return Apply(operator, operands[0].type, operands)


add = partial(_on_numbers, "add")
subtract = partial(_on_numbers, "subtract")
absolute = partial(_on_numbers, "abs")
minimum = partial(_on_numbers, "minimum")
maximum = partial(_on_numbers, "maximum")


def multiply(left: Node, right: Node) -> Node:
    """Return the product."""
    if UNIT in (left, right):
        return _alike(right if left is UNIT else left)[0]
    if _MINUS_UNIT in (left, right):
        return negative(_alike(right if left is _MINUS_UNIT else left)[0])
    return _on_numbers("multiply", left, right)


def negative(node: Node) -> Node:
    """Return minus `node`."""
    return Literal(-node.value) if isinstance(node, Literal) else _on_numbers("negative", node)


def total(terms: Sequence[Node]) -> Node:
    """Return the sum of `terms`, from left to right."""
    return reduce(add, terms) if terms else ZERO


def divide(dividend: Node, divisor: Node) -> Node:
    """Return the quotient, which is a float also for integers."""
    return _on_numbers("divide", to_float(dividend), to_float(divisor))


def maths(name: str, operand: Node) -> Node:
    """Return one of the functions in `MATHS`."""
    return _on_numbers(name, to_float(operand))


def floor_divide(dividend: Node, divisor: Node) -> Node:
    """Return the quotient, rounded down. An integer over zero gives 0."""
    if Type.FLOAT in (dividend.type, divisor.type):
        return maths("floor", divide(dividend, divisor))
    return _on_numbers("floor_divide", dividend, divisor)


def modulo(dividend: Node, divisor: Node) -> Node:
    """Return what `floor_divide` leaves over, which has the sign of `divisor`."""
    if Type.FLOAT not in (dividend.type, divisor.type):
        return _on_numbers("modulo", dividend, divisor)
    if any(applies(part, "power") for part in walk([dividend])):
        # A power may be so large that the product below would round the remainder away.
        return _on_numbers("remainder", dividend, divisor)
    return subtract(dividend, multiply(divisor, floor_divide(dividend, divisor)))


def power(base: Node, exponent: Node) -> Node:
    """Return the power. It is a float, unless it is a small literal power of an integer."""
    if isinstance(exponent, Literal) and exponent.value in range(1, _LARGEST_UNROLLED_POWER + 1):
        return _product_of_copies(_alike(base, exponent)[0], int(exponent.value))
    if isinstance(exponent, Literal) and 0 < abs(exponent.value) <= _LARGEST_UNROLLED_POWER:
        if exponent.value < 0 and 4 * exponent.value % 1 == 0:
            return divide(ONE, power(to_float(base), negative(exponent)))
        if 4 * exponent.value % 1 == 0:  # A root is much quicker than a general power.
            return power(maths("sqrt", base), Literal(2 * exponent.value))
    return _on_numbers("power", to_float(base), to_float(exponent))


def _product_of_copies(base: Node, copies: int) -> Node:
    if copies == 1:
        return base
    half = copies // 2
    return multiply(_product_of_copies(base, half), _product_of_copies(base, copies - half))


def compare(operator: str, left: Node, right: Node) -> Node:
    """Return a comparison, for which `operator` is NumPy's name, such as "less_equal"."""
    parts = walk([left, right], stop=lambda part: not applies(part, *_SAME_IN_FLOATS))
    if any(applies(part, "multiply") for part in parts):  # which could overflow as integers
        left, right = to_float(left), to_float(right)
    return Apply(operator, Type.BOOLEAN, _alike(left, right))


def both(left: Node, right: Node) -> Node:
    """Return ``left and right``."""
    if TRUE in (left, right):
        return to_boolean(right if left is TRUE else left)
    return Apply("logical_and", Type.BOOLEAN, (to_boolean(left), to_boolean(right)))


def either(left: Node, right: Node) -> Node:
    """Return ``left or right``."""
    return Apply("logical_or", Type.BOOLEAN, (to_boolean(left), to_boolean(right)))


def opposite(node: Node) -> Node:
    """Return ``not node``."""
    return Apply("logical_not", Type.BOOLEAN, (to_boolean(node),))


def select(condition: Node, yes: Node, no: Node) -> Node:
    """Return `yes` where `condition` holds, and `no` elsewhere."""
    if condition in (TRUE, FALSE) or yes is no:
        return no if condition is FALSE else yes
    if applies(yes, "select") and yes.operands[0] is condition:
        yes = yes.operands[1]
    if yes.type is not no.type:
        yes, no = _alike(yes, no)
    return Apply("select", yes.type, (condition, yes, no))


def assume(root: Node, condition: Node, holds: bool) -> Node:
    """Return `root` for the elements in which `condition` is known to hold, or not to."""

    def choose(node: Node) -> Node:
        decided = applies(node, "select") and node.operands[0] is condition
        return node.operands[1 if holds else 2] if decided else node

    return rewrite([root], choose)[root]


def polynomial(coefficients: Sequence[float], x: Node) -> Node:
    """Return a polynomial in `x`, with its constant term first, by Horner's rule."""
    result: Node = Literal(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = add(Literal(coefficient), multiply(x, result))
    return result


def is_small(x: Node, bound: float) -> Node:
    """Return ``abs(x) < bound``, to choose between two forms of one smooth function.

    Unlike a comparison that a user wrote, it may be rounded either way.
    """
    return Apply("is_small", Type.BOOLEAN, (to_float(x), Literal(bound)))


def sign(x: Node) -> Node:
    """Return -1, 0 or 1."""
    return subtract(compare("greater", x, Literal(0)), compare("less", x, Literal(0)))


def timestep(time: Node, dt: Node) -> Node:
    """Return the number of whole steps in `time`, allowing for rounding as Brian2 does."""
    return to_integer(divide(_nudged(time, dt), dt))


def reaches_steps(time: Node, dt: Node, steps: Node) -> Node:
    """Return ``timestep(time, dt) >= steps`` without a division.

    This is the refractory test, which every neuron makes on every step.
    """
    whole = maths("ceil", steps) if steps.type is Type.FLOAT else to_float(steps)
    # `timestep` rounds towards zero, so below zero a step is reached one earlier.
    least = select(compare("greater", whole, ZERO), whole, subtract(whole, ONE))
    if applies(time, "subtract") and not (least.varies or time.operands[0].varies):
        now, earlier = time.operands  # The nudge is far larger than any change in rounding.
        return compare("less_equal", earlier, subtract(_nudged(now, dt), multiply(least, dt)))
    return compare("greater_equal", _nudged(time, dt), multiply(least, dt))


def _nudged(time: Node, dt: Node) -> Node:
    return add(time, multiply(Literal(1e-3), dt))


FUNCTIONS: dict[str, Callable[..., Node]] = {
    **{name: partial(maths, name) for name in MATHS},
    **{f"arc{name}": partial(maths, f"a{name}") for name in ("sin", "cos", "tan")},
    "abs": absolute,
    "clip": lambda x, low, high: minimum(maximum(x, low), high),
    "int": to_integer,
    "sign": sign,
    "timestep": timestep,
}
"""Brian2's functions that draw no random number, by their names in a model."""
