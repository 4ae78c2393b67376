"""The kernel of a summed variable. However it runs, each neuron's terms are added in order."""

from dataclasses import replace

from cortex_sim.engine.ir.arithmetic import (
    ZERO,
    add,
    floor_divide,
    load,
    multiply,
    select,
    to_float,
)
from cortex_sim.engine.ir.code import Code, Store
from cortex_sim.engine.ir.loops import LANE, AddTo, Assign, Block, Let, Loop, Variable
from cortex_sim.engine.ir.nodes import ELEMENT, Literal, Node, Type
from cortex_sim.engine.ir.operations import Sum
from cortex_sim.engine.lowering import rows
from cortex_sim.engine.lowering.builder import (
    FIRST,
    Builder,
    ahead,
    count_work,
    element_of,
    helper,
    is_large,
    known_from,
    order_cause,
    over,
)
from cortex_sim.engine.storage.buffers import Buffer
from cortex_sim.engine.storage.matrix import Matrix


def total(operation: Sum, builder: Builder) -> Block:
    """Return the kernel that gives each neuron the sum of its synapses' terms."""
    code, totals = operation.code, operation.totals
    start, stop = operation.start, add(operation.start, operation.count)
    code = replace(code, outputs=(to_float(code.outputs[0]),))
    # Terms that read the totals, as in a recurrent network of rates, must see the last step's.
    copy: Block = []
    if code.reads(totals):
        totals = builder.scratch(stop, totals.dtype.type)
        copied = Store(operation.totals, ELEMENT, load(totals, ELEMENT))
        copy = [over(Code((copied,)), start, stop, builder.lanes)]
    operation = replace(operation, code=code, totals=totals)
    if operation.matrix:
        sums = _as_matrix(operation, operation.matrix, builder)
    else:
        clear = over(Code((Store(totals, ELEMENT, ZERO),)), start, stop, builder.lanes)
        sums = [clear, *_in_synapse_order(operation, builder)]
    return [*ahead(code), count_work(operation.size), *sums, *copy]


def _in_synapse_order(operation: Sum, builder: Builder) -> Block:
    code, ends, found = operation.code, operation.ends, operation.rows
    index = load(operation.index, ELEMENT)
    side_by_side = bool(found and found.adjacent and operation.index is ends.targets)
    in_line = rows.in_line(found, ends) if found else [ELEMENT]
    lanes = builder.choose_lanes(code, (), in_line, extra=0 if side_by_side else 1)
    code = replace(code, outputs=(*code.outputs, index))

    def add_term(inside: Code, _: Variable) -> Block:
        return [AddTo(operation.totals, inside.outputs[1], inside.outputs[0])]

    def part(low: Node, high: Node) -> Block:
        if found is None:
            loop = over(code, FIRST, operation.size, lanes, then=add_term)
            return [replace(loop, unroll=4 if lanes == 1 else 1)]
        span, targets = (FIRST, rows.count_of(found)), (low, high) if side_by_side else None
        return [rows.over_rows(code, found, ends, span, lanes, add_term, targets)]

    cause = order_cause(code, ()) if side_by_side else "its synapses reach scattered neurons"
    neurons = add(operation.start, operation.count)
    return builder.share(
        cause, is_large(floor_divide(operation.size, Literal(8)), code), neurons, part
    )


def _as_matrix(operation: Sum, matrix: Matrix, builder: Builder) -> Block:
    lanes, first_row, slot = matrix.lanes, Variable(), Variable()
    row = element_of(first_row, lanes)
    neuron = add(row, operation.start) if matrix.order is None else load(matrix.order, row)
    place = element_of(multiply(slot, Literal(lanes)), lanes)
    values: dict[Node, Node] = {
        load(operation.index, ELEMENT): neuron,
        load(operation.others, ELEMENT): load(matrix.columns, slot if matrix.dense else place),
    }
    for array, copy in matrix.packed.items():
        stored = load(matrix.patterns[array], slot) if array in matrix.patterns else slot
        values[load(array, ELEMENT)] = load(
            copy, element_of(multiply(stored, Literal(lanes)), lanes)
        )
    code = operation.code.replacing(values)

    running = Variable(Type.FLOAT, per_lane=lanes > 1)
    more = add(running, code.outputs[0])
    if lanes > 1:
        present = helper("has_bit", Type.BOOLEAN, load(matrix.present, slot), LANE)
        more = select(present, more, running)
    slice_number = floor_divide(first_row, Literal(lanes))
    slots = _bounds(matrix.first_slot, slice_number)
    body: Block = [
        Let(tuple(known_from(code, [first_row, LANE]))),
        Assign(running, ZERO),
        Loop(slot, *slots, [Assign(running, more)]),
        Store(operation.totals, neuron, running),
    ]
    if lanes > 1:
        builder.notes.append(f"vectorised, {lanes} neurons at a time")
    else:
        builder.notes.append("not vectorised: a few neurons have most of the synapses")
    large = is_large(floor_divide(operation.size, Literal(8)), code)
    return builder.share(
        None, large, operation.count, lambda low, high: [Loop(first_row, low, high, body, lanes)]
    )


def _bounds(starts: Buffer, number: Node) -> tuple[Node, Node]:
    return load(starts, number), load(starts, add(number, Literal(1)))
