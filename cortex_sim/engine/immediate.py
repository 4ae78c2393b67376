"""Runs one operation at once, as for ``connect`` or a string assignment.

A large operation is compiled. A small one goes to NumPy, which gives the same result sooner.
"""

from collections.abc import Iterator

import numpy as np

from cortex_sim.engine.cpp.kernel import print_kernel
from cortex_sim.engine.cpp.processor import processor
from cortex_sim.engine.cpp.program import Entry, Program
from cortex_sim.engine.interpreter import connecting
from cortex_sim.engine.interpreter.connecting import Partners
from cortex_sim.engine.interpreter.evaluation import Draws, needs_turns, number, run_code
from cortex_sim.engine.interpreter.python_calls import split_off_python
from cortex_sim.engine.ir.code import Code
from cortex_sim.engine.ir.operations import Clock, Connect, Deliver, Operation, Push, Update
from cortex_sim.engine.lowering import lower
from cortex_sim.engine.lowering.builder import Builder
from cortex_sim.engine.randomness import RandomKey
from cortex_sim.engine.storage.buffers import Buffer

# Code that runs once is only worth a compile above these sizes.
LARGE_ASSIGNMENT = 500_000  # elements
LARGE_ASSIGNMENT_IN_TURN = 5_000  # elements, each of which may depend on those before it
LARGE_CONNECTION = 30_000_000  # pairs of neurons

_PARTNERS_AT_ONCE = 1 << 21


class Immediate:
    """An operation that can be run on its own, as often as is wanted."""

    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        self._python, self._compiled = split_off_python(operation)
        self._programs: dict[object, Program] = {}

    def run(self) -> None:
        """Run it once, with new random numbers."""
        operation, arrays = self._operation, self._operation.reads | self._operation.writes
        for array in arrays:
            if array.stand_in or array in operation.writes:
                array.note_use()
        form: tuple[object, ...] = tuple(array.stride for array in self._compiled.reads | arrays)
        draws = _draws_for(operation)
        if isinstance(operation, Update):
            size, in_turn = number(operation.size), needs_turns(operation.code, operation.distinct)
            large = size >= (LARGE_ASSIGNMENT_IN_TURN if in_turn else LARGE_ASSIGNMENT)
            if not _is_compiled(operation.code, large):
                run_code(operation.code, np.arange(size), in_turn, draws)
                return
        if isinstance(operation, Push | Deliver):
            operation.queue.refresh()
            form += operation.queue.layout.form
        if form not in self._programs:
            self._programs[form] = _alone(self._compiled)
        if self._python:
            self._python(draws)
        program = self._programs[form]
        program.bind()
        program.use_key(draws.key)
        program.run_once()


def find_partners(connect: Connect, pairs: int) -> Iterator[Partners]:
    """Yield the partners of all neurons. `pairs` is the product of the two groups' sizes."""
    draws = _draws_for(connect)
    for array in (array for array in connect.reads if array.stand_in):
        array.note_use()
    if not _is_compiled(connect.whole_code, pairs >= LARGE_CONNECTION):
        yield from connecting.find_partners(connect, draws)
        return
    size, partners, counts = number(connect.size), connect.partners, connect.counts
    counts.resize(0)
    counts.reserve(size)
    program = _alone(connect)
    program.use_key(draws.key)
    while (first := len(counts)) < size:
        partners.reserve(_PARTNERS_AT_ONCE + pairs // size)
        program.run_once()
        yield Partners(first, counts.contents[first:], partners.contents)
        partners.resize(0)


def _is_compiled(code: Code, large: bool) -> bool:
    """Return whether to compile `code`. A function with a C++ form always runs in that form."""
    return all(call.function.cpp for call in code.calls) and (large or bool(code.calls))


def _draws_for(operation: Operation) -> Draws:
    return Draws(RandomKey.draw() if operation.draws_random else RandomKey(0))


def _alone(operation: Operation) -> Program:
    kernel = print_kernel(lower(operation, Builder(processor().lanes)))
    return Program([Entry(kernel)], [Clock(Buffer(1, np.int64), Buffer(1, np.float64))])
