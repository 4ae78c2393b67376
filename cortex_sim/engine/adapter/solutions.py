"""Writes the engine's own solution of equations as Brian2's code, for a standalone program.

A backend then takes the same steps as the engine, also where Brian2's solution would be NaN.
"""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from brian2 import BrianObject, Function
from brian2.codegen.translation import analyse_identifiers
from brian2.core.variables import ArrayVariable, Constant
from brian2.equations.unitcheck import check_units_statements
from brian2.groups.group import CodeRunner
from brian2.synapses.synapses import SynapticPathway

from cortex_sim.engine.adapter import equations, functions
from cortex_sim.engine.adapter.names import Resolver
from cortex_sim.engine.adapter.translator import Translator
from cortex_sim.engine.interpreter.evaluation import Draws, Evaluation
from cortex_sim.engine.ir.arithmetic import FUNCTIONS, MATHS, TRUE
from cortex_sim.engine.ir.nodes import (
    Apply,
    Call,
    Literal,
    MatrixEntry,
    Node,
    Parameter,
    Site,
    Type,
    UserFunction,
    walk,
)
from cortex_sim.engine.randomness import RandomKey

_CHOOSE = "#define _choose(test, yes, no) ((test) ? (yes) : (no))"
_SIGNS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**"},
    **{"floor_divide": "//", "modulo": "%", "remainder": "%", "equal": "==", "not_equal": "!="},
    **{"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="},
    **{"logical_and": "and", "logical_or": "or"},
}
_OPERATORS = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in _SIGNS.items()},
    **{name: f"{name}({{0}})" for name in (*MATHS, "abs")},
    **{f"a{name}": f"arc{name}({{0}})" for name in ("sin", "cos", "tan")},
    "inverse_exprel": "1 / exprel({0})",
    "negative": "-{0}",
    "logical_not": "not {0}",
    "is_small": "abs({0}) < {1}",
    "select": "_choose({0}, {1}, {2})",
    "minimum": "_choose({0} > {1}, {1}, {0})",
    "maximum": "_choose({0} < {1}, {1}, {0})",
    "to_float": "1.0 * int({0})",
    "to_integer": "int({0})",
    "trunc": "_choose({0} < 0, ceil({0}), floor({0}))",
}


@contextmanager
def solving_for_standalone(
    objects: Sequence[BrianObject], namespace: dict[str, object]
) -> Iterator[None]:
    """Within the block, `objects` write code with our solutions, which add names to `namespace`."""
    choose = Function(lambda *_: 0, arg_units=[None] * 3, return_unit=1)
    for target in ("cpp", "cuda"):
        choose.implementations.add_implementation(target, {"hashdefine_code": _CHOOSE})
    namespace["_choose"] = choose
    runners = [each for each in objects if isinstance(each, CodeRunner) and each.active]
    unit_checks = [runner.check_units for runner in runners]
    try:
        for runner in runners:
            vars(runner)["update_abstract_code"] = lambda run_namespace, runner=runner: _update(
                runner, namespace
            )
        with equations.deferring_methods(objects):
            yield
    finally:
        for runner, check in zip(runners, unit_checks, strict=True):
            del vars(runner)["update_abstract_code"]
            runner.check_units = check


def _update(runner: CodeRunner, namespace: dict[str, object]) -> None:
    group = runner.group
    if isinstance(runner, SynapticPathway) and group.event_driven is not None:
        equations.write_pathway_code(runner, namespace)
        # The solution's own lines have no units, so the user's are checked apart from them.
        _, known, unknown = analyse_identifiers(runner.code, group.variables, recursive=True)
        check_units_statements(runner.code, group.resolve_all(known | unknown, namespace))
        runner.check_units = False
    else:
        type(runner).update_abstract_code(runner, run_namespace=namespace)
    transcriber = _Transcriber(Resolver(group, {}, group.variables.indices, namespace), namespace)
    if equations.has_marker(runner.abstract_code):
        equations.follow(transcriber, runner.abstract_code)
        runner.abstract_code = transcriber.text()


class _Transcriber(Translator):
    """Keeps statements as they are, and turns the assignments of a solution into statements."""

    def __init__(self, names: Resolver, namespace: dict[str, object]) -> None:
        super().__init__(names)
        self._namespace = namespace
        self._leaves: dict[str, Node] = {}
        self._fixed: set[Node] = set()
        self._solution: dict[str, Node] = {}
        self._lines: list[str] = []

    def text(self) -> str:
        """Return all statements."""
        self.run("")
        return "\n".join(self._lines)

    def run(self, statements: str) -> None:
        if self._solution:
            self._write_solution()
        self._lines.append(statements)

    def assign(self, name: str, value: Node) -> None:
        self._solution[name] = value

    def may_write(self, name: str) -> Node:
        flag = self.names[name].conditional_write
        return TRUE if flag is None else self.value(flag.name)

    def value(self, name: str) -> Node:
        variable = None if name in self.given else self.names[name]
        if not isinstance(variable, ArrayVariable | Constant):
            return super().value(name)
        if name not in self._leaves:
            fixed = variable.scalar and (isinstance(variable, Constant) or name == "dt")
            value = Type.of(variable.dtype).dtype.type(variable.item() if fixed else 0)
            self._leaves[name] = leaf = Parameter(value.item())
            if fixed:
                self._fixed.add(leaf)
        return self._leaves[name]

    def call(self, call: ast.Call, arguments: list[Node], when: Node) -> Node:
        name = ast.unparse(call.func)
        function = self.names[name]
        if (default := functions.default_name(function)) in FUNCTIONS:
            return FUNCTIONS[default](*arguments)
        arguments = self._holding_time(function, arguments)
        result = functions.result_type(function, arguments)
        described = UserFunction(name, result, not function.stateless, False, None, function)
        return Call(described, Site(0, 0), tuple(arguments))

    def _write_solution(self) -> None:
        texts = {leaf: name for name, leaf in self._leaves.items()}
        nodes = walk(self._solution.values(), stop=lambda node: isinstance(node, MatrixEntry))
        for number, node in enumerate(nodes):
            if isinstance(node, Literal):
                texts[node] = f"({node.value!r})"
            elif isinstance(node, MatrixEntry):
                texts[node] = self._as_constant(node)
            elif node not in texts:
                texts[node] = f"_solved{number}"
                self._lines.append(
                    f"{texts[node]} = {_text(node, [texts[x] for x in node.operands])}"
                )
        # Each new value is set aside first, since it may be just another variable's old one.
        self._lines += [f"_solved_{name} = {texts[x]}" for name, x in self._solution.items()]
        self._lines += [f"{name} = _solved_{name}" for name in self._solution]
        self._solution = {}

    def _as_constant(self, entry: MatrixEntry) -> str:
        """Compute an entry of a matrix exponential now, and return the name that it is given."""
        inputs = (node for node in walk([entry]) if isinstance(node, Parameter | Call))
        if not self._fixed.issuperset(inputs):
            raise NotImplementedError(
                "on this backend, linear equations that feed back are only solved exactly if their "
                "coefficients are constants. Choose a method such as 'rk4', or the backend 'cpu'"
            )
        name = f"_propagator{sum(key.startswith('_propagator') for key in self._namespace)}"
        self._namespace[name] = Evaluation(Draws(RandomKey(0)))[entry].item()
        return name


def _text(node: Node, operands: list[str]) -> str:
    if isinstance(node, Call):
        return f"{node.function.name}({', '.join(operands)})"
    assert isinstance(node, Apply)
    text = _OPERATORS[node.operator].format(*operands)
    if node.type is not Type.FLOAT and text.startswith("_choose"):
        return f"int({text})" if node.type is Type.INTEGER else f"{text} != 0"
    return text
