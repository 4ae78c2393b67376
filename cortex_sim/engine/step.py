"""A network's step as it is written, in the form that the passes take."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cortex_sim.engine.adapter.code_objects import blaming
from cortex_sim.engine.adapter.description import Description, Task
from cortex_sim.engine.interpreter.evaluation import Draws
from cortex_sim.engine.interpreter.python_calls import PythonStep, split_off_python
from cortex_sim.engine.ir.code import Code
from cortex_sim.engine.ir.nodes import Call, Node, Random, rewrite
from cortex_sim.engine.ir.operations import Clock, Operation
from cortex_sim.engine.passes.schedule import Job
from cortex_sim.engine.randomness import RandomKey
from cortex_sim.engine.storage.buffers import Buffer

type Calls = Callable[[RandomKey], object]


class Step:
    """The jobs of one step, before any pass.

    Attributes
    ----------
    calls
        For each job that calls the Python functions of the operation after it, what does that.
    used_by_python
        The arrays that those calls may read or write. They do so without counting it as a use.
    """

    def __init__(self, description: Description) -> None:
        self.jobs: list[Job] = []
        self.calls: dict[Job, Calls] = {}
        self.used_by_python: set[Buffer] = set()
        for number, task in enumerate(description.tasks):
            stop = Job(None, (number,), task.clock)
            if not isinstance(task.action, Operation):
                self.jobs.append(stop)
                continue
            whole = _numbered(task.action, task.random_number)
            calls, operation = split_off_python(whole)
            if calls:
                self.jobs.append(stop)
                self.calls[stop] = partial(_call, calls, task, description.clocks[task.clock])
                self.used_by_python |= whole.reads | whole.writes | operation.reads
            self.jobs.append(replace(stop, operation=operation))


def _numbered(operation: Operation, number: int) -> Operation:
    """Return `operation` with its random numbers keyed by `number`."""

    def keyed(node: Node) -> Node:
        if not isinstance(node, Random | Call):
            return node
        fields = {name: getattr(node, name) for name in node.__match_args__}
        fields["site"] = node.site._replace(operation=number)
        return type(node)(*fields.values())

    def change(code: Code) -> Code:
        return code.mapped(rewrite(code.roots, keyed))

    return operation.with_codes(change) if number else operation


def _call(calls: PythonStep, task: Task, clock: Clock, key: RandomKey) -> None:
    with blaming(task.owner):
        calls(Draws(key, clock.dt, clock.timestep.contents.item()))
