"""Turns the text of an expression into nodes, with no algebra on the way."""

import ast
from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

from cortex_sim.engine.ir import arithmetic
from cortex_sim.engine.ir.arithmetic import TRUE, UNIT, ZERO, applies, both, opposite, select
from cortex_sim.engine.ir.nodes import Literal, Node, Type

OPERATORS: dict[type[ast.operator], Callable[[Node, Node], Node]] = {
    ast.Add: arithmetic.add,
    ast.Sub: arithmetic.subtract,
    ast.Mult: arithmetic.multiply,
    ast.Div: arithmetic.divide,
    ast.FloorDiv: arithmetic.floor_divide,
    ast.Mod: arithmetic.modulo,
    ast.Pow: arithmetic.power,
}
_COMPARISONS: dict[type[ast.cmpop], str] = {
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
}


class Names(Protocol):
    """Gives the names in an expression their meaning."""

    def value(self, name: str) -> Node:
        """Return the value of a variable or constant."""

    def call(self, call: ast.Call, arguments: list[Node], when: Node) -> Node:
        """Return the result of a call that is only made where `when` holds."""


@lru_cache(maxsize=4096)
def syntax_tree(expression: str) -> ast.expr:
    """Return Python's own tree for `expression`. The caller must not change it."""
    return ast.parse(expression.strip(), mode="eval").body


def parse(tree: ast.expr, names: Names, when: Node = TRUE) -> Node:
    """Return the value of an expression that is only evaluated where `when` holds.

    Raises
    ------
    SyntaxError
        If the expression uses a part of Python that Brian2's language does not have.
    """
    match tree:
        case ast.Constant(bool() | int() | float() as value):
            return Literal(value if abs(value) < 2**63 else float(value))
        case ast.Name(name):
            return names.value(name)
        case ast.UnaryOp(ast.UAdd(), operand):
            return parse(operand, names, when)
        case ast.UnaryOp(ast.USub(), operand):
            return arithmetic.negative(parse(operand, names, when))
        case ast.UnaryOp(ast.Not(), operand):
            return opposite(parse(operand, names, when))
        case ast.BinOp() if type(tree.op) in OPERATORS:
            return _arithmetic(tree, names, when)
        case ast.BoolOp(operator, [first, *others]):
            result = parse(first, names, when)
            for other in others:
                if isinstance(operator, ast.And):
                    result = both(result, parse(other, names, both(when, result)))
                else:
                    undecided = both(when, opposite(result))
                    result = arithmetic.either(result, parse(other, names, undecided))
            return result
        case ast.Compare(ast.Call(ast.Name("timestep"), [time, dt]), [ast.GtE()], [steps]):
            return arithmetic.reaches_steps(*(parse(x, names, when) for x in (time, dt, steps)))
        case ast.Compare(left, [comparison], [right]) if type(comparison) in _COMPARISONS:
            sides = parse(left, names, when), parse(right, names, when)
            return arithmetic.compare(_COMPARISONS[type(comparison)], *sides)
        case ast.Call(ast.Name(), arguments, []):
            return names.call(tree, [parse(x, names, when) for x in arguments], when)
    raise SyntaxError(f"Brian2's expressions do not support '{ast.unparse(tree)}'")


def _arithmetic(tree: ast.BinOp, names: Names, when: Node) -> Node:
    """Return a binary operation, in which a factor ``int(flag)`` switches its product off.

    The product is then 0 even where its other factors are infinite or NaN, as in Brian2's
    compiled code. This is how "unless refractory" is written.
    """
    left, right = parse(tree.left, names, when), parse(tree.right, names, when)
    operate = OPERATORS[type(tree.op)]
    if isinstance(tree.op, ast.Mult | ast.Div) and (switch := _switch(tree.left, left)):
        return select(switch[0], operate(switch[1], right), Literal(0))
    if isinstance(tree.op, ast.Mult) and (switch := _switch(tree.right, right)):
        return select(switch[0], operate(left, switch[1]), Literal(0))
    return operate(left, right)


def _switch(tree: ast.expr, value: Node) -> tuple[Node, Node] | None:
    """Return the flag of a product that one switches off, and the rest of that product."""
    match tree:
        case ast.Call(ast.Name("int"), [ast.Name() | ast.UnaryOp(ast.Not(), ast.Name())]):
            if applies(value, "to_integer") and value.operands[0].type is Type.BOOLEAN:
                return value.operands[0], UNIT
        case ast.BinOp() if applies(value, "select") and value.operands[2] in (ZERO, Literal(0)):
            return value.operands[0], value.operands[1]
    return None
