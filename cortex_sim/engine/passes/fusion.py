"""Joins the operations of one group into one pass over its neurons.

An operation moves up to an earlier one, if nothing between them touches what it does.
"""

from collections.abc import Sequence
from dataclasses import replace

from cortex_sim.engine.ir.arithmetic import TRUE, load
from cortex_sim.engine.ir.code import Code
from cortex_sim.engine.ir.nodes import ELEMENT, Load, Parameter
from cortex_sim.engine.ir.operations import CableStep, Operation, Reset, Threshold, Update
from cortex_sim.engine.passes.schedule import Context, Job
from cortex_sim.engine.storage.buffers import Buffer

_OVER_ALL = Update, Threshold, CableStep
_FARTHEST = 64  # jobs that one may move past, which keeps the pass linear in their number


def run(jobs: Sequence[Job], context: Context) -> list[Job]:
    """Return the jobs with as many of them joined as the schedule allows."""
    result: list[Job] = []
    for job in jobs:
        if not _join_earlier(job, result, context):
            result.append(job)
    return result


def _join_earlier(job: Job, earlier: list[Job], context: Context) -> bool:
    operation, obstacle = job.operation, None
    if not isinstance(operation, Update | Threshold | CableStep | Reset):
        return False
    for place in reversed(range(len(earlier))[-_FARTHEST:]):
        other = earlier[place]
        if context.barrier is not None and other.tasks[0] < context.barrier <= job.tasks[0]:
            obstacle = obstacle or "the run starts between them"
        if other.operation and other.clock == job.clock and _are_alike(other.operation, operation):
            joined = obstacle or _joined(other.operation, operation)
            if isinstance(joined, str):
                context.note(job, f"not fused with {{{other.tasks[0]}}}: {joined}")
                return False
            earlier[place] = replace(other, operation=joined, tasks=(*other.tasks, *job.tasks))
            return True
        obstacle = obstacle or _obstacle(other, operation, context)
    return False


def _are_alike(first: Operation, second: Operation) -> bool:
    """Return whether two operations go through the same neurons."""
    if isinstance(second, Reset):
        return isinstance(first, Threshold) and first.space is second.events.space
    if not (isinstance(first, Update | Threshold) and isinstance(second, _OVER_ALL)):
        return False
    if isinstance(first, Threshold) and not isinstance(second, Update):
        return False
    sizes = first.size, second.size
    values = [size.value for size in sizes if isinstance(size, Parameter)]
    share_an_array = not _own_arrays(first.code).isdisjoint(_own_arrays(second.code))
    return len(values) == 2 and values[0] == values[1] and share_an_array


def _own_arrays(code: Code) -> set[Buffer]:
    return {access.array for access in code.accesses if access.index is ELEMENT}


def _obstacle(between: Job, operation: Operation, context: Context) -> str | None:
    """Return why `operation` cannot move ahead of a job, or None if it can."""
    name, other = f"{{{between.tasks[0]}}}", between.operation
    if other is None:
        return f"{name} runs in Python between them"
    if other.whole_code.has_effects:
        return f"{name} runs between them, and may stop the run"
    touched = other.writes & (operation.reads | operation.writes)
    if touched := touched | (other.reads & operation.writes):
        return f"{name} runs between them, and also uses {context.listed(touched)}"
    return None


def _joined(first: Operation, second: Operation) -> Operation | str:
    """Return one operation that does the work of two, or else why there is none."""
    codes = [first.whole_code, second.whole_code]
    written = codes[0].written | codes[1].written
    if codes[1].has_effects or codes[0].calls:
        return "one of them calls a user's function, or makes a check"
    if any(x.array in written and x.index is not ELEMENT for code in codes for x in code.accesses):
        return "one neuron reads or writes what belongs to another"
    if any(x.dtype.kind in "iu" and x.dtype.itemsize < 8 for x in first.writes & _loaded(codes[1])):
        return "an integer may wrap around between them"
    if first.code.condition is not TRUE or second.code.condition is not TRUE:
        return "one of them skips some neurons"
    if not isinstance(first, Threshold):
        return replace(second, code=_in_turn(first.code, second.code))
    if isinstance(second, Reset):
        return replace(first, on_event=_in_turn(first.on_event, second.code))
    on_event = first.on_event
    if on_event.written & second.reads or second.writes & (on_event.written | _loaded(on_event)):
        return "it depends on which neurons have just had an event"
    return replace(first, code=_in_turn(first.code, second.code))


def _loaded(code: Code) -> set[Buffer]:
    return {node.array for node in code.nodes if isinstance(node, Load)}


def _in_turn(first: Code, second: Code) -> Code:
    """Return code that does `first` and then `second`, where all stores are at the element."""
    second = second.replacing({load(x.array, ELEMENT): x.value for x in first.stores})
    stores = {store.array: store for store in (*first.stores, *second.stores)}
    outputs, effects = first.outputs + second.outputs, first.effects + second.effects
    return Code(tuple(stores.values()), outputs, effects, first.condition)
