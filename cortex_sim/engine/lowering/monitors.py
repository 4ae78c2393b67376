"""The kernels that add rows to monitors."""

from collections.abc import Sequence
from dataclasses import replace

from cortex_sim.engine.ir.arithmetic import add, compare, divide, load, maximum, multiply, subtract
from cortex_sim.engine.ir.code import Code, Store
from cortex_sim.engine.ir.loops import Address, AddTo, Block, Do, Return, Variable
from cortex_sim.engine.ir.nodes import ELEMENT, Literal, Node, Type
from cortex_sim.engine.ir.operations import Record, RecordEvents, RecordRate, RecordStates
from cortex_sim.engine.lowering.builder import (
    FIRST,
    Builder,
    ahead,
    count_work,
    event_range,
    helper,
    on_loop,
    over,
    start_of,
)
from cortex_sim.engine.storage.buffers import Buffer


def record_events(operation: RecordEvents, builder: Builder) -> Block:
    """Return the kernel that adds a row for each event."""
    events, code = operation.events, builder.with_exponentials(operation.code)
    first, end = event_range(events)
    row, begin, publish = _new_rows(operation, operation.columns, subtract(end, first))

    def write(inside: Code, place: Variable) -> Block:
        index, neuron = add(row, subtract(place, first)), load(events.space, place)
        pairs = zip(operation.columns, inside.outputs, strict=True)
        count = AddTo(operation.counts, subtract(neuron, events.start), Literal(1))
        return [*(Store(column, index, value) for column, value in pairs), count]

    loop = over(code, first, end, 1, lambda place: {ELEMENT: load(events.space, place)}, write)
    return [Return(compare("less_equal", end, first)), begin, *ahead(code), loop, publish]


def record_states(operation: RecordStates, builder: Builder) -> Block:
    """Return the kernel that adds one row with the state of each recorded element."""
    code, size = builder.with_exponentials(operation.code), operation.size
    row, begin, publish = _new_rows(operation, (*operation.columns, operation.times), Literal(1))
    index = add(multiply(row, size), ELEMENT)
    pairs = zip(operation.columns, code.outputs, strict=True)
    stores = tuple(Store(column, index, value) for column, value in pairs)
    code = replace(code, stores=stores, outputs=())
    loop = replace(over(code, FIRST, size, 1), predictable=True)
    time = Store(operation.times, row, operation.time)
    return [begin, *ahead(code), count_work(size), time, loop, publish]


def record_rate(operation: RecordRate) -> Block:
    """Return the kernel that adds one row with the time and the rate."""
    events, (times, rates) = operation.events, operation.columns
    first, end = event_range(events)
    row, begin, publish = _new_rows(operation, operation.columns, Literal(1))
    count = maximum(subtract(end, first), FIRST)
    rate = divide(divide(count, operation.dt), subtract(events.stop, events.start))
    return [begin, Store(times, row, operation.time), Store(rates, row, rate), publish]


def _new_rows(operation: Record, arrays: Sequence[Buffer], count: Node) -> tuple[Node, Return, Do]:
    """Return the first of `count` new rows, and the statements before and after their writing."""
    headers = [Address(array) for array in arrays]
    row = on_loop("first_new_row", Type.INTEGER, load(operation.rows), count, *headers)
    publish = helper("publish", None, start_of(operation.rows), add(row, count), *headers)
    return row, Return(compare("less", row, FIRST)), Do(publish)
