"""Turns a summed variable into the product of a matrix with the neurons' values.

Whatever a term takes from one neuron alone is computed once for that neuron. Whatever it takes
from the synapse itself is copied into the order of the matrix, so it must not change in the loop.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cortex_sim.engine.interpreter.evaluation import number
from cortex_sim.engine.ir.arithmetic import load
from cortex_sim.engine.ir.code import Store
from cortex_sim.engine.ir.costs import cost
from cortex_sim.engine.ir.nodes import ELEMENT, Load, Node, Type, frontier, walk
from cortex_sim.engine.ir.operations import Sum
from cortex_sim.engine.passes.schedule import Context, Job
from cortex_sim.engine.passes.stand_in import FEWEST_SYNAPSES, Side
from cortex_sim.engine.storage.buffers import Buffer
from cortex_sim.engine.storage.matrix import Matrix

_PATIENCE = 20  # steps that pay for copying the weights again


def run(jobs: Sequence[Job], context: Context) -> list[Job]:
    """Return the jobs with each sum as a matrix where it can be, after any job that it needs."""
    written, result = context.written(jobs), []
    for job in jobs:
        if isinstance(job.operation, Sum) and len(job.operation.index) >= FEWEST_SYNAPSES:
            context.assume(job.operation.ends, lambda: False)
            before, operation = _once_for_each_neuron(job, job.operation, context)
            result += [
                *before,
                replace(job, operation=_as_matrix(job, operation, written, context)),
            ]
        else:
            result.append(job)
    return result


def _once_for_each_neuron(job: Job, operation: Sum, context: Context) -> tuple[list[Job], Sum]:
    """Return a job for the parts of a term that the other neuron decides, and the rest."""
    side, code = Side(operation.others), operation.code
    if len(side.neurons) < 2 * len(side):
        return [], operation
    parts = frontier(code.roots, side.decided(code, ()).__contains__)
    costly = [part for part in parts if part.type is Type.FLOAT and cost(walk([part]))]
    if not costly:
        return [], operation
    context.note(job, "what a term takes from one neuron is computed once for that neuron")
    results = {part: Buffer(side.stop, np.float64) for part in costly}
    update = side.update(Store(array, side.index, part) for part, array in results.items())
    loads: dict[Node, Node] = {part: load(array, side.index) for part, array in results.items()}
    return [replace(job, operation=update)], replace(operation, code=code.replacing(loads))


def _as_matrix(job: Job, operation: Sum, written: set[Buffer], context: Context) -> Sum:
    code = operation.code
    own = [node for node in code.nodes if ELEMENT in node.operands]
    weights = [x.array for x in own if isinstance(x, Load) and x.array not in operation.ends]
    cause = context.objection_to(weights) if weights else None
    if changing := written.intersection(weights):
        cause = f"{context.listed(changing)} changes in each synapse"
    elif code.has_effects or not all(isinstance(node, Load) for node in own):
        cause = "a term draws random numbers, calls a function, or checks an index"
    elif any(len(array) != len(operation.index) for array in weights):
        cause = "a term reads a linked variable"
    if cause:
        context.note(job, f"not a matrix product: {cause}")
        return operation

    rows, start, count = operation.index.contents, number(operation.start), number(operation.count)
    matrix = Matrix(rows, operation.others.contents, range(start, start + count), context.lanes)

    def pack() -> bool:
        return all(len(x) == len(rows) and not x.lent and matrix.pack(x) for x in weights)

    pack()
    context.assume(weights, pack, patience=_PATIENCE)
    if isinstance(operation.count, Load):  # The totals belong to other synapses.
        context.assume([operation.totals], lambda: number(operation.count) == count)
    context.note(job, f"a {'dense' if matrix.dense else 'sparse'} matrix product")
    if matrix.patterns:
        context.note(job, f"kept as a few patterns that repeat: {context.listed(matrix.patterns)}")
    return replace(operation, matrix=matrix)
