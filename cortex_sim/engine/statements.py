"""Brian2's abstract statements as the C++ that goes before and inside a kernel's loop."""

import ast
from collections.abc import Collection, Mapping

from brian2.codegen.statements import Statement
from brian2.core.variables import ArrayVariable, Constant
from brian2.utils.stringtools import get_identifiers

from cortex_sim.engine import decay
from cortex_sim.engine.analysis import Block, Loop
from cortex_sim.engine.arguments import c_type, stored_type
from cortex_sim.engine.expressions import Renderer
from cortex_sim.engine.storage import field_of


class Body:
    """The model's own code in one kernel.

    A template places `before` ahead of its loop and `inside` within it. There it defines
    ``_idx``, the element, and ``_k``, the number of the iteration.

    Parameters
    ----------
    prefix
        Starts every name, to keep the bodies of one kernel apart.

    Attributes
    ----------
    buffers, gather, scatter
        For a vectorised loop over a block from ``_first``: arrays that hold its scattered
        elements, and the bodies of the loops that fill and empty them.
    """

    def __init__(self, loop: Loop, prefix: str) -> None:
        self.loop, self._prefix = loop, prefix
        self._variables, self._indices = loop.scope.variables, loop.scope.indices
        self._arguments, self._functions = loop.scope.arguments, loop.scope.functions
        self._names: dict[str, str] = dict(loop.given or {})
        self._loaded: set[str] = set()
        self._staged: dict[str, str] = {}
        self._rates: dict[str, str] = {}

        scalar, vector = loop.scalar, loop.vector
        shared = {name for name in vector.reads - vector.writes if self._indices[name] == "0"}
        self.before = self._render(scalar, scalar.reads | shared, in_loop=False)
        self.inside = self._render(vector, vector.reads, in_loop=True)
        for number, rate in enumerate(self._rates.values()):
            memory, dt = (
                self._arguments.scratch(decay.TABLE_LENGTH),
                self._arguments.constant(loop.dt or 0),
            )
            self.before += f"\nconst cx::Decay _decay{number}({memory}, {rate}, {dt});"
        self.buffers = self.gather = self.scatter = ""
        for name, place in self._staged.items():
            self.buffers += (
                f"{stored_type(self._variables[name].dtype)} {self.name(name)}_[cx::BLOCK];\n"
            )
            self.gather += f"{self._slot(name)} = {place};\n" * (name in vector.reads)
            self.scatter += f"{place} = {self._slot(name)};\n" * (name in vector.writes)

    def name(self, name: str) -> str:
        """The C++ name of a variable. Brian2's private names may hold an object's name."""
        variable = self._variables.get(name)
        if name not in self._names:
            if isinstance(variable, Constant):
                self._names[name] = self._arguments.number(variable.dtype, variable.get_value)
            elif name in ("inf", "nan") and variable is None:
                return {"inf": "INFINITY", "nan": "NAN"}[name]
            else:
                readable = "" if name.startswith("_") or not name.isascii() else f"_{name}"
                self._names[name] = f"{self._prefix}{len(self._names)}{readable}"
        return self._names[name]

    def prefetch(self, index: str) -> str:
        """Code that asks memory for the values of element `index`."""
        touched = self._in_order(self.loop.vector.reads | self.loop.vector.writes)
        own = (self._variables[name] for name in touched if self._indices[name] == "_idx")
        lines = {getattr(field_of(v), "records", v): v for v in own if v not in self.loop.known}
        places = (self._arguments.element(variable, index) for variable in lines.values())
        return " ".join(f"__builtin_prefetch(&{place});" for place in places)

    def _render(self, block: Block, reads: Collection[str], in_loop: bool) -> str:
        numbered = self.loop.given is None

        def literal(value: float) -> str:
            # A new number must need no compile, but a loop gains from knowing its integers.
            return (
                repr(value)
                if in_loop and isinstance(value, int)
                else self._arguments.constant(value)
            )

        renderer: Renderer = Renderer(
            self.name,
            lambda name, terms: self._functions.call(
                name, terms, "_k" if in_loop and numbered else None
            ),
            lambda call: self._from_table(call, renderer) if in_loop else None,
            literal,
            eager=self._functions.pure and numbered,
        )
        code = [self._statement(each, block.guards, renderer) for each in block.statements]
        reads = {*reads}.union(*(get_identifiers(each.expr) for each in block.statements))
        arrays = {
            name
            for name in reads | block.writes
            if isinstance(self._variables.get(name), ArrayVariable)
        }
        loads, stores = [], {}
        for name in sorted(
            self._in_order(arrays), key=lambda name: name not in self._indices.values()
        ):
            place = self._element(name)
            if in_loop and self.loop.vectorised and self.loop.jumps(name):
                self._staged[name], place = place, self._slot(name)
            if name not in self._loaded:
                value = f" = {place}" if name in reads or name in self._indices.values() else ""
                loads.append(f"{c_type(self._variables[name].dtype)} {self.name(name)}{value};")
            stores[name] = f"{place} = {self.name(name)};"
        self._loaded |= arrays
        # In Brian2's order, which decides where two names reach one element.
        return "\n".join([*loads, *code, *(stores[name] for name in sorted(block.writes))])

    def _statement(
        self, statement: Statement, guards: Mapping[str, str], renderer: Renderer
    ) -> str:
        target, kind = self.name(statement.var), c_type(statement.dtype)
        guard = self.name(guards[statement.var]) if statement.var in guards else None
        if guard and statement.op in ("+=", "-=") and kind == "double" and not self.loop.vectorised:
            change = self._choose(guard, f"double({renderer.render_expr(statement.expr)})", "0.0")
            return f"{target} {statement.op} {change};"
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
        declaration = f"{kind} " if statement.op == ":=" else ""
        return f"{declaration}{target} = {self._choose(guard, value, target) if guard else value};"

    def _choose(self, test: str, yes: str, no: str) -> str:
        if not self._functions.pure:
            return f"(({test}) ? {yes} : {no})"
        return f"cx::{'select' if self.loop.vectorised else 'blend'}({test}, {yes}, {no})"

    def _from_table(self, call: ast.Call, renderer: Renderer) -> str | None:
        if not (self.loop.tabled and (rate := decay.rate(call, self.loop.is_shared))):
            return None
        if (key := ast.unparse(rate)) not in self._rates:
            self._rates[key] = renderer.render_node(rate)
        return f"_decay{list(self._rates).index(key)}({renderer.render_expr(decay.ELAPSED)})"

    def _in_order(self, names: Collection[str]) -> list[str]:
        """By first use, so that the code does not depend on how objects are named."""
        return [name for name in self._names if name in names] + sorted({*names} - {*self._names})

    def _element(self, name: str) -> str:
        variable, index = self._variables[name], self._indices[name]
        if variable in self.loop.known and index == "_idx":
            return self.loop.known[variable]
        if index not in ("_idx", "0"):
            stored = self._variables[index].array and index not in self.loop.vector.writes
            index = self._element(index) if stored else self.name(index)
        if (start := self.loop.scope.range_start(variable)) is not None:
            return f"({index} + {self._arguments.constant(start)})"
        return self._arguments.element(variable, index)

    def _slot(self, name: str) -> str:
        return f"{self.name(name)}_[_k - _first]"
