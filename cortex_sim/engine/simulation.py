"""A described network, compiled and ready to run."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from cortex_sim.engine.adapter.code_objects import blaming
from cortex_sim.engine.adapter.description import Description, Task
from cortex_sim.engine.adapter.names import Namespace
from cortex_sim.engine.adapter.run import Place
from cortex_sim.engine.cpp.kernel import print_kernel
from cortex_sim.engine.cpp.program import Entry, Program
from cortex_sim.engine.interpreter.evaluation import Draws
from cortex_sim.engine.interpreter.python_calls import PythonStep, split_off_python
from cortex_sim.engine.ir.operations import CableStep, Clock, Deliver, Operation
from cortex_sim.engine.randomness import RandomKey
from cortex_sim.engine.storage.buffers import WatchedBuffer


@dataclass(frozen=True)
class Stage:
    """One entry of the program: a part of `task`, which is `python` if it is not a kernel."""

    task: Task
    python: Callable[[RandomKey], object] | None = None


class Simulation:
    """A network's description, with the program that runs it.

    Attributes
    ----------
    stages
        What each entry of the program stands for.
    delays
        The delays of each pathway.
    """

    def __init__(self, description: Description) -> None:
        self.description = description
        operations = [x.action for x in description.tasks if isinstance(x.action, Operation)]
        self.draws_random = any(operation.draws_random for operation in operations)
        self._queues = [x.queue for x in operations if isinstance(x, Deliver)]
        self._cables = [x.tree for x in operations if isinstance(x, CableStep)]
        delays = (queue.wiring.delays for queue in self._queues if queue.wiring)
        self.delays = [buffer for buffer in delays if isinstance(buffer, WatchedBuffer)]
        self._constants = self._constant_values()
        self._refresh_arrays()
        self._compile()

    @property
    def python_objects(self) -> list[str]:
        """The names of the objects that the loop has to stop for."""
        return list(dict.fromkeys(stage.task.place.name for stage in self.stages if stage.python))

    def refresh(self, namespace: Namespace) -> bool:
        """Follow new constants, spikes, synapses and delays. Return False if that is not enough."""
        if not self.description.renew(namespace):
            return False
        self._refresh_arrays()
        constants = self._constant_values()
        if self._forms != [queue.layout.form for queue in self._queues]:
            self._compile()
        elif constants != self._constants:
            self.program.bind()
        self._constants = constants
        return True

    def position_of(self, place: Place | None, after: bool = False) -> int:
        """Return the first entry at `place`, or else the first one `after` it."""
        if place is None:
            return 0
        places = [stage.task.place for stage in self.stages]
        return (bisect_right if after else bisect_left)(places, place)

    def _constant_values(self) -> list[str]:
        """As text, so that NaN equals itself and the two zeros differ."""
        return [repr(x.parameter.value) for x in self.description.externals if x.parameter]

    def _refresh_arrays(self) -> None:
        for queue in self._queues:
            queue.refresh()
        for cable in self._cables:
            cable.refresh()
        for space in self.description.idle_spaces:
            space.contents[-1] = 0

    def _compile(self) -> None:
        stages, entries = [], []
        for task in self.description.tasks:
            kernel = None
            python: Callable[[RandomKey], object] | None
            if isinstance(task.action, Operation):
                calls, operation = split_off_python(task.action)
                python = calls and partial(_call, calls, task, self.description.clocks[task.clock])
                kernel = print_kernel(operation)
            else:
                python = partial(_run, task.action)
            if python:
                stages.append(Stage(task, python))
                entries.append(Entry(None, task.clock))
            if kernel:
                stages.append(Stage(task))
                entries.append(Entry(kernel, task.clock, task.random_number))
        self.program, self.stages = Program(entries, self.description.clocks), stages
        self._forms = [queue.layout.form for queue in self._queues]


def _run(action: Callable[[], object], _: RandomKey) -> None:
    action()


def _call(calls: PythonStep, task: Task, clock: Clock, key: RandomKey) -> None:
    with blaming(task.owner):
        calls(Draws(key, task.random_number, clock.dt, clock.timestep.contents.item()))
