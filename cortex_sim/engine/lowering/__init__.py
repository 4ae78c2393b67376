"""Turns each operation into the loops of a kernel."""

from collections.abc import Sequence

import numpy as np

from cortex_sim.engine.ir import operations
from cortex_sim.engine.ir.arithmetic import compare, load
from cortex_sim.engine.ir.code import Store
from cortex_sim.engine.ir.loops import Block, When
from cortex_sim.engine.ir.nodes import Type
from cortex_sim.engine.lowering import connections, groups, monitors, pathways, sums
from cortex_sim.engine.lowering.builder import FIRST, Builder, on_loop
from cortex_sim.engine.storage.buffers import Buffer


def lower(
    operation: operations.Operation, builder: Builder, setup: Sequence[operations.Update] = ()
) -> Block:
    """Return the statements of `operation`. Those of `setup` run only after Python has."""
    first: Block = []
    if setup:
        version, seen = on_loop("version", Type.INTEGER), Buffer(1, np.int64)
        for update in setup:
            first += groups.fill(update, builder)
        is_stale = compare("not_equal", load(seen), version)
        first = [When(is_stale, [*first, Store(seen, FIRST, version)], rarely=True)]
    body = _statements(operation, builder)
    return [*builder.reservations, *first, *body]


def _statements(operation: operations.Operation, builder: Builder) -> Block:
    match operation:
        case operations.Update():
            return groups.update(operation, builder)
        case operations.Threshold():
            return groups.threshold(operation, builder)
        case operations.Reset():
            return groups.reset(operation, builder)
        case operations.CableStep():
            return groups.cable_step(operation, builder)
        case operations.EmitSpikes():
            return groups.emit_spikes(operation)
        case operations.Push():
            return pathways.push(operation)
        case operations.Deliver():
            return pathways.deliver(operation, builder)
        case operations.Sum():
            return sums.total(operation, builder)
        case operations.RecordEvents():
            return monitors.record_events(operation, builder)
        case operations.RecordStates():
            return monitors.record_states(operation, builder)
        case operations.RecordRate():
            return monitors.record_rate(operation)
        case operations.Connect():
            return connections.connect(operation)
    raise TypeError(f"{type(operation).__name__} has no kernel")
