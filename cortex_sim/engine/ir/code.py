"""The statements of one iteration, as the values that they leave in memory."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from cortex_sim.engine.ir.arithmetic import TRUE, applies, as_stored, compare, load, select
from cortex_sim.engine.ir.nodes import ELEMENT, Call, Checked, Load, Node, Random, substitute, walk
from cortex_sim.engine.storage.buffers import Buffer


@dataclass(frozen=True)
class Store:
    """Writes `value` to the element of `array` at `index`."""

    array: Buffer
    index: Node
    value: Node


@dataclass(frozen=True)
class Code:
    """What each iteration of a loop does. All of its loads come before all of its stores.

    Attributes
    ----------
    stores
        The writes, in order. One with a uniform index is made once, ahead of the loop.
    outputs
        The values that the operation itself uses, such as the terms of a sum.
    effects
        The calls and checks that must happen, in order, even if nothing uses their value.
    condition
        Elements for which this is false are skipped.
    """

    stores: tuple[Store, ...] = ()
    outputs: tuple[Node, ...] = ()
    effects: tuple[Node, ...] = ()
    condition: Node = TRUE

    @cached_property
    def roots(self) -> list[Node]:
        """The values that an iteration computes, in the order in which it does."""
        stored = (part for store in self.stores for part in (store.value, store.index))
        return [self.condition, *self.effects, *stored, *self.outputs]

    @cached_property
    def nodes(self) -> list[Node]:
        """Every node of the code, each after its operands."""
        return walk(self.roots)

    @cached_property
    def calls(self) -> list[Call]:
        """The calls of users' functions."""
        return [node for node in self.nodes if isinstance(node, Call)]

    @property
    def draws_random(self) -> bool:
        """Whether the code may draw a random number."""
        forms = (call.function.cpp for call in self.calls)
        in_functions = any(form is not None and form.draws_random for form in forms)
        return in_functions or any(isinstance(node, Random) for node in self.nodes)

    @property
    def has_effects(self) -> bool:
        """Whether the code calls a user's function, or makes a check that can stop the run."""
        return any(isinstance(node, Call | Checked) for node in self.nodes)

    @cached_property
    def accesses(self) -> list[Load | Store]:
        """The loads, and then the stores."""
        return [*(node for node in self.nodes if isinstance(node, Load)), *self.stores]

    @property
    def written(self) -> set[Buffer]:
        """The arrays that the code writes."""
        return {store.array for store in self.stores}

    def reads(self, array: Buffer) -> bool:
        """Return whether the code reads any element of `array`."""
        return any(isinstance(node, Load) and node.array is array for node in self.nodes)

    def replacing(self, values: Mapping[Node, Node]) -> "Code":
        """Return the code with other values in the place of some of its nodes."""
        return self.mapped(substitute(self.roots, values)) if values else self

    def mapped(self, new: Mapping[Node, Node]) -> "Code":
        """Return the code with the `new` form of each of its roots."""
        return replace(
            self,
            stores=tuple(Store(x.array, new[x.index], new[x.value]) for x in self.stores),
            outputs=tuple(new[node] for node in self.outputs),
            effects=tuple(new[node] for node in self.effects),
            condition=new[self.condition],
        )

    def carried(self, distinct: Collection[Node] = ()) -> set[Buffer]:
        """Return the arrays through which one iteration can affect another.

        `distinct` holds the indices, besides the element itself, that never repeat.
        """
        indices = {store.array: set[Node]() for store in self.stores if store.index.varies}
        for access in self.accesses:
            if access.array in indices and access.index.varies:
                indices[access.array].add(access.index)
        return {
            array
            for array, used in indices.items()
            if len(used) > 1 or without_offset(*used) not in (ELEMENT, *distinct)
        }


def without_offset(index: Node) -> Node:
    """Return the part of an index that varies, without any uniform number added to it."""
    while applies(index, "add") and not all(operand.varies for operand in index.operands):
        left, right = index.operands
        index = right if right.varies else left
    return index


class Memory:
    """Follows statements one after another, so that each reads what those before it wrote."""

    def __init__(self) -> None:
        self._written: dict[tuple[Buffer, Node], Node] = {}

    @property
    def stores(self) -> tuple[Store, ...]:
        """The last value written to each place, in the order of those writes."""
        return tuple(Store(*place, value) for place, value in self._written.items())

    def read(self, array: Buffer, index: Node) -> Node:
        """Return the present value of an element."""
        value: Node = load(array, index)
        for (written, where), new in self._written.items():
            if written is array:
                # Two indices may meet, as source and target do in a synapse onto its own neuron.
                same = TRUE if where is index else compare("equal", where, index)
                value = select(same, new, value)
        return value

    def write(self, array: Buffer, index: Node, value: Node) -> None:
        """Give an element a new value."""
        self._written.pop((array, index), None)
        self._written[array, index] = as_stored(value, array.dtype)
