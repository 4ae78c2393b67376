"""Finds the decay of event-driven variables, ``exp(rate * (t - lastupdate))``, in an expression.

Spikes fall on the time grid, so such a factor can come from a table.
"""

import ast
from collections.abc import Callable

ELAPSED = "t - lastupdate"
TABLE_LENGTH = 1 + 256 + 1024  # as in `cx::Decay`


def rate(node: ast.AST, is_shared: Callable[[str], bool]) -> ast.expr | None:
    """The rate, if `node` is such a decay and the rate is the same for every synapse."""
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "exp":
        return _per_elapsed(node.args[0], is_shared)
    return None


def without_decays(expression: str, is_shared: Callable[[str], bool]) -> str:
    """`expression`, with 1 in place of each decay that `rate` accepts."""

    class Remover(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            return ast.Constant(1) if rate(node, is_shared) else self.generic_visit(node)

    return ast.unparse(Remover().visit(ast.parse(expression.strip(), mode="eval")))


def _per_elapsed(node: ast.expr, is_shared: Callable[[str], bool]) -> ast.expr | None:
    def shared(term: ast.expr) -> bool:
        return all(is_shared(each.id) for each in ast.walk(term) if isinstance(each, ast.Name))

    match node:
        case _ if ast.unparse(node) == ELAPSED:
            return ast.Constant(1.0)
        case ast.UnaryOp(ast.USub(), operand) if inner := _per_elapsed(operand, is_shared):
            return ast.UnaryOp(ast.USub(), inner)
        case ast.BinOp(left, ast.Mult() | ast.Div() as operator, right) if shared(right):
            return (inner := _per_elapsed(left, is_shared)) and ast.BinOp(inner, operator, right)
        case ast.BinOp(left, ast.Mult() as operator, right) if shared(left):
            return (inner := _per_elapsed(right, is_shared)) and ast.BinOp(left, operator, inner)
    return None
