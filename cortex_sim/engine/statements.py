"""Brian2's abstract statements as the C++ that goes before and inside a kernel's loop."""

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from brian2.codegen.generators.base import CodeGenerator
from brian2.codegen.statements import Statement
from brian2.core.variables import Constant
from brian2.utils.stringtools import get_identifiers

from cortex_sim.engine import decay
from cortex_sim.engine.arguments import Arguments, c_type, stored_type
from cortex_sim.engine.expressions import Renderer
from cortex_sim.engine.functions import Functions
from cortex_sim.engine.storage import field_of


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


@dataclass(frozen=True)
class Scope:
    """What all the code of one kernel shares."""

    variables: Mapping[str, Any]
    indices: Mapping[str, str]
    arguments: Arguments
    functions: Functions
    range_start: Callable[[Any], int | None]


class Body:
    """The model's own code in one kernel.

    A template places `before` ahead of its loop and `inside` within it. There it defines
    ``_idx``, the element, and ``_k``, the number of the iteration.

    Parameters
    ----------
    prefix
        Starts every name, to keep the bodies of one kernel apart.
    known
        C++ for the index variables whose value the loop knows without reading an array.
    distinct
        Index variables that, like ``_idx``, never repeat within the loop. None keeps the
        iterations in order.
    scattered
        Those of ``"_idx"`` and the `known` variables that jump about in memory.
    given
        Names that the template defines. Such a loop has no ``_k``.
    dt
        In a synaptic pathway, the time step for tables of decay.

    Attributes
    ----------
    independent
        Whether iterations can run in any order.
    costly
        Whether the code calls slow functions. Scattered elements are then copied through
        `buffers` by the loops `gather` and `scatter`, so that `inside` still vectorises.
    vectorised
        Whether the template should ask for vector instructions.
    """

    def __init__(
        self,
        scalar: Block,
        vector: Block,
        scope: Scope,
        prefix: str,
        known: Mapping[Any, str] | None = None,
        distinct: Collection[Any] | None = None,
        scattered: Collection[Any] = (),
        given: Mapping[str, str] | None = None,
        dt: float | None = None,
    ) -> None:
        self._scope, self._prefix, self._in_sequence = scope, prefix, given is not None
        self._known, self._scattered = dict(known or {}), set(scattered)
        self._names: dict[str, str] = dict(given or {})
        self._locals: set[str] = set()
        self._scalar, self._vector = scalar, vector

        self.independent = distinct is not None and self._free_of_hazards(distinct)
        self._dt, self._decays = dt, dict[str, str]()
        expressions = [each.expr for each in vector.statements]
        tabled = (
            [decay.without_decays(each, self._is_shared) for each in expressions]
            if dt
            else expressions
        )
        self.costly = any(map(scope.functions.is_costly, tabled))
        self._tables = not self.costly and any(map(scope.functions.is_costly, expressions))
        self.vectorised = (
            self.independent
            and not self._tables
            and (self.costly or not any(map(self._jumps, vector.writes)))
        )
        shared = {name for name in vector.reads - vector.writes if scope.indices[name] == "0"}
        self._staged: dict[str, str] = {}
        self.before = self._render(scalar, scalar.reads | shared, in_loop=False)
        self.inside = self._render(vector, vector.reads, in_loop=True)
        for number, rate in enumerate(self._decays):
            memory = scope.arguments.scratch(decay.TABLE_LENGTH)
            step = scope.arguments.constant(dt or 0.0)
            self.before += (
                f"\nconst cx::Decay _decay{number}({memory}, {self._decays[rate]}, {step});"
            )

        staged = self._staged.items()
        self.buffers = "\n".join(
            f"{stored_type(scope.variables[name].dtype)} {self.name(name)}_[cx::BLOCK];"
            for name, _ in staged
        )
        self.gather = "\n".join(
            f"{self._slot(name)} = {place};" for name, place in staged if name in vector.reads
        )
        self.scatter = "\n".join(
            f"{place} = {self._slot(name)};" for name, place in staged if name in vector.writes
        )

    def name(self, name: str) -> str:
        """The C++ name of a variable. Brian2's private names may hold an object's name."""
        variable = self._scope.variables.get(name)
        if name not in self._names:
            if isinstance(variable, Constant):
                self._names[name] = self._scope.arguments.number(variable.dtype, variable.get_value)
            elif name in ("inf", "nan") and variable is None:
                return {"inf": "INFINITY", "nan": "NAN"}[name]
            else:
                readable = "" if name.startswith("_") or not name.isascii() else f"_{name}"
                self._names[name] = f"{self._prefix}{len(self._names)}{readable}"
        return self._names[name]

    @property
    def precondition(self) -> str:
        """A test, the same for all elements, without which a threshold cannot be crossed."""
        test = (
            ast.parse(self._vector.statements[-1].expr, mode="eval").body
            if self._vector.statements
            else None
        )
        terms = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else []
        scalars = {each.var for each in self._scalar.statements}
        return " && ".join(
            self.name(t.id) for t in terms if isinstance(t, ast.Name) and t.id in scalars
        )

    def prefetch(self, index: str) -> str:
        """Code that asks memory for the values of element `index`."""
        variables, indices = self._scope.variables, self._scope.indices
        touched = (self._vector.reads | self._vector.writes).intersection(self._names)
        own = [
            variables[name] for name in self._names if name in touched and indices[name] == "_idx"
        ]
        lines = {
            getattr(field_of(each), "records", each): each
            for each in own
            if each not in self._known
        }
        element = self._scope.arguments.element
        return " ".join(f"__builtin_prefetch(&{element(each, index)});" for each in lines.values())

    def _is_shared(self, name: str) -> bool:
        return any(name == each.var for each in self._scalar.statements) or (
            name != "lastupdate" and getattr(self._scope.variables.get(name), "scalar", False)
        )

    def _tabled(self, call: ast.Call, renderer: Renderer) -> str | None:
        if not (self._tables and (rate := decay.rate(call, self._is_shared))):
            return None
        if (key := ast.unparse(rate)) not in self._decays:
            self._decays[key] = renderer.render_node(rate)
        return f"_decay{list(self._decays).index(key)}({renderer.render_expr(decay.ELAPSED)})"

    def _free_of_hazards(self, distinct: Collection[Any]) -> bool:
        variables, indices = self._scope.variables, self._scope.indices

        def unique(index: str) -> bool:
            return index == "_idx" or (
                index != "0"
                and indices[index] == "_idx"
                and (
                    variables[index] in distinct
                    or self._scope.range_start(variables[index]) is not None
                )
            )

        touched = self._vector.reads | self._vector.writes
        return self._scope.functions.pure and all(
            unique(indices[written]) and indices[other] == indices[written]
            for written in self._vector.writes
            for other in touched
            if variables[other] is variables[written]
        )

    def _shortcut(self, name: str) -> str | None:
        """The value of an index variable, if it takes no read from memory."""
        variable = self._scope.variables[name]
        if variable in self._known and self._scope.indices[name] == "_idx":
            return self._known[variable]
        if (start := self._scope.range_start(variable)) is None:
            return None
        return f"({self._index(name)} + {self._scope.arguments.constant(start)})"

    def _jumps(self, name: str) -> bool:
        """Whether consecutive iterations touch elements that lie apart."""
        index = self._scope.indices[name]
        if index in ("_idx", "0") or index not in self._scope.variables:
            return index in self._scattered and self._scope.variables[name] not in self._known
        source = self._scope.variables[index]
        if source in self._known:
            return source in self._scattered
        return self._scope.range_start(source) is None or self._jumps(index)

    def _index(self, name: str) -> str:
        index = self._scope.indices[name]
        if index in ("_idx", "0"):
            return index
        if index in self._locals or not self._scope.variables[index].array:
            return self.name(index)
        return self._element(index)

    def _element(self, name: str) -> str:
        element = self._scope.arguments.element
        return self._shortcut(name) or element(self._scope.variables[name], self._index(name))

    def _slot(self, name: str) -> str:
        return f"{self.name(name)}_[_k - _first]"

    def _render(self, block: Block, reads: Collection[str], in_loop: bool) -> str:
        functions, arguments = self._scope.functions, self._scope.arguments
        counter = "_k" if in_loop and not self._in_sequence else None
        renderer: Renderer = Renderer(
            self.name,
            lambda name, terms: functions.call(name, terms, counter),
            lambda call: self._tabled(call, renderer) if in_loop else None,
            # A new number must need no compile, but a loop gains from knowing its integers.
            lambda value: (
                repr(value) if in_loop and isinstance(value, int) else arguments.constant(value)
            ),
            eager=functions.pure and not self._in_sequence,
        )
        code = [self._statement(each, block.guards, renderer) for each in block.statements]
        used = (get_identifiers(each.expr) for each in block.statements)
        arrays = {*reads, *block.writes}.union(*used).intersection(
            name
            for name, variable in self._scope.variables.items()
            if getattr(variable, "array", False)
        )
        loads, stores = [], []
        # By first use, so that the code does not depend on how objects are named.
        for name in [*filter(arrays.__contains__, self._names), *sorted(arrays - set(self._names))]:
            place = self._element(name)
            if in_loop and self.vectorised and self.costly and self._jumps(name):
                self._staged[name], place = place, self._slot(name)
            if name not in self._locals:
                value = (
                    ""
                    if name in block.writes - block.reads
                    and name not in self._scope.indices.values()
                    else f" = {place}"
                )
                loads.append(
                    f"{c_type(self._scope.variables[name].dtype)} {self.name(name)}{value};"
                )
            if name in block.writes:
                stores.append(f"{place} = {self.name(name)};")
        if not in_loop:
            self._locals |= arrays
        return "\n".join([*loads, *code, *stores])

    def _statement(
        self, statement: Statement, guards: Mapping[str, str], renderer: Renderer
    ) -> str:
        target, kind = self.name(statement.var), c_type(statement.dtype)
        prefix = f"{statement.var} {statement.op[:-1]} " if statement.inplace else ""

        def render(expression: str) -> str:
            return f"{kind}({renderer.render_expr(f'{prefix}({expression})')})"

        if (cases := statement.boolean_simplified_expressions) and kind != "bool":
            # Brian2 has hoisted the invariants of each case, often an exponential.
            *others, (_, last) = cases.items()
            value = render(last)
            for flags, expression in others:
                test = " & ".join(f"{'' if on else '!'}{self.name(flag)}" for flag, on in flags)
                value = self._choose(test, render(expression), value)
        else:
            value = render(statement.expr)
        if statement.var in guards and statement.op in ("+=", "-=") and not self.vectorised:
            change = f"double({renderer.render_expr(statement.expr)})"
            change = self._choose(self.name(guards[statement.var]), change, "0.0")
            value = f"{target} {statement.op[0]} {change}"
        elif statement.var in guards:
            value = self._choose(self.name(guards[statement.var]), value, target)
        return f"{f'{kind} ' if statement.op == ':=' else ''}{target} = {value};"

    def _choose(self, test: str, yes: str, no: str) -> str:
        if not self._scope.functions.pure:
            return f"(({test}) ? {yes} : {no})"
        return f"cx::{'select' if self.vectorised else 'blend'}({test}, {yes}, {no})"
