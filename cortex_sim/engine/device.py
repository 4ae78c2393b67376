"""The device that Brian2 talks to."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary, proxy, ref

import numpy as np
from brian2 import (
    BrianObject,
    CythonCodeObject,
    EventMonitor,
    Function,
    Network,
    NumpyCodeObject,
    Quantity,
    check_units,
    second,
)
from brian2.core.namespace import get_local_namespace
from brian2.core.variables import ArrayVariable, DynamicArrayVariable
from brian2.devices.device import RuntimeDevice

from cortex_sim.compiler import require_compiler
from cortex_sim.engine import support
from cortex_sim.engine.kernel import Kernel
from cortex_sim.engine.program import Operation, Program, schedule
from cortex_sim.engine.queue import Queue
from cortex_sim.engine.rerun import Rerun
from cortex_sim.engine.reuse import Preparation
from cortex_sim.engine.routing import target_for
from cortex_sim.engine.runner import Report, run_network
from cortex_sim.engine.solutions import cached_methods
from cortex_sim.engine.storage import Records, aligned, field_of, record_with
from cortex_sim.engine.stream import Stream
from cortex_sim.engine.threads import MAX_THREADS

_VALUES_TO_COLLECT = 1 << 22


@dataclass
class _Ready:
    preparation: Preparation
    program: Program
    array_version: int


class CortexDevice(RuntimeDevice):
    """Keeps state in NumPy arrays, as runtime mode does, and runs it in one compiled loop.

    ``set_device("cortex", threads=n)`` fixes the number of threads. By default each run finds
    the fastest number. Results are the same for any.

    Attributes
    ----------
    default_threads
        The `threads` of a ``set_device`` call that gives none.
    always_repeatable
        Whether `run` can repeat a simulation also without ``build_on_run=False``.
    python_objects
        The names of the objects that the last run had to call in Python on every step.
    threads_used
        The number of threads that the last run ended on.
    reused
        Whether the last run kept the kernels of the run before it.
    array_version
        Goes up whenever an array may have moved in memory.
    """

    def __init__(self) -> None:
        super().__init__()
        self.threads: int | None = None
        self.default_threads: int | None = None
        self.always_repeatable, self._rerun = False, Rerun(False, False)
        self.python_objects: list[str] = []
        self.threads_used, self.reused, self.array_version = 1, False, 0
        self._ranges: WeakKeyDictionary[ArrayVariable, int] = WeakKeyDictionary()
        self._ready: WeakKeyDictionary[Network, _Ready] = WeakKeyDictionary()
        self.stream, self._has_run, self._fewest_values = Stream(), False, 0

    def __getstate__(self) -> dict[str, Any]:
        own = {"_ranges": dict(self._ranges), "_ready": {}, "_rerun": Rerun(False, False)}
        return {**super().__getstate__(), **own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._ranges, self._ready = WeakKeyDictionary(self._ranges), WeakKeyDictionary()

    def activate(self, build_on_run: bool = True, **options: Any) -> None:
        threads = options.get("threads", self.default_threads)
        if threads is not None and threads not in range(1, MAX_THREADS + 1):
            raise ValueError(f"threads must be None or from 1 to {MAX_THREADS}, not {threads!r}")
        super().activate(build_on_run, **options)
        self.threads = threads and int(threads)
        self._rerun = Rerun(self.always_repeatable or not build_on_run, not build_on_run)
        support.begin_loading()

    def code_object_class(self, codeobj_class: Any = None, fallback_pref: str = "") -> Any:
        """Brian2 resolves names as for NumPy's target. `target_for` then decides what runs."""
        general = codeobj_class in (None, CythonCodeObject)
        return super().code_object_class(NumpyCodeObject if general else codeobj_class)

    def code_object(
        self,
        owner: Any,
        name: str,
        abstract_code: Mapping[str | None, str],
        variables: dict[str, Any],
        template_name: str,
        variable_indices: Mapping[str, str],
        codeobj_class: Any = None,
        template_kwds: Mapping[str, Any] | None = None,
        override_conditional_write: set[str] | None = None,
        compiler_kwds: Mapping[str, Any] | None = None,
    ) -> Any:
        if _draws_random(variables, template_kwds or {}):
            self._rerun.note_random_numbers()
        common = (owner, name, abstract_code, variables)
        codeobj_class = target_for(
            owner, template_name, variables, self.code_object_class(codeobj_class)
        )
        if codeobj_class is Kernel:
            return Kernel(
                self,
                *common,
                variable_indices,
                template_name,
                template_kwds or {},
                override_conditional_write,
            )
        return super().code_object(
            *common,
            template_name,
            variable_indices,
            codeobj_class,
            template_kwds,
            override_conditional_write,
            compiler_kwds,
        )

    @check_units(duration=second, report_period=second)
    def network_run(
        self,
        network: Network,
        duration: Quantity,
        report: str | Report | None = None,
        report_period: Quantity = 10 * second,
        namespace: Mapping[str, Any] | None = None,
        profile: bool | None = None,
        level: int = 0,
    ) -> None:
        if namespace is None:
            # Two decorators stand between here and the caller of `Network.run`.
            namespace = get_local_namespace(level=level + 3)
        self._rerun.note_run(network, duration, namespace)
        self.simulate(network, duration, report, float(report_period), namespace, profile)

    def simulate(
        self,
        network: Network,
        duration: Quantity,
        report: str | Report | None,
        report_period: float,
        namespace: Mapping[str, Any],
        profile: bool | None,
    ) -> None:
        """Advance `network`, and note the time that its monitors watched."""
        if profile is None:
            profile = self.build_options.get("profile", False)
        first = network.t_
        monitors = [k for k in network.objects if isinstance(k, EventMonitor) and k.active]
        try:
            self.advance(network, duration, report, report_period, namespace, profile)
        finally:
            # A rate needs the time that was watched, and another network may move the clock on.
            for each in monitors:
                start = vars(each).get("watched", [first])[0]
                vars(each)["watched"] = min(start, first), network.t_

    advance = run_network

    def prepare(
        self,
        network: Network,
        objects: Sequence[BrianObject],
        clocks: list[Any],
        namespace: Mapping[str, Any],
        profile: bool,
    ) -> Program:
        """The loop that runs `objects`: that of the network's last run, if it is still right."""
        ready = self._ready.pop(network, None)
        self.reused = bool(
            ready
            and ready.program.profile == profile
            and type(network).before_run is Network.before_run
            and ready.preparation.refresh(
                network, objects, namespace, ready.array_version != self.array_version
            )
        )
        if not (ready and self.reused):
            if self._has_run and not ready:
                self._collect_old_networks()
            self._has_run, ready = True, None
            require_compiler()
            with cached_methods(objects):
                network.before_run(namespace)
            program = Program(
                list(schedule(objects, clocks)), clocks, self.stream.position, profile
            )
            key, kept = ref(network), self._ready
            preparation = Preparation(
                network, objects, lambda _: key() is not None and kept.pop(key(), None)
            )
            ready = _Ready(preparation, program, 0)
        ready.array_version = self.array_version
        self._ready[network] = ready
        python = (
            each.name for each in ready.program.operations if not isinstance(each.action, Kernel)
        )
        self.python_objects = list(dict.fromkeys(python))
        return self._with_seed(ready.program)

    def _collect_old_networks(self) -> None:
        """Brian2 objects form cycles, so their arrays would pile up.

        A collection takes long once PyTorch is imported, so it waits until they have grown.
        """

        def values() -> int:
            return sum(int(np.prod(each.size)) for each in list(self.arrays))

        self._fewest_values = min(self._fewest_values, now := values())
        if now > self._fewest_values + _VALUES_TO_COLLECT:
            gc.collect()
            self._fewest_values = values()

    def run_alone(self, kernel: Kernel) -> None:
        """Run one kernel once, as for ``connect`` or ``StateMonitor.record_single_timestep``."""
        if "program" not in kernel.namespace:
            kernel.namespace["program"] = Program(
                [Operation(kernel.name, 0, proxy(kernel))], [], self.stream.position
            )
        program = self._with_seed(kernel.namespace["program"])
        program.bind()
        program.loop.resume, program.loop.steps = 0, 1
        program.advance()

    def _with_seed(self, program: Program) -> Program:
        if program.draws_random:
            self.stream.follow()
        return program

    def build(
        self, directory: Any = None, compile: bool = True, run: bool = True, **_: Any
    ) -> None:
        """For scripts written for standalone mode. Here, every ``run`` has already happened."""
        self._rerun.owed = not run

    def run(self, *_: Any, run_args: Any = None, **__: Any) -> None:
        """As in standalone mode: simulate again from the start, with `run_args` set."""
        self._rerun.repeat(self, run_args)

    def apply_run_args(self) -> None:
        self._rerun.give_up("it calls apply_run_args")

    def add_array(self, var: ArrayVariable) -> None:
        if isinstance(var, DynamicArrayVariable):
            super().add_array(var)
        else:
            self.arrays[var] = aligned(int(var.size), var.dtype)

    def spike_queue(self, source_start: int, source_end: int) -> Queue:
        return Queue(source_start, source_end)

    def resize(self, var: ArrayVariable, new_size: Any) -> None:
        # Synapses know their equations only after they have made their variables.
        if not var.size and not field_of(var):
            records = Records()
            self.arrays.update({each: records.add_field() for each in record_with(var)})
        super().resize(var, new_size)
        self.array_version += 1

    def init_with_arange(self, var: ArrayVariable, start: int, dtype: Any) -> None:
        super().init_with_arange(var, start, dtype)
        if var.constant and var.read_only:
            self._ranges[var] = int(start)

    def range_start(self, variable: Any) -> int | None:
        """The first value of `variable`, if it is a fixed run of consecutive integers."""
        return self._ranges.get(variable) if isinstance(variable, ArrayVariable) else None

    def seed(self, seed: int | None = None) -> None:
        super().seed(seed)
        self._rerun.seeded = seed is not None
        if Network._globally_running:
            self.stream.follow()

    def get_random_state(self) -> dict[str, Any]:
        return {**super().get_random_state(), "cortex": self.stream.state}

    def set_random_state(self, state: Mapping[str, Any]) -> None:
        super().set_random_state(state)
        self.stream.state = state.get("cortex", Stream().state)


def _draws_random(variables: Mapping[str, Any], keywords: Mapping[str, Any]) -> bool:
    functions = (each for each in variables.values() if isinstance(each, Function))
    return keywords.get("iterator_func") == "sample" or not all(k.stateless for k in functions)
