"""The device that Brian2 talks to."""

from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from brian2 import Function, Network, NumpyCodeObject, Quantity, check_units, second
from brian2.core.namespace import get_local_namespace
from brian2.core.variables import ArrayVariable
from brian2.devices.device import RuntimeDevice

from cortex_sim.engine.functions import has_cpp_form
from cortex_sim.engine.kernel import OPERATIONS, Kernel
from cortex_sim.engine.program import Operation, Program
from cortex_sim.engine.queue import Queue
from cortex_sim.engine.runner import Report, run_network


class CortexDevice(RuntimeDevice):
    """Keeps state in NumPy arrays, as runtime mode does, and runs it in one compiled loop.

    Code that runs once, such as ``connect`` or ``G.v = "rand()"``, goes to Brian2's NumPy
    target, which needs no compile.

    Attributes
    ----------
    python_objects
        The names of the objects that the last run had to call in Python on every step.
    array_version
        Goes up whenever an array may have moved in memory.
    """

    def __init__(self) -> None:
        super().__init__()
        self.python_objects: list[str] = []
        self.array_version = 0
        self._ranges: WeakKeyDictionary[ArrayVariable, int] = WeakKeyDictionary()
        self._random = np.zeros(1, np.uint64)
        self._seeded = False

    def code_object_class(self, codeobj_class: Any = None, fallback_pref: str = "") -> Any:
        return super().code_object_class(codeobj_class or NumpyCodeObject)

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
        common = (owner, name, abstract_code, variables)
        if (
            template_name in OPERATIONS
            and self.code_object_class(codeobj_class) is NumpyCodeObject
            and all(has_cpp_form(each) for each in variables.values() if isinstance(each, Function))
            and ("_queue" not in variables or isinstance(variables["_queue"], Queue))
        ):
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
        if profile is None:
            profile = self.build_options.get("profile", False)
        run_network(self, network, duration, report, float(report_period), namespace, profile)

    def program(
        self, operations: Sequence[Operation], clocks: Sequence[Any], profile: bool = False
    ) -> Program:
        """Compile `operations` into one loop that draws from this device's random stream."""
        program = Program(operations, clocks, self._random, profile)
        if program.draws_random and not self._seeded:
            # Through NumPy's global generator, so that `numpy.random.seed` works as in Brian2.
            self.seed_loop(np.random.randint(2**63))  # noqa: NPY002
        if clocks:
            python = (each.name for each in operations if not isinstance(each.action, Kernel))
            self.python_objects = list(dict.fromkeys(python))
        return program

    def run_alone(self, kernel: Kernel) -> None:
        """Run one kernel once, as for ``StateMonitor.record_single_timestep``."""
        if "program" not in kernel.namespace:
            kernel.namespace["program"] = self.program([Operation(kernel.name, 0, kernel)], [])
        program = kernel.namespace["program"]
        program.bind()
        program.loop.steps = 1
        program.advance()

    def spike_queue(self, source_start: int, source_end: int) -> Queue:
        return Queue(source_start, source_end)

    def arrays_moved(self) -> None:
        """Make a running loop read its addresses again."""
        self.array_version += 1

    def resize(self, var: ArrayVariable, new_size: Any) -> None:
        super().resize(var, new_size)
        self.arrays_moved()

    def init_with_arange(self, var: ArrayVariable, start: int, dtype: Any) -> None:
        super().init_with_arange(var, start, dtype)
        if var.constant and var.read_only:
            self._ranges[var] = int(start)

    def range_start(self, variable: Any) -> int | None:
        """The first value of `variable`, if it is a fixed run of consecutive integers."""
        return self._ranges.get(variable) if isinstance(variable, ArrayVariable) else None

    def seed(self, seed: int | None = None) -> None:
        super().seed(seed)
        self._seeded = False

    def seed_loop(self, seed: int) -> None:
        """Seed the compiled loop alone, leaving NumPy's global generator as it is."""
        self._random[:] = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        self._seeded = True

    def get_random_state(self) -> dict[str, Any]:
        loop = int(self._random[0]) if self._seeded else None
        return {**super().get_random_state(), "cortex": loop}

    def set_random_state(self, state: Mapping[str, Any]) -> None:
        super().set_random_state(state)
        self._seeded = state.get("cortex") is not None
        self._random[0] = state.get("cortex") or 0
