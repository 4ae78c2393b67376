"""What the passes work on, and what they know and find out."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from cortex_sim.engine.ir.operations import Clock, Deliver, Ends, Operation, Sum, Update
from cortex_sim.engine.passes.assumptions import Assumption
from cortex_sim.engine.storage.buffers import Buffer


@dataclass(frozen=True, eq=False)
class Job:
    """One entry of the step loop.

    Attributes
    ----------
    operation
        What it does. With None, the loop stops for Python.
    tasks
        The numbers of the tasks that it carries out, or is a part of.
    clock
        The number of its clock.
    setup
        Updates that it needs first, and again whenever Python may have changed something.
    """

    operation: Operation | None
    tasks: tuple[int, ...]
    clock: int
    setup: tuple[Update, ...] = ()


@dataclass
class Progress:
    """A count that goes up whenever the step loop starts or stops."""

    count: int = 0


@dataclass
class Context:
    """The facts that passes go by, and what they leave besides their jobs.

    Attributes
    ----------
    clocks, lanes
        The network's clocks, and the number of 64-bit values in a vector.
    single_precision
        Whether Brian2's preference asks for 32-bit floats.
    used_by_python
        The arrays of operations that call Python functions, which use them unnoticed.
    barrier
        The number of a task that no later one may be moved ahead of.
    refused
        The arrays on whose values no pass may rely, since they have been used too often.
    names
        The name of each array's variable.
    assumptions
        What the new jobs rely on.
    notes
        What was done to each task, or why it was not.
    """

    clocks: Sequence[Clock]
    lanes: int
    single_precision: bool = False
    used_by_python: set[Buffer] = field(default_factory=set)
    barrier: int | None = None
    refused: set[Buffer] = field(default_factory=set)
    names: Mapping[Buffer, str] = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)
    assumptions: list[Assumption] = field(default_factory=list)
    notes: defaultdict[int, list[str]] = field(default_factory=lambda: defaultdict(list))

    def note(self, job: Job, text: str) -> None:
        """Keep a line for ``device.explain``."""
        self.notes[job.tasks[0]].append(text)

    def listed(self, arrays: Iterable[Buffer]) -> str:
        """Return the names of some arrays, for a note."""
        return ", ".join(sorted(self.names.get(array, "a value") for array in arrays))

    def assume(self, arrays: Iterable[Buffer], check: Callable[[], bool], **options: int) -> None:
        """Rely on something that `check` confirms, once one of `arrays` has been used."""
        self.assumptions.append(Assumption(tuple(arrays), check, **options))

    def objection_to(self, arrays: Iterable[Buffer]) -> str | None:
        """Return why passes cannot rely on the values of `arrays`, or None if they can."""
        arrays = list(arrays)
        if used := self.used_by_python.intersection(arrays):
            return f"code that calls a Python function uses {self.listed(used)}"
        if held := [array for array in arrays if array.lent]:
            return f"the script holds a view of {self.listed(held)}"
        if busy := self.refused.intersection(arrays):
            return f"the script often reads or changes {self.listed(busy)}"
        return None

    def may_rely_on(self, arrays: Collection[Buffer]) -> bool:
        """Return whether passes can rely on `arrays`, now or once no view of them is held."""
        return self.refused.isdisjoint(arrays) and self.used_by_python.isdisjoint(arrays)

    def written(self, jobs: Iterable[Job]) -> set[Buffer]:
        """Return the arrays that change while the step loop runs."""
        ticking = (array for clock in self.clocks for array in (clock.t, clock.timestep))
        stored = (array for job in jobs if job.operation for array in job.operation.writes)
        return {*ticking, *stored, *self.used_by_python}


def writers_of(jobs: Iterable[Job]) -> dict[Buffer, set[Job]]:
    """Return the jobs that write each array."""
    writers = defaultdict[Buffer, set[Job]](set)
    for job in jobs:
        for array in job.operation.writes if job.operation else ():
            writers[array].add(job)
    return writers


def ends_of(job: Job) -> Ends | None:
    """Return the ends of the synapses that are the job's elements, if synapses are."""
    return job.operation.ends if isinstance(job.operation, Update | Deliver | Sum) else None


def families(jobs: Iterable[Job]) -> list[list[Job]]:
    """Return the jobs of each ``Synapses`` object that has any synapses."""
    found = defaultdict[frozenset[Buffer], list[Job]](list)
    for job in jobs:
        if (ends := ends_of(job)) and len(ends.sources):
            found[frozenset(ends)].append(job)
    return list(found.values())
