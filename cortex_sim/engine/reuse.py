"""Keeps a network's kernels from one run to the next, for as long as they are still right."""

import numbers
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from brian2 import BrianObject, Function, Network, SpikeGeneratorGroup, get_dimensions, prefs
from brian2.core.functions import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import Constant
from brian2.groups.group import CodeRunner

from cortex_sim.engine.functions import is_fixed
from cortex_sim.engine.kernel import PUSH, Kernel

_PREPARING = (
    "before_run",
    "update_abstract_code",
    "create_code_objects",
    "create_default_code_object",
)
_OF_RUNNER = ("abstract_code", "code", "method_choice", "method_options", "codeobj_class")
_OF_GROUP = ("_refractory", "events", "event_codes")


class Preparation:
    """A record of what ``Network.before_run`` read, made just after it has run.

    It holds no object alive, and calls `forget` as soon as one of them is gone.
    """

    def __init__(
        self, network: Network, objects: Sequence[BrianObject], forget: Callable[[Any], Any]
    ) -> None:
        self._objects = [weakref.ref(each, forget) for each in objects]
        self._outline = _outline(network, objects)
        self._runners = [
            _Runner(each) for each in objects if each.active and isinstance(each, CodeRunner)
        ]
        self._reusable = all(map(_prepares_as_brian2_does, objects)) and all(
            r.reusable for r in self._runners
        )

    def refresh(
        self,
        network: Network,
        objects: Sequence[BrianObject],
        namespace: Mapping[str, Any],
        rewired: bool,
    ) -> bool:
        """Give the kernels the present constants. False if more than that has changed."""
        return (
            self._reusable
            and len(objects) == len(self._objects)
            and all(kept() is each for kept, each in zip(self._objects, objects, strict=True))
            and self._outline == _outline(network, objects)
            and all(runner.refresh(namespace, rewired) for runner in self._runners)
        )


class _Runner:
    """What one object's kernels were made from."""

    def __init__(self, runner: CodeRunner) -> None:
        self._runner, self._definition = weakref.proxy(runner), _definition(runner)
        self.reusable = all(isinstance(each, Kernel) for each in runner.code_objects)
        self._external: list[tuple[str, Any]] = []
        self._pushes = any(each.template_name == PUSH for each in runner.code_objects)
        if self._pushes:
            runner.queue.remember(runner)
        group, extra = runner.group, getattr(runner, "variables", {})
        for kernel in runner.code_objects:
            for name, variable in kernel.variables.items():
                self.reusable &= not isinstance(variable, Function) or is_fixed(variable)
                if name in group.variables:
                    continue
                if name in DEFAULT_FUNCTIONS:
                    self.reusable &= variable is DEFAULT_FUNCTIONS[name]
                elif not (name in extra or name in DEFAULT_UNITS or name in DEFAULT_CONSTANTS):
                    self._external.append((name, variable))

    def refresh(self, namespace: Mapping[str, Any], rewired: bool) -> bool:
        runner = self._runner
        variables, local = runner.group.variables, runner.group.namespace or {}
        if self._definition != _definition(runner):
            return False
        if self._pushes and not runner.queue.suits(runner, rewired):
            return False
        if isinstance(runner, SpikeGeneratorGroup):
            _renew_spikes(runner)
        return all(
            name not in variables
            and _renew(old, local[name] if name in local else namespace.get(name))
            for name, old in self._external
        )


def _renew(variable: Any, value: Any) -> bool:
    """Give `variable` a new value of the same kind."""
    if not isinstance(variable, Constant) or variable is value:
        return variable is value
    if not isinstance(value, numbers.Number | np.ndarray | np.generic):
        return False
    number = np.asarray(value)
    if (
        number.shape != ()
        or number.dtype != variable.dtype
        or get_dimensions(value) is not variable.dim
    ):
        return False
    variable.value = number.item()
    return True


def _renew_spikes(generator: Any) -> None:
    """Let a generator bin new spikes, without making its kernel again."""
    if generator._spikes_changed or generator._previous_dt != generator.clock.dt_:
        vars(generator)["create_code_objects"] = lambda _: None
        try:
            generator.before_run({})
        finally:
            del vars(generator)["create_code_objects"]


def _outline(network: Network, objects: Sequence[BrianObject]) -> tuple[Any, ...]:
    clocks = dict.fromkeys(each.clock for each in objects)
    return (
        network.id,
        [(each.active, each._network, "run" in vars(each)) for each in objects],
        [getattr(clock, "dt_", None) for clock in clocks],
        dict(prefs.prefs),
    )


def _definition(runner: Any) -> list[Any]:
    """The attributes from which Brian2 writes an object's code, and the code objects it wrote."""
    own, group = runner.__dict__, runner.group.__dict__
    values: list[Any] = [
        *map(own.get, _OF_RUNNER),
        *map(group.get, _OF_GROUP),
        id(group.get("equations")),
    ]
    frozen = [
        (v.dim, v.tolist()) if hasattr(v, "dim") else dict(v) if isinstance(v, dict) else v
        for v in values
    ]
    return [*frozen, *(each.id for each in runner.code_objects)]


def _prepares_as_brian2_does(each: BrianObject) -> bool:
    methods = (getattr(each, name) for name in _PREPARING if hasattr(type(each), name))
    return all(method.__module__.startswith("brian2.") for method in methods)
