"""Brian2's abstract statements as the C++ that goes before and inside a kernel's loop."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from brian2.codegen.generators.base import CodeGenerator
from brian2.codegen.statements import Statement
from brian2.core.variables import Constant
from brian2.utils.stringtools import get_identifiers

from cortex_sim.engine.arguments import Arguments, c_type
from cortex_sim.engine.expressions import Renderer
from cortex_sim.engine.functions import Functions


@dataclass(frozen=True)
class Block:
    """Statements, with the names of the arrays that they read and write."""

    statements: Sequence[Statement]
    reads: frozenset[str]
    writes: frozenset[str]
    guards: Mapping[str, str]
    """For a variable that is "unless refractory", the flag that allows a write."""


class Analyser(CodeGenerator):
    """Runs Brian2's own checks and optimisations, and stops short of any target language."""

    def translate_one_statement_sequence(
        self, statements: Sequence[Statement], scalar: bool = False
    ) -> Block:
        reads, writes, _, guards = self.arrays_helper(statements)
        return Block(statements, frozenset(reads), frozenset(writes), guards)


class Body:
    """The model's own code in one kernel.

    A template places `before` ahead of its loop and `inside` within it. There it defines
    ``_idx``, the element, and ``_k``, the number of the iteration.

    Parameters
    ----------
    known
        C++ for index variables whose value the loop knows without reading an array.
    """

    def __init__(
        self,
        scalar: Block,
        vector: Block,
        variables: Mapping[str, Any],
        indices: Mapping[str, str],
        arguments: Arguments,
        functions: Functions,
        known: Mapping[int, str],
    ) -> None:
        self._vector, self._variables, self._indices = vector, variables, indices
        self._arguments, self._functions, self._known = arguments, functions, known
        self._names: dict[str, str] = {}
        self._loaded: set[str] = set()
        shared = {name for name in vector.reads - vector.writes if indices[name] == "0"}
        self.before = self._render(scalar, scalar.reads | shared, in_loop=False)
        self.inside = self._render(vector, vector.reads, in_loop=True)

    def name(self, name: str) -> str:
        """The C++ name of a variable. Brian2's private names may hold an object's name."""
        variable = self._variables.get(name)
        if name not in self._names:
            if isinstance(variable, Constant):
                self._names[name] = self._arguments.number(variable.dtype, variable.get_value)
            elif name in ("inf", "nan") and variable is None:
                return {"inf": "INFINITY", "nan": "NAN"}[name]
            else:
                readable = "" if name.startswith("_") or not name.isascii() else name
                self._names[name] = f"_v{len(self._names)}{readable}"
        return self._names[name]

    def independent(self, distinct: Iterable[str] = ()) -> bool:
        """Whether iterations can run in any order, given index variables that never repeat."""
        safe = {"_idx", *distinct}
        touched = self._vector.reads | self._vector.writes
        return self._functions.pure and all(
            self._indices[written] in safe and self._indices[other] == self._indices[written]
            for written in self._vector.writes
            for other in touched
            if self._variables[other] is self._variables[written]
        )

    def _render(self, block: Block, reads: Iterable[str], in_loop: bool) -> str:
        renderer = Renderer(
            self.name,
            lambda name, terms: self._functions.call(name, terms, in_loop),
            eager=self._functions.pure,
        )
        code = [self._statement(each, block.guards, renderer) for each in block.statements]
        for each in block.statements:  # a name is due even if simplification dropped its use
            for name in sorted(get_identifiers(each.expr) & set(reads)):
                self.name(name)
        loads: list[str] = []
        for name in self._in_order({*reads, *block.writes}):
            self._load(name, loads, read=name in reads)
        stores = [
            f"{self._element(name, loads)} = {self.name(name)};"
            for name in self._in_order(block.writes)
        ]
        return "\n".join([*loads, *code, *stores])

    def _in_order(self, names: Iterable[str]) -> list[str]:
        """By first use, so that the code does not depend on how objects are named."""
        names = set(names)
        return [name for name in self._names if name in names] + sorted(names - set(self._names))

    def _load(self, name: str, lines: list[str], read: bool = True) -> None:
        if name in self._loaded:
            return
        self._loaded.add(name)
        value = f" = {self._element(name, lines)}" if read else ""
        lines.append(f"{c_type(self._variables[name].dtype)} {self.name(name)}{value};")

    def _element(self, name: str, lines: list[str]) -> str:
        variable, index = self._variables[name], self._indices[name]
        if index not in ("_idx", "0"):
            source = self._variables[index]
            if self._indices[index] == "_idx" and id(source) in self._known:
                return f"{self._arguments.array(variable)}[{self._known[id(source)]}]"
            self._load(index, lines)
            index = self.name(index)
        elif index == "_idx" and id(variable) in self._known:
            return self._known[id(variable)]
        return f"{self._arguments.array(variable)}[{index}]"

    def _statement(
        self, statement: Statement, guards: Mapping[str, str], renderer: Renderer
    ) -> str:
        target, kind = self.name(statement.var), c_type(statement.dtype)
        prefix = f"{statement.var} {statement.op[:-1]} " if statement.inplace else ""

        def render(expression: str) -> str:
            return f"{kind}({renderer.render_expr(f'{prefix}({expression})')})"

        if cases := statement.boolean_simplified_expressions:
            # Brian2 has hoisted the invariants of each case, often an exponential.
            *others, (_, last) = cases.items()
            value = render(last)
            for flags, expression in others:
                test = " & ".join(f"{'' if on else '!'}{self.name(flag)}" for flag, on in flags)
                value = self._choose(test, render(expression), value)
        else:
            value = render(statement.expr)
        if statement.var in guards:
            value = self._choose(self.name(guards[statement.var]), value, target)
        return f"{f'{kind} ' if statement.op == ':=' else ''}{target} = {value};"

    def _choose(self, test: str, yes: str, no: str) -> str:
        if self._functions.pure:
            return f"cx::select({test}, {yes}, {no})"
        return f"(({test}) ? {yes} : {no})"
