"""Takes the calls of Python functions out of an operation, so that the rest can be compiled."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cortex_sim.engine.interpreter.evaluation import Draws, Evaluation, needs_turns, run_code
from cortex_sim.engine.ir.arithmetic import load
from cortex_sim.engine.ir.code import Code
from cortex_sim.engine.ir.nodes import ELEMENT, Call, Node
from cortex_sim.engine.ir.operations import Deliver, Operation, RecordEvents, Reset
from cortex_sim.engine.storage.buffers import Buffer

type PythonStep = Callable[[Draws], object]


def split_off_python(operation: Operation) -> tuple[PythonStep | None, Operation]:
    """Return what Python must do just before the kernel runs, and the operation for that kernel.

    Python calls each function once, for all elements, and the kernel reads the results from an
    array. Only if the arguments depend on what earlier elements wrote does it run all of the code.
    """
    code = operation.code
    if all(call.function.cpp for call in code.calls):
        return None, operation
    if any(Code(outputs=tuple(code.calls)).reads(array) for array in code.carried()):
        return partial(_run_whole, operation), replace(operation, code=Code())
    results = {call: Buffer(1, call.type.dtype) for call in code.calls}
    loads: dict[Node, Node] = {
        call: load(array, ELEMENT if call.varies else None) for call, array in results.items()
    }
    return partial(_call_ahead, operation, results), replace(operation, code=code.replacing(loads))


def _run_whole(operation: Operation, draws: Draws) -> None:
    if len(elements := _elements(operation, draws)):
        run_code(operation.code, elements, needs_turns(operation.code), draws)


def _call_ahead(operation: Operation, results: dict[Call, Buffer], draws: Draws) -> None:
    if not len(elements := _elements(operation, draws)):
        return
    evaluation = Evaluation(draws, {ELEMENT: elements})
    for call, array in results.items():
        if call.varies:
            array.resize(max(len(array), int(elements.max()) + 1))
        array.contents[elements if call.varies else 0] = evaluation[call]


def _elements(operation: Operation, draws: Draws) -> NDArray[np.int64]:
    """Return the elements that `operation` is about to work on."""
    evaluation = Evaluation(draws)
    match operation:
        case Deliver(queue=queue):
            return queue.arriving().astype(np.int64)
        case Reset(events=events) | RecordEvents(events=events):
            space = events.space.contents.astype(np.int64)
            found = space[: space[-1]]
            return found[(found >= evaluation[events.start]) & (found < evaluation[events.stop])]
    size: Node = vars(operation)["size"]
    return np.arange(evaluation[size].item())
