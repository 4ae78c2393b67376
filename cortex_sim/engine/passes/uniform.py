"""Reads a parameter once, and not for each element, while it is equal in all of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from cortex_sim.engine.ir.arithmetic import load
from cortex_sim.engine.ir.code import Code
from cortex_sim.engine.ir.nodes import Load, Node, Type
from cortex_sim.engine.ir.operations import Record
from cortex_sim.engine.passes.assumptions import all_equal
from cortex_sim.engine.passes.schedule import Context, Job
from cortex_sim.engine.storage.buffers import Buffer

# A parameter that stops being equal costs a compile, which a small array cannot pay for. One that
# Python may set on every step has to be larger still.
SMALLEST, _SMALLEST_WITH_PYTHON = 256, 8192
_CHEAP_TO_CHECK, _PATIENCE = 20_000, 20


def run(jobs: Sequence[Job], context: Context) -> list[Job]:
    """Return the jobs with the first value of each such parameter in the place of all others."""
    written = context.written(jobs)
    smallest = SMALLEST if all(job.operation for job in jobs) else _SMALLEST_WITH_PYTHON

    @cache
    def is_uniform(array: Buffer) -> bool:
        if array in written or len(array) < smallest or context.objection_to([array]):
            return False
        if not all_equal(array.contents):
            return False

        def check() -> bool:
            return not array.lent and all_equal(array.contents)

        context.assume([array], check, patience=0 if len(array) < _CHEAP_TO_CHECK else _PATIENCE)
        return True

    def rewritten(job: Job) -> Job:
        if job.operation is None or isinstance(job.operation, Record):
            return job
        loads = [
            node
            for node in job.operation.whole_code.nodes
            # An integer may be an index, and a store at a uniform index is only made once.
            if isinstance(node, Load) and node.varies and node.type is Type.FLOAT
            if not Code(outputs=(node.index,)).has_effects and is_uniform(node.array)
        ]
        if not loads:
            return job
        names = context.listed({node.array for node in loads})
        context.note(job, f"read once, since equal in all elements: {names}")
        firsts: dict[Node, Node] = {node: load(node.array) for node in loads}
        return replace(job, operation=job.operation.with_codes(lambda code: code.replacing(firsts)))

    return [rewritten(job) for job in jobs]
