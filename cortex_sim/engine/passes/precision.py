"""Computes in 32 bits, if Brian2's preference asks for that.

Times stay in 64 bits, as does any variable that was given 64, and whatever is computed from them
until a function such as ``exp`` has brought it back to a small range. Values that are equal for
all elements are computed in 64 bits too, and rounded where an element uses them.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from cortex_sim.engine.ir.arithmetic import applies
from cortex_sim.engine.ir.code import Code, Store
from cortex_sim.engine.ir.nodes import Apply, Literal, Load, Node, Random, Type
from cortex_sim.engine.ir.operations import Threshold, Update
from cortex_sim.engine.passes.schedule import Context, Job
from cortex_sim.engine.storage.buffers import Buffer

_NARROWING = ("exp", "sin", "cos", "tanh", "to_single")
_ONLY_WIDE = ("remainder", "to_integer", "to_float")
_SINGLE = np.finfo(np.float32)


def run(jobs: Sequence[Job], context: Context) -> list[Job]:
    """Return the jobs with single precision in their loops over all elements."""
    if not context.single_precision:
        return list(jobs)
    ticking = context.written(jobs)

    def rewritten(job: Job) -> Job:
        operation = job.operation
        if not isinstance(operation, Update | Threshold):
            return job
        derived = {store.array: store.value for x in job.setup for store in x.code.stores}
        code = _in_single(operation.code, ticking, derived)
        if code == operation.code:
            return job
        context.note(job, "in single precision")
        return replace(job, operation=replace(operation, code=code))

    return [rewritten(job) for job in jobs]


def _in_single(code: Code, changing: Collection[Buffer], derived: Collection[Buffer]) -> Code:
    wide: set[Node] = set()  # the values that 32 bits would not do for
    new: dict[Node, Node] = {}
    for node in code.nodes:
        operands = [new[operand] for operand in node.operands]
        has_wide = not wide.isdisjoint(node.operands)
        if _is_wide(node, changing, derived) or (has_wide and _passes_on(node)):
            wide.add(node)
        if node.varies and applies(node, "to_single"):
            new[node] = _single(operands[0])
        elif isinstance(node, Apply) and _has_a_single_form(node) and not has_wide:
            result = Type.SINGLE if node.type is Type.FLOAT else node.type
            new[node] = Apply(node.operator, result, tuple(map(_single, operands)))
        else:
            new[node] = node.with_operands(tuple(map(_double, operands)))

    def stored(store: Store) -> Store:
        value = new[store.value]
        narrow = store.array.dtype == np.float32
        return Store(store.array, new[store.index], _single(value) if narrow else _double(value))

    return replace(code.mapped(new), stores=tuple(map(stored, code.stores)))


def _has_a_single_form(node: Apply) -> bool:
    has_floats = any(operand.type is Type.FLOAT for operand in node.operands)
    return node.varies and has_floats and node.operator not in _ONLY_WIDE


def _is_wide(node: Node, changing: Collection[Buffer], derived: Collection[Buffer]) -> bool:
    """Return whether a value needs 64 bits by its own nature."""
    match node:
        case Literal(float(value)):
            return (
                0 < abs(value) <= float(_SINGLE.tiny) or float(_SINGLE.max) <= abs(value) < np.inf
            )
        case Load(array) if array.dtype == np.float64 and array.padded and array not in derived:
            return node.varies or array in changing  # but not dt, nor a TimedArray
        case Apply("to_float", _, (operand,)):  # A count or an index may have more than 24 bits.
            is_draw = any(isinstance(part, Random) for part in (operand, *operand.operands))
            is_count = operand.varies or isinstance(operand, Load)
            return operand.type is Type.INTEGER and is_count and not is_draw
    return isinstance(node, Random) and node.distribution == "uniform"  # which must stay below 1


def _passes_on(node: Node) -> bool:
    return node.type is Type.FLOAT and not (isinstance(node, Load) or applies(node, *_NARROWING))


def _single(node: Node) -> Node:
    return Apply("to_single", Type.SINGLE, (node,)) if node.type is Type.FLOAT else node


def _double(node: Node) -> Node:
    return Apply("to_float", Type.FLOAT, (node,)) if node.type is Type.SINGLE else node
