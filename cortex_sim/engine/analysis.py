"""What a block of Brian2's abstract statements touches, and how a loop over it may run."""

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from brian2.codegen.generators.base import CodeGenerator
from brian2.codegen.statements import Statement

from cortex_sim.engine import decay
from cortex_sim.engine.arguments import Arguments
from cortex_sim.engine.functions import Functions

_OPERATIONS_PER_COPY = 6  # arithmetic that pays for copying one scattered array through a buffer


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


@dataclass(frozen=True)
class Loop:
    """The statements ahead of a loop and within it, and what its template knows of the loop."""

    scope: Scope
    scalar: Block
    vector: Block
    known: Mapping[Any, str] = field(default_factory=dict)
    """C++ for the index variables whose value the loop has without reading an array."""
    distinct: Collection[Any] | None = None
    """Index variables that, like ``_idx``, never repeat. None keeps the iterations in order."""
    scattered: Collection[Any] = ()
    """Those of ``"_idx"`` and the `known` variables that jump about in memory."""
    given: Mapping[str, str] | None = None
    """Names that the template defines. Such a loop does not number its iterations."""
    dt: float | None = None
    """In a synaptic pathway, the time step for tables of decay."""

    @cached_property
    def independent(self) -> bool:
        """Whether iterations can run in any order."""
        variables, indices = self.scope.variables, self.scope.indices
        return (
            self.distinct is not None
            and self.scope.functions.pure
            and all(
                self._never_repeats(indices[written]) and indices[other] == indices[written]
                for written in self.vector.writes
                for other in self.vector.reads | self.vector.writes
                if variables[other] is variables[written]
            )
        )

    @cached_property
    def costly(self) -> bool:
        """Whether an iteration calls slow functions, other than decays that a table can give."""
        return any(
            self.scope.functions.is_costly(
                decay.without_decays(each, self.is_shared) if self.dt else each
            )
            for each in self._expressions
        )

    @cached_property
    def tabled(self) -> bool:
        """Whether decays come from tables."""
        return not self.costly and any(map(self.scope.functions.is_costly, self._expressions))

    @cached_property
    def vectorised(self) -> bool:
        """Whether to ask for vector instructions. Scattered elements then go through buffers."""
        copies = sum(map(self.jumps, [*self.vector.reads, *self.vector.writes]))
        nodes = (node for each in self._expressions for node in ast.walk(ast.parse(each)))
        operations = sum(isinstance(node, ast.BinOp) for node in nodes)
        worthwhile = self.costly or operations >= _OPERATIONS_PER_COPY * copies
        return self.independent and worthwhile and not self.tabled

    @property
    def preconditions(self) -> list[str]:
        """Flags, the same for all elements, without which the last statement is false."""
        match ast.parse(self._expressions[-1], mode="eval").body if self._expressions else None:
            case ast.BoolOp(ast.And(), terms):
                return [t.id for t in terms if isinstance(t, ast.Name) and self.is_shared(t.id)]
        return []

    def reads(self, variable: Any) -> bool:
        """Whether an iteration reads `variable`, by any name."""
        return any(self.scope.variables[name] is variable for name in self.vector.reads)

    def is_shared(self, name: str) -> bool:
        """Whether `name` has one value for the whole loop."""
        variable = self.scope.variables.get(name)
        return getattr(variable, "scalar", False) or any(
            name == s.var for s in self.scalar.statements
        )

    def jumps(self, name: str) -> bool:
        """Whether consecutive iterations touch elements of `name` that lie apart."""
        variables, index = self.scope.variables, self.scope.indices[name]
        if index in ("_idx", "0"):
            return index in self.scattered and variables[name] not in self.known
        if variables[index] in self.known:
            return variables[index] in self.scattered
        return self.scope.range_start(variables[index]) is None or self.jumps(index)

    @property
    def _expressions(self) -> list[str]:
        return [each.expr.strip() for each in self.vector.statements]

    def _never_repeats(self, index: str) -> bool:
        if index in ("_idx", "0"):
            return index == "_idx"
        source = self.scope.variables[index]
        listed = source in (self.distinct or ()) or self.scope.range_start(source) is not None
        return listed and self.scope.indices[index] == "_idx"
