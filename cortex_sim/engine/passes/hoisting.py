"""Computes once, and not on every step, whatever the step loop itself cannot change.

That is the ``exp(-dt / tau)`` of an exact solution, for example, even if each neuron has its own
``tau``. It is computed again whenever Python has had the chance to change something.
"""

from collections.abc import Sequence
from dataclasses import replace

from cortex_sim.engine.ir.arithmetic import load
from cortex_sim.engine.ir.code import Code, Store
from cortex_sim.engine.ir.costs import cost
from cortex_sim.engine.ir.nodes import (
    ELEMENT,
    Apply,
    Checked,
    Length,
    Literal,
    Load,
    MatrixEntry,
    MatrixExponential,
    Node,
    Parameter,
    Type,
    closure,
    frontier,
    walk,
)
from cortex_sim.engine.ir.operations import CableStep, Record, RecordStates, Threshold, Update
from cortex_sim.engine.passes.schedule import Context, Job
from cortex_sim.engine.storage.buffers import Buffer

_WORTH_AN_ARRAY = 3  # the least cost of a value that is kept for each element


def run(jobs: Sequence[Job], context: Context) -> list[Job]:
    """Return the jobs with all such values moved to their setups."""
    written = context.written(jobs)
    records = (job.operation for job in jobs if isinstance(job.operation, Record))
    growing = {array for record in records for array in record.results} | context.used_by_python
    return [_hoisted(job, written, growing, context) for job in jobs]


def _hoisted(job: Job, written: set[Buffer], growing: set[Buffer], context: Context) -> Job:
    operation = job.operation
    if operation is None:
        return job
    sweeps = isinstance(operation, Update | Threshold | CableStep | RecordStates)
    # A check of an array's length has to come before any loop over that array.
    sweeps &= not any(isinstance(x, Length) for x in walk(operation.code.effects))
    size: Node = vars(operation)["size"] if sweeps else Literal(1)

    def is_fixed(node: Node) -> bool:
        if isinstance(node, Length):
            return node.array not in growing
        if isinstance(node, Load):
            return node.array not in written and node.array.padded
        if isinstance(node, Checked):  # A monitor's indices would be checked on its first step too.
            return isinstance(operation, RecordStates)
        return isinstance(node, Literal | Parameter | Apply | MatrixExponential | MatrixEntry)

    whole = operation.whole_code
    fixed = closure(whole.nodes, is_fixed, [ELEMENT] if sweeps else [])
    uniform = {node for node in fixed if not node.varies}
    own = [x for x in frontier(operation.code.roots, fixed.__contains__) if _is_worth_an_array(x)]
    places: dict[Node, Load] = {node: load(Buffer(0, node.type.dtype), ELEMENT) for node in own}
    parts = frontier(whole.roots, lambda node: node in uniform or node in places)
    common = [node for node in parts if node in uniform and _is_computed(node)]
    tables = {kind: Buffer(len(common), kind.dtype) for kind in Type}
    places |= {node: load(tables[node.type], Literal(k)) for k, node in enumerate(common)}
    if not places:
        return job
    if own and not isinstance(operation, RecordStates):
        context.note(job, f"values computed ahead of the run, for each element: {len(own)}")
    stores = tuple(Store(place.array, place.index, node) for node, place in places.items())
    changed = operation.with_codes(lambda code: code.replacing(dict(places.items())))
    return replace(job, operation=changed, setup=(*job.setup, Update(Code(stores), size)))


def _is_computed(node: Node) -> bool:
    return isinstance(node, Apply | MatrixEntry | Checked)


def _is_worth_an_array(node: Node) -> bool:
    if not node.varies or node.type is not Type.FLOAT:
        return node.varies and isinstance(node, Checked)
    parts = walk([node])
    loads = sum(isinstance(part, Load) and part.varies for part in parts)
    return _is_computed(node) and cost(parts) + 2 * max(loads - 1, 0) >= _WORTH_AN_ARRAY
