"""Prints nodes as C++ that a compiler can vectorise: one value to a line, and no branches."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from cortex_sim.engine.cpp.arguments import C_TYPES, Arguments
from cortex_sim.engine.ir.arithmetic import MATHS, TRUE, applies, to_float
from cortex_sim.engine.ir.factoring import Product
from cortex_sim.engine.ir.nodes import (
    CANDIDATE,
    ELEMENT,
    Apply,
    Call,
    Checked,
    CppForm,
    Index,
    Length,
    Literal,
    Load,
    MatrixEntry,
    MatrixExponential,
    Node,
    Parameter,
    Random,
    Rule,
    Type,
    walk,
)
from cortex_sim.engine.storage.buffers import Buffer

_DECAY_TABLE_LENGTH = 1 + 256 + 1024  # as in `cx::Decay`
_OPERATORS = {
    **{name: f"{name}({{0}})" for name in (*MATHS, "trunc")},
    **{name: f"cx::{name}({{0}}, {{1}})" for name in ("floor_divide", "modulo", "remainder")},
    **{name: f"cx::{name}<{{type}}>({{0}}, {{1}})" for name in ("minimum", "maximum")},
    "exprel": "cx::exprel({0})",
    "is_small": "fabs({0}) < {1}",
    "add": "{type}({0}) + {1}",
    "subtract": "{type}({0}) - {1}",
    "multiply": "{type}({0}) * {1}",
    "divide": "{0} / {1}",
    "negative": "-{type}({0})",
    "abs": "cx::absolute({type}({0}))",
    "power": "pow({0}, {1})",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "logical_and": "{0} & {1}",
    "logical_or": "{0} | {1}",
    "logical_not": "!{0}",
    "select": "cx::{select}<{type}>({0}, {1}, {2})",
    "to_float": "double({0})",
    "to_integer": "cx::to_integer({0})",
    "to_single": "float({0})",
}


@dataclass
class Scope:
    """A stretch of C++, and the names of the values that it has computed so far.

    Attributes
    ----------
    vectorised
        Whether it is the body of a loop that is to be vectorised.
    tables, dt
        The exponentials that come from a table, and the time step of those tables.
    size
        The number of elements, if each is to remember its own matrix exponential.
    in_block
        Whether the element is ``_k``, within a block from ``_first``.
    """

    names: dict[Node, str] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    vectorised: bool = False
    tables: Mapping[Node, Product] = field(default_factory=dict)
    dt: Node | None = None
    size: Node | None = None
    in_block: bool = False

    def take(self) -> str:
        """Return the lines printed since the last call."""
        text, self.lines = "\n".join(self.lines), []
        return text


class Printer:
    """Prints the values of one kernel.

    Attributes
    ----------
    setup
        Lines for the very start of the kernel. They may run again, if an array has to grow.
    preamble
        Computes the uniform values, ahead of the kernel's loops.
    rules
        The rule of each check, by the number that the kernel reports if it fails.
    functions
        The users' functions that the kernel calls.
    """

    def __init__(self) -> None:
        self.arguments, self.preamble = Arguments(), Scope()
        self.setup: list[str] = []
        self.rules: list[Rule] = []
        self.functions: list[CppForm] = []
        self._numbers = count()
        self._streams: dict[int, str] = {}
        self._decays: dict[Node, str] = {}

    def compute(self, roots: Iterable[Node], scope: Scope) -> None:
        """Print into `scope`, or into the preamble, whatever `roots` need that is not there yet."""

        def done(node: Node) -> bool:
            return node in scope.names or node in self.preamble.names

        for node in walk(roots, stop=lambda node: done(node) or node in scope.tables):
            if not (done(node) or isinstance(node, Literal | Parameter | Index | Length)):
                home = scope if node.varies else self.preamble
                home.names[node] = self._define(node, home)

    def value(self, node: Node, scope: Scope | None = None) -> str:
        """Return C++ for the value of `node`, which is computed first if need be."""
        scope = scope or self.preamble
        match node:
            case _ if node in scope.names:
                return scope.names[node]
            case Literal(bool(value)):
                return str(value).lower()
            case Literal(int(value)) if scope is not self.preamble:
                # A new number must need no compile, but a loop gains from knowing its integers.
                return f"({value})"
            case Literal() | Parameter() | Length():
                return self.at_start(node)
            case Index():
                return {ELEMENT: "_idx", CANDIDATE: "_candidate"}[node]
        self.compute([node], scope)
        return (scope if node.varies else self.preamble).names[node]

    def at_start(self, node: Node) -> str:
        """Return C++ for a number, a length or a shared variable that holds before the preamble."""
        match node:
            case Literal() | Parameter():
                return self.arguments.number(node)
            case Length(array):
                return f"{self.arguments.header(array)}->length"
            case Load(array, (Literal(int(index)),)):
                return self.arguments.element(array, str(index))
        raise ValueError(f"{node} has to be computed")

    def rule_number(self, rule: Rule) -> int:
        """Return the number by which the kernel reports a breach of `rule`."""
        self.rules.append(rule)
        return len(self.rules) - 1

    def new_name(self) -> str:
        """Return a name that the kernel has not used."""
        return f"_v{next(self._numbers)}"

    def _define(self, node: Node, scope: Scope) -> str:
        """Print the line that computes `node`, and return its name."""
        name = self.new_name()
        # An integer keeps its own width until arithmetic widens it, since narrow ones vectorise.
        kind = "auto" if node.type is Type.INTEGER else C_TYPES[node.type]
        if isinstance(node, Load) and node.array.dtype.kind == "u":
            kind = "int64_t"
        elif isinstance(node, MatrixExponential):
            kind = "double* const"
        expression = self._expression(node, scope)
        scope.lines.append(f"const {kind} {name} = {expression};")
        return name

    def _expression(self, node: Node, scope: Scope) -> str:
        if node in scope.tables:
            return self._decay(scope.tables[node], scope)
        operands = [self.value(operand, scope) for operand in node.operands]
        match node:
            case Load(array):
                return self.arguments.element(array, *operands)
            case Apply("to_float", _, (operand,)) if _fits_32_bits(operand):
                return f"double(int32_t({operands[0]}))"  # AVX2 cannot convert from 64 bits.
            case Apply(operator, result):
                predictable = applies(node.operands[0], "is_small")
                select = "select" if scope.vectorised or predictable else "blend"
                return _OPERATORS[operator].format(*operands, type=C_TYPES[result], select=select)
            case Random(distribution, site, table):
                bits = f"cx::bits({self._stream(site)}, {operands[0]})"
                if scope.in_block and node.operands[0] is ELEMENT:
                    start = f"{self._stream(site)} + cx::STRIDE * _first"
                    bits = f"cx::bits({start} + cx::STRIDES.of[_k - _first], 0)"
                if table is not None:
                    mask = self.arguments.number(Parameter(len(table) - 1))
                    operands += [self.arguments.pointer(table), mask]
                if distribution == "bits":
                    return bits
                return f"cx::{distribution}({', '.join([bits, *operands[1:]])})"
            case Checked(rule):
                when, value, low, high = operands
                failure = f"cx::fail(_loop, {self.rule_number(rule)}, {value}, {low}, {high})"
                inside = f"{value} >= {low} && {value} <= {high}"
                scope.lines.append(f"if (CX_RARELY({when} && !({inside}))) return {failure};")
                return value if node.operands[0] is TRUE else f"{when} ? {value} : {low}"
            case Call():
                return self._call(node, operands)
            case MatrixExponential(size):
                return self._exponential(size, operands, scope)
            case MatrixEntry(position):
                return f"{operands[0]}[{position}]"
        raise ValueError(f"{node} has no form in C++")

    def _stream(self, site: int) -> str:
        if site not in self._streams:
            self._streams[site] = name = self.new_name()
            self.preamble.lines.append(f"const uint64_t {name} = cx::stream(_loop, {site});")
        return self._streams[site]

    def _call(self, call: Call, operands: list[str]) -> str:
        form = call.function.cpp
        assert form is not None
        if form not in self.functions:
            self.functions.append(form)
            for pointer, buffer in form.arrays.items():
                self.setup.append(f"{pointer} = {self.arguments.pointer(buffer)};")
        when, element, *arguments = operands
        if call.function.takes_element:
            arguments.append(element)
        text = f"{C_TYPES[call.type]}({form.name}({', '.join(arguments)}))"
        if form.draws_random:
            text = (
                f"(cx::foreign_position = cx::bits({self._stream(call.site)}, {element}), {text})"
            )
        return f"{when} ? {text} : 0"

    def _decay(self, exponent: Product, scope: Scope) -> str:
        assert scope.dt is not None
        if (rate := to_float(exponent.uniform)) not in self._decays:
            memory = self.arguments.pointer(Buffer(_DECAY_TABLE_LENGTH, np.float64))
            fields = f"{memory}, {self.value(rate)}, {self.value(scope.dt)}"
            self._decays[rate] = name = self.new_name()
            self.preamble.lines.append(f"const cx::Decay {name}({fields});")
        return f"{self._decays[rate]}({self.value(exponent.varying, scope)})"

    def _exponential(self, size: int, entries: list[str], scope: Scope) -> str:
        """Return the exponential, which is computed again only when its matrix has changed."""
        matrix, width = self.new_name(), 2 * size**2 + 1  # as in `cx::remembered_exponential`
        scope.lines.append(f"const double {matrix}[] = {{{', '.join(entries)}}};")
        if scope is self.preamble:
            memory = self.arguments.pointer(Buffer(width, np.float64))
        elif scope.size is not None:
            rows = Buffer((0, width), np.float64)
            room = (
                f"cx::has_room(_loop, {self.arguments.header(rows)}, {self.at_start(scope.size)})"
            )
            self.setup.append(f"if (!{room}) return;")
            memory = f"{self.arguments.pointer(rows)} + _idx * {width}"
        else:
            memory = self.new_name()
            scope.lines.append(f"double {memory}[{width}] = {{}};")
        return f"cx::remembered_exponential({size}, {matrix}, {memory})"


def _fits_32_bits(node: Node) -> bool:
    return isinstance(node, Index) or (isinstance(node, Load) and node.array.dtype == np.int32)
