"""The kernels that send spikes along a pathway, and that run its code where they arrive."""

from dataclasses import replace

import numpy as np

from cortex_sim.engine.ir.arithmetic import (
    ONE,
    add,
    applies,
    both,
    compare,
    divide,
    load,
    multiply,
    subtract,
    to_float,
)
from cortex_sim.engine.ir.code import Code, Store
from cortex_sim.engine.ir.costs import FEWEST_FOR_THREADS, SLOW, cost, cost_of
from cortex_sim.engine.ir.factoring import factored
from cortex_sim.engine.ir.loops import Address, Assign, Block, Do, Let, Loop, Return, Variable, When
from cortex_sim.engine.ir.nodes import ELEMENT, Literal, Load, MatrixExponential, Node, Type, walk
from cortex_sim.engine.ir.operations import Deliver, Push
from cortex_sim.engine.lowering import groups
from cortex_sim.engine.lowering.builder import (
    FIRST,
    Builder,
    ahead,
    event_range,
    helper,
    known_from,
    on_loop,
    order_cause,
    over,
    start_of,
)
from cortex_sim.engine.storage.buffers import Buffer
from cortex_sim.engine.storage.queue import SYNAPSES_DUE, SpikeQueue

_DECAY_TABLE_LENGTH = 1 + 256 + 1024  # as in `cx::tabulate_decay`
_BUNDLES_AHEAD, _SYNAPSES_AHEAD = 2, 24  # how far memory is asked for before it is needed


def push(operation: Push) -> Block:
    """Return the kernel that queues the bundles of this step's spikes."""
    events, layout = operation.events, operation.queue.layout
    first, end = event_range(events)
    bundles = map(start_of, (layout.first_bundle, layout.bundle_start, layout.bundle_delay))
    spikes = Address(events.space, (first,)), subtract(end, first), events.start
    return [
        Return(compare("less_equal", end, first)),
        Do(on_loop("push", None, *_wheel(operation.queue), *spikes, *bundles)),
    ]


def deliver(operation: Deliver, builder: Builder) -> Block:
    """Return the kernel that runs a pathway's code on the synapses that spikes reach."""
    queue, code, form = operation.queue, operation.code, operation.queue.layout.form
    source, target = (load(end, ELEMENT) for end in operation.ends)
    # What the synapses read of their source's own state is set aside before that state changes.
    shared = operation.per_spike.written
    kept = {
        node: Buffer(0, node.type.dtype)
        for node in known_from(code, [source])
        if any(isinstance(part, Load) and part.array in shared for part in walk([node]))
    }
    arrays = map(Address, (queue.due, *kept.values()))
    count = on_loop("take_due", Type.INTEGER, *_wheel(queue), *arrays)
    body: Block = [Return(compare("equal", count, FIRST))]
    for update in operation.first:
        body += groups.fill(update, builder)

    bundle = Variable()
    per_spike = replace(operation.per_spike, outputs=tuple(kept))
    code = code.replacing({node: load(array, bundle) for node, array in kept.items()})
    if per_spike.stores:
        tables, per_spike = _with_decay_tables(per_spike, operation)
        per_spike = builder.with_exponentials(per_spike)
        per_spike = per_spike.replacing({source: _source_of(operation, bundle)})
        aside = [Store(x, bundle, y) for x, y in zip(kept.values(), per_spike.outputs, strict=True)]
        each: Block = [Let(tuple(per_spike.roots)), *per_spike.stores, *aside]
        body += [*tables, *ahead(per_spike), Loop(bundle, FIRST, count, each)]
    if not (code.stores or code.effects):
        return body

    distinct = [target] if form.ascending else None
    cause = order_cause(code, distinct)
    if any(isinstance(node, MatrixExponential) and node.varies for node in code.nodes):
        cause = "each synapse takes a matrix exponential"
    tables, with_tables = _with_decay_tables(code, operation)
    lanes = 1
    if not form.long:
        builder.notes.append("not vectorised: a spike reaches only a few synapses at once")
    elif tables and not form.in_order:
        builder.notes.append("not vectorised: its synapses lie scattered in memory")
    else:
        in_line = [source, bundle, *([ELEMENT] if form.in_order else [])]
        lanes = builder.choose_lanes(
            code, distinct, [*in_line, target] if form.adjacent else in_line
        )
    tables, code = (tables, with_tables) if lanes == 1 else ([], code)
    code = builder.with_exponentials(code)

    neurons, synapses = load(queue.layout.neurons), load(queue.state, Literal(SYNAPSES_DUE))
    large = compare("greater_equal", neurons, Literal(FEWEST_FOR_THREADS))
    large = both(large, compare("greater_equal", synapses, Literal(512)))
    large = both(large, compare("greater_equal", synapses, multiply(count, Literal(16))))

    # Each thread takes the synapses onto its own neurons, so sums keep their order.
    def part(low: Node, high: Node) -> Block:
        share = None if cause else (low, high, neurons)
        return [Loop(bundle, FIRST, count, _bundle(operation, code, bundle, count, lanes, share))]

    return [*body, *tables, *ahead(code), *builder.share(cause, large, neurons, part)]


def _wheel(queue: SpikeQueue) -> list[Node]:
    return [Address(queue.state), Address(queue.slots), Address(queue.chunks)]


def _range_of(queue: SpikeQueue, bundle: Node, ahead_by: int = 0) -> tuple[Node, Node]:
    """Return the first position of a bundle that is due, and the one after its last."""
    place = multiply(bundle, Literal(2))
    start, stop = (load(queue.due, add(place, Literal(2 * ahead_by + k))) for k in (0, 1))
    return start, stop


def _synapse_at(queue: SpikeQueue, position: Node) -> Node:
    return position if queue.layout.form.in_order else load(queue.layout.order, position)


def _source_of(operation: Deliver, bundle: Node) -> Node:
    start, _ = _range_of(operation.queue, bundle)
    return load(operation.ends.sources, _synapse_at(operation.queue, start))


def _bundle(
    operation: Deliver,
    code: Code,
    bundle: Variable,
    count: Node,
    lanes: int,
    share: tuple[Node, Node, Node] | None,
) -> Block:
    """Return the work on one bundle. `share` is a thread's range of neurons, and their number."""
    queue, layout = operation.queue, operation.queue.layout
    source, target = (load(end, ELEMENT) for end in operation.ends)
    start, stop = _range_of(queue, bundle)
    arrays = dict.fromkeys(access.array for access in code.accesses if access.index is ELEMENT)
    interleaved = [array for array in arrays if array.stride > 1]
    own = [array for array in arrays if array.stride == 1] + interleaved[-1:]  # They share a line.

    def prefetch(position: Node) -> Block:
        synapse = _synapse_at(queue, position)
        return [Do(helper("prefetch", None, Address(array, (synapse,)))) for array in own]

    later, later_stop = _range_of(queue, bundle, _BUNDLES_AHEAD)
    row = Address(layout.targets, (later,)), subtract(later_stop, later)
    coming = [Do(helper("prefetch_row", None, *row, *(share or (FIRST, FIRST, FIRST))))]
    is_far = compare("less", add(bundle, Literal(2 * _BUNDLES_AHEAD)), count)
    is_near = compare("less", add(bundle, Literal(_BUNDLES_AHEAD)), count)
    body: Block = [When(is_near, [*coming, *prefetch(later)])]
    if not layout.form.in_order:
        far = Address(layout.order, _range_of(queue, bundle, 2 * _BUNDLES_AHEAD)[:1])
        body.append(When(is_far, [Do(helper("prefetch", None, far))]))

    first, end = Variable(), Variable()
    body += [Assign(first, start), Assign(end, stop)]
    if share:
        low, high, neurons = share
        for edge, goal, is_inner in (
            (first, low, compare("greater", low, FIRST)),
            (end, high, compare("less", high, neurons)),
        ):
            row = Address(layout.targets, (start,)), subtract(stop, start)
            found = add(start, helper("locate", Type.INTEGER, *row, goal))
            body.append(When(is_inner, [Assign(edge, found)]))

    code = code.replacing({source: _source_of(operation, bundle)})
    shift = subtract(load(layout.targets, start), start) if layout.form.adjacent else FIRST

    def values(position: Node) -> dict[Node, Node]:
        neuron = add(position, shift) if layout.form.adjacent else load(layout.targets, position)
        return {ELEMENT: _synapse_at(queue, position), target: neuron}

    def look_ahead(_: Code, position: Variable) -> Block:
        if layout.form.in_order or lanes > 1 or not own:
            return []
        coming = add(position, Literal(_SYNAPSES_AHEAD))
        return [When(compare("less", coming, end), prefetch(coming))]

    loop = over(code, first, end, lanes, values, look_ahead)
    unroll = 4 if lanes == 1 and layout.form.long and cost(code.nodes) < 6 else 1
    return [*body, Let((shift, *known_from(code, [bundle]))), replace(loop, unroll=unroll)]


def _with_decay_tables(code: Code, operation: Deliver) -> tuple[Block, Code]:
    """Return the statements that fill tables of ``exp(rate * elapsed)``, and code that uses them.

    If the code has other slow functions, vector instructions gain more than tables would.
    """
    tables: dict[Node, Buffer] = {}
    decays: dict[Node, Node] = {}
    per_dt = divide(ONE, operation.dt)
    for node in code.nodes:
        if not (node.varies and cost_of(node) >= SLOW):
            continue
        rate, elapsed = factored(node.operands[0]) if applies(node, "exp") else (ONE, ONE)
        if not (applies(elapsed, "subtract") and elapsed.operands[0] is operation.time):
            return [], code
        table = tables.setdefault(to_float(rate), Buffer(_DECAY_TABLE_LENGTH, np.float64))
        decays[node] = helper("decay", Type.FLOAT, start_of(table), to_float(rate), per_dt, elapsed)
    fills: Block = [
        Do(helper("tabulate_decay", None, start_of(table), rate, operation.dt))
        for rate, table in tables.items()
    ]
    return fills, code.replacing(decays)
