"""Brian2 expressions as C++ that a compiler can vectorise: no branches, and few slow calls."""

import ast
from collections.abc import Callable
from typing import Any

from brian2.parsing.rendering import CPPNodeRenderer

_LARGEST_UNROLLED_POWER = 8
_HELPERS = {ast.Div: "cx::divide", ast.FloorDiv: "cx::floor_divide", ast.Mod: "cx::modulo"}


class Renderer(CPPNodeRenderer):
    """Renders one expression.

    Parameters
    ----------
    name
        Gives the C++ name of a variable.
    call
        Gives the C++ call of a function, from its name and rendered arguments.
    shortcut
        Gives quicker C++ for a whole call, or None.
    literal
        Gives the C++ for a number.
    eager
        Whether ``and`` and ``or`` may evaluate both sides, which saves a branch.
    """

    def __init__(
        self,
        name: Callable[[str], str],
        call: Callable[[str, list[str]], str],
        shortcut: Callable[[ast.Call], str | None],
        literal: Callable[[float], str],
        eager: bool,
    ) -> None:
        super().__init__()
        self._name, self._call, self._literal, self._eager = name, call, literal, eager
        self._shortcut = shortcut

    def render_Name(self, node: ast.Name) -> str:
        return {"True": "true", "False": "false"}.get(node.id) or self._name(node.id)

    def render_Constant(self, node: Any) -> str:
        if isinstance(node.value, bool):
            return str(node.value).lower()
        return self._literal(node.value)

    def render_Call(self, node: Any) -> str:
        return self._shortcut(node) or self._call(
            node.func.id, [self.render_node(arg) for arg in node.args]
        )

    def render_BoolOp(self, node: ast.BoolOp) -> str:
        operator = "&" if isinstance(node.op, ast.And) else "|"
        terms = (f"bool({self.render_node(value)})" for value in node.values)
        return f"bool({f' {operator * (1 if self._eager else 2)} '.join(terms)})"

    def render_Compare(self, node: Any) -> str:
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.GtE) and _is(node.left, "timestep"):
            # The refractory test of every neuron on every step: spare it the division.
            terms = (*node.left.args, node.comparators[0])
            return f"cx::steps_reach({', '.join(map(self.render_node, terms))})"
        return str(super().render_Compare(node))

    def render_BinOp(self, node: Any) -> str:
        if isinstance(node.op, ast.Pow):
            return self._power(node.left, node.right)
        if helper := _HELPERS.get(type(node.op)):
            return f"{helper}({self.render_node(node.left)}, {self.render_node(node.right)})"
        return str(self.render_BinOp_parentheses(node.left, node.right, node.op))

    def _power(self, base: Any, exponent: Any) -> str:
        if isinstance(exponent, ast.Constant) and exponent.value in range(
            1, _LARGEST_UNROLLED_POWER + 1
        ):
            return f"cx::power<{int(ast.literal_eval(exponent))}>({self.render_node(base)})"
        if _is(base, "exp"):
            product = ast.BinOp(base.args[0], ast.Mult(), exponent)
            return self._call("exp", [self.render_node(product)])
        return f"pow(double({self.render_node(base)}), double({self.render_node(exponent)}))"


def _is(node: Any, function: str) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == function
