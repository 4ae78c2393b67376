"""The kinds of work in a simulation, each with all that its loop needs to know."""

from dataclasses import dataclass

from cortex_sim.engine.ir.code import Code
from cortex_sim.engine.ir.nodes import Node, Rule
from cortex_sim.engine.storage.buffers import Array, Buffer
from cortex_sim.engine.storage.cable import CableTree
from cortex_sim.engine.storage.queue import SpikeQueue


@dataclass(frozen=True)
class Clock:
    """A clock with a step of `dt`, or one that ticks at the given `times` and has a `dt` of 0."""

    timestep: Buffer
    t: Buffer
    dt: float = 0.0
    times: Buffer | None = None


@dataclass(frozen=True)
class Events:
    """The events of this step among the neurons from `start` up to `stop`.

    `space` lists the neurons that have one, and its last element is their number.
    """

    space: Buffer
    start: Node
    stop: Node


@dataclass(frozen=True)
class Operation:
    """Some work, which runs `code` for each of its elements."""

    code: Code

    @property
    def whole_code(self) -> Code:
        """Code with every value that the operation computes."""
        return self.code

    @property
    def draws_random(self) -> bool:
        """Whether the operation may draw a random number."""
        return self.whole_code.draws_random

    @property
    def may_differ_when_repeated(self) -> bool:
        """Whether it draws random numbers, or calls a function that may."""
        return self.draws_random or any(call.function.stateful for call in self.whole_code.calls)


@dataclass(frozen=True)
class Update(Operation):
    """Runs on the elements from 0 up to `size`. The indices in `distinct` never repeat."""

    size: Node
    distinct: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Threshold(Operation):
    """Lists in `space` the neurons for which the output is true, and runs `on_event` for them.

    A neuron for which the condition of `on_event` is false is left out.
    """

    size: Node
    space: Buffer
    on_event: Code


@dataclass(frozen=True)
class Reset(Operation):
    """Runs on the neurons that have an event."""

    events: Events


@dataclass(frozen=True)
class Push(Operation):
    """Sends the events of this step on their way along a pathway."""

    events: Events
    queue: SpikeQueue


@dataclass(frozen=True)
class Deliver(Operation):
    """Runs on the synapses at which a spike arrives in this step, which is at `time`."""

    queue: SpikeQueue
    time: Node
    dt: Node


@dataclass(frozen=True)
class Sum(Operation):
    """Adds the output of each of `size` synapses to the element of `totals` that `index` names.

    The `count` totals from `start` on begin at 0. `index` is either `sources` or `targets`.
    """

    size: Node
    totals: Array
    start: Node
    count: Node
    index: Buffer
    sources: Buffer
    targets: Buffer


@dataclass(frozen=True)
class CableStep(Operation):
    """Takes an implicit step of the cable equation.

    The outputs give each compartment's membrane current density as ``current - conductance * v``:
    first the conductance, then the current.
    """

    size: Node
    tree: CableTree
    dt: Node
    resistivity: Node
    voltage: Buffer
    capacitance: Buffer
    area: Buffer
    axial_current: Buffer


@dataclass(frozen=True)
class EmitSpikes(Operation):
    """Lists in `space` the given spikes that fall on the present `step`.

    The spikes are of `neurons` at `steps`, and repeat with a `period` in steps unless that is 0.
    `position` holds the place of the next one. `rule` limits the spikes of one step.
    """

    space: Buffer
    neurons: Buffer
    steps: Buffer
    position: Buffer
    step: Node
    period: Node
    rule: Rule


@dataclass(frozen=True)
class Record(Operation):
    """Adds rows to `columns`, one for each output, and keeps the number of rows in `rows`."""

    columns: tuple[Buffer, ...]
    rows: Buffer


@dataclass(frozen=True)
class RecordEvents(Record):
    """Adds a row for each event, and counts the events of each neuron in `counts`."""

    events: Events
    counts: Buffer


@dataclass(frozen=True)
class RecordStates(Record):
    """Adds one row with the outputs of `size` elements, and adds `time` to `times`."""

    size: Node
    times: Buffer
    time: Node


@dataclass(frozen=True)
class RecordRate(Record):
    """Adds one row to two columns: the `time`, and the rate of events of a neuron."""

    events: Events
    time: Node
    dt: Node


@dataclass(frozen=True)
class Connect(Operation):
    """Finds partners for each of `size` neurons, which are the elements.

    A neuron for which `wanted` holds has `candidates` values from `first` on, `stride` apart. Of
    those it takes each with `probability`, or exactly `sample_size` if that is given, with random
    numbers that follow from `random_bits`. Each value taken becomes a `CANDIDATE`. If it is
    `possible` and the condition of `code` holds, the two outputs are the partner and the number
    of synapses to make with it.
    """

    size: Node
    wanted: Node
    first: Node
    stride: Node
    candidates: Node
    probability: Node
    sample_size: Node | None
    random_bits: Node
    possible: Node

    @property
    def whole_code(self) -> Code:
        sample = self.wanted, self.first, self.candidates, self.sample_size or self.probability
        return Code(outputs=(*sample, self.random_bits, self.possible, *self.code.roots))
