"""Loops that take synapses row by row, so that a row's source is read once."""

from collections.abc import Callable

from cortex_sim.engine.ir.arithmetic import add, load, maximum, minimum, subtract
from cortex_sim.engine.ir.code import Code
from cortex_sim.engine.ir.loops import Block, Let, Loop, Variable
from cortex_sim.engine.ir.nodes import ELEMENT, Length, Literal, Node
from cortex_sim.engine.ir.operations import Ends, Update
from cortex_sim.engine.lowering.builder import (
    FIRST,
    Builder,
    ahead,
    count_work,
    is_large,
    known_from,
    order_cause,
    over,
)
from cortex_sim.engine.storage.rows import Rows


def count_of(rows: Rows) -> Node:
    """Return the number of rows."""
    return subtract(Length(rows.starts), Literal(1))


def in_line(rows: Rows, ends: Ends) -> list[Node]:
    """Return the indices that stay the same or go up by 1 along a row."""
    indices = [ELEMENT, load(ends.sources, ELEMENT)]
    return [*indices, load(ends.targets, ELEMENT)] if rows.adjacent else indices


def update(operation: Update, rows: Rows, ends: Ends, builder: Builder) -> Block:
    """Return the kernel that runs the code on every synapse."""
    code, size = operation.code, operation.size
    lanes, cause = builder.choose_lanes(code, (), in_line(rows, ends)), order_cause(code, ())
    code = builder.with_exponentials(code, size)
    work = builder.share(
        cause,
        is_large(size, code),
        count_of(rows),
        lambda first, end: [over_rows(code, rows, ends, (first, end), lanes)],
    )
    return [*ahead(code), count_work(size), *work]


def over_rows(
    code: Code,
    rows: Rows,
    ends: Ends,
    span: tuple[Node, Node],
    lanes: int,
    then: Callable[[Code, Variable], Block] = lambda code, counter: [],
    targets: tuple[Node, Node] | None = None,
) -> Loop:
    """Return a loop over the rows in `span`, and over the synapses of each.

    Adjacent rows can be cut down to a range of `targets`.
    """
    row = Variable()
    start: Node
    stop: Node
    start, stop = load(rows.starts, row), load(rows.starts, add(row, Literal(1)))
    source, shift = load(ends.sources, start), subtract(load(ends.targets, start), start)
    code = code.replacing({load(ends.sources, ELEMENT): source})

    def values(synapse: Node) -> dict[Node, Node]:
        target = add(synapse, shift) if rows.adjacent else load(ends.targets, synapse)
        return {ELEMENT: synapse, load(ends.targets, ELEMENT): target}

    if targets:
        low, high = (subtract(target, shift) for target in targets)
        start, stop = maximum(start, low), minimum(stop, high)
    known = Let((shift if rows.adjacent else FIRST, *known_from(code, [row])))
    return Loop(row, *span, [known, over(code, start, stop, lanes, values, then)])
