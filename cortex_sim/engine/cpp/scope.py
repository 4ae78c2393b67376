"""A block of C++, and the names that are known within it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from cortex_sim.engine.ir.loops import Loop


@dataclass
class Scope:
    """A block that is being printed.

    Attributes
    ----------
    parent
        The block around it.
    repeats
        Whether it is within a loop of its function.
    is_function
        Whether it is the body of a kernel, or of the part of one that each thread runs.
    loop
        The nearest vectorised loop around it, or else the nearest loop.
    left
        In a vectorised loop, C++ for the number of elements that are still to do.
    """

    parent: Scope | None = None
    repeats: bool = False
    is_function: bool = False
    loop: Loop | None = None
    left: str = ""
    names: dict[Hashable, str] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)

    def inner(self, repeats: bool = False) -> Scope:
        """Return a new block within this one."""
        return Scope(self, self.repeats or repeats, False, self.loop, self.left)

    def find(self, key: Hashable, across_functions: bool = True) -> str | None:
        """Return the name that this block, or one around it, has given to `key`."""
        scope: Scope | None = self
        while scope is not None:
            if key in scope.names:
                return scope.names[key]
            scope = scope.parent if across_functions or not scope.is_function else None
        return None

    def outside_loops(self) -> Scope:
        """Return the nearest block that is in no loop of its function."""
        return self.parent.outside_loops() if self.repeats and self.parent else self

    def add_block(self, opening: str, block: Scope, closing: str = "}") -> None:
        """Print a finished block."""
        self.lines += [opening, *(f"    {line}" for line in block.lines), closing]
