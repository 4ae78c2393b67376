"""Has Brian2 prepare a network, and gives a typed description of the result."""

import re
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import methodcaller

import numpy as np
from brian2 import BrianObject, Network, SpikeGeneratorGroup, prefs
from brian2.core.clocks import BaseClock, EventClock
from brian2.core.variables import ArrayVariable
from brian2.groups.group import CodeRunner
from brian2.synapses.synapses import SynapticPathway

from cortex_sim.engine.adapter.arrays import buffer_of, creation_order
from cortex_sim.engine.adapter.code_objects import DescribedCode
from cortex_sim.engine.adapter.definition import Definition
from cortex_sim.engine.adapter.equations import deferring_methods
from cortex_sim.engine.adapter.inputs import check_inputs, renew_spikes
from cortex_sim.engine.adapter.names import External, Namespace
from cortex_sim.engine.adapter.run import Place, Run
from cortex_sim.engine.adapter.standalone import forget_push_code
from cortex_sim.engine.ir.operations import Clock, Operation
from cortex_sim.engine.storage.buffers import Buffer

_PREPARING = (
    "before_run",
    "update_abstract_code",
    "create_code_objects",
    "create_default_code_object",
)


@dataclass(frozen=True)
class Task:
    """One thing that a step does.

    Attributes
    ----------
    owner
        A weak proxy of the Brian2 object that it belongs to.
    place
        Where it stands in the schedule.
    clock
        The number of its clock.
    action
        An operation, or Python code that the loop stops for.
    random_number
        The number that keys its random numbers. Only operations that draw any are counted, in
        the order in which their groups were made, so names and monitors do not change it.
    """

    owner: BrianObject
    place: Place
    clock: int
    action: Operation | Callable[[], object]
    random_number: int


@dataclass(frozen=True)
class Description:
    """A prepared network.

    Attributes
    ----------
    tasks
        What each step does, in order.
    externals
        The names that the code takes from namespaces.
    tables
        The attributes of each ``TimedArray`` that it reads.
    generators
        The active spike generators.
    idle_spaces
        The lists of events that no active object fills.
    definition
        What it was all made from, or None if that is not enough to tell whether it still holds.
    holds_addresses
        Whether some of the code is Brian2's own, which must be made again if an array moves.
    names
        The name of each array's variable.
    single_precision
        Whether Brian2's preference asks for 32-bit floats.
    """

    tasks: tuple[Task, ...]
    clocks: tuple[Clock, ...]
    externals: tuple[External, ...]
    tables: tuple[dict[str, object], ...]
    generators: tuple[SpikeGeneratorGroup, ...]
    idle_spaces: tuple[Buffer, ...]
    definition: Definition | None
    holds_addresses: bool
    names: Mapping[Buffer, str]
    single_precision: bool

    def renew(self, namespace: Namespace) -> bool:
        """Take the present constants and input spikes. Return False if those need other code."""
        for generator in self.generators:
            renew_spikes(generator)
        return all(external.renew(namespace) for external in self.externals)


def describe(run: Run, forget: Callable[[object], object]) -> Description:
    """Prepare the objects of `run`. `forget` is called once any of them is gone."""
    network, objects = run.network, run.objects
    active = [each for each in objects if each.active]
    for each in active:
        if isinstance(each, SynapticPathway):
            forget_push_code(each)
    check_inputs(active)
    with deferring_methods(objects), run.keeping_stop():
        network.before_run(run.namespace)

    codes = [code for each in active for code in each.code_objects]
    described = [code for code in codes if isinstance(code, DescribedCode)]
    externals = [external for code in described for external in code.externals.values()]
    tables = {table: None for code in described for table in code.tables}
    parts = {id(x): x for code in described for x in code.variables.values() if hasattr(x, "dtype")}
    reusable = (
        len(described) == len(codes)
        and not any(code.calls_users_code for code in described)
        and type(network).before_run is Network.before_run
        and all(map(_prepares_as_brian2_does, objects))
    )
    return Description(
        tuple(_tasks(run, active)),
        tuple(map(_describe_clock, run.clocks)),
        tuple(externals),
        tuple(map(vars, tables)),
        tuple(weakref.proxy(x) for x in active if isinstance(x, SpikeGeneratorGroup)),
        tuple(space for x in objects if not x.active and (space := _space_of(x)) is not None),
        Definition(network, objects, [*parts.values(), *tables], forget) if reusable else None,
        len(described) < len(codes),
        {buffer_of(x): x.name for x in parts.values() if _is_visible(x)},
        prefs.core.default_float_dtype is np.float32,
    )


def _is_visible(variable: object) -> bool:
    return isinstance(variable, ArrayVariable) and not variable.name.startswith("_")


def _tasks(run: Run, active: Sequence[BrianObject]) -> Iterator[Task]:
    clocks = {clock: number for number, clock in enumerate(run.clocks)}
    drawing = [
        each
        for each in active
        if any(isinstance(x, DescribedCode) and x.operation.draws_random for x in each.code_objects)
    ]
    numbers = {each: number for number, each in enumerate(sorted(drawing, key=_order_of_making))}
    for each in active:
        owner = weakref.proxy(each)
        actions = [x.operation if isinstance(x, DescribedCode) else x for x in each.code_objects]
        if getattr(each.run, "__func__", None) is not BrianObject.run:
            actions = [_run_of(owner)]
        for part, action in enumerate(actions):
            place = run.place_of(each)._replace(part=part)
            yield Task(owner, place, clocks[each.clock], action, numbers.get(each, 0))


def _run_of(each: BrianObject) -> Callable[[], object]:
    return partial(methodcaller("run"), each)


def _order_of_making(runner: CodeRunner) -> tuple[int, str]:
    """Brian2 numbers automatic names from the first that is free, and 10 must come after 9."""
    own_name = runner.name.removeprefix(runner.group.name)
    return creation_order(runner.group), re.sub(r"\d+", lambda x: x[0].zfill(12), own_name)


def _describe_clock(clock: BaseClock) -> Clock:
    timestep, time = buffer_of(clock.variables["timestep"]), buffer_of(clock.variables["t"])
    if isinstance(clock, EventClock):
        return Clock(timestep, time, times=buffer_of(clock.variables["times"]))
    return Clock(timestep, time, clock.dt_)


def _space_of(each: BrianObject) -> Buffer | None:
    """Return the list of events that `each` fills, if it fills one."""
    if isinstance(each, SpikeGeneratorGroup):
        return buffer_of(each.variables["_spikespace"])
    if isinstance(each, CodeRunner) and each.template == "threshold":
        return buffer_of(each.template_kwds["eventspace_variable"])
    return None


def _prepares_as_brian2_does(each: BrianObject) -> bool:
    methods = (getattr(each, name) for name in _PREPARING if hasattr(type(each), name))
    return all(method.__module__.startswith("brian2.") for method in methods)
