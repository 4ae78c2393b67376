"""Standalone mode's ``device.run``: the script's simulation again, with other values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from brian2 import BrianObject, Network, Quantity, TimedArray
from brian2.core.variables import VariableView
from brian2.units.fundamentalunits import fail_for_dimension_mismatch
from numpy.typing import ArrayLike

from cortex_sim.engine.adapter.names import Namespace
from cortex_sim.engine.adapter.snapshots import Snapshot, apply_snapshot, take_snapshot

type RunArguments = Mapping[VariableView | TimedArray, ArrayLike]

_REMEDY = "Use store() and restore() around your own loop instead: that needs no compile either"


@dataclass(frozen=True)
class _Start:
    """A run, and the state before it."""

    network: Network
    objects: set[BrianObject]
    snapshot: Snapshot
    duration: Quantity
    namespace: Namespace


class Rerun:
    """What a script has done since it selected the device, as far as it can be done again.

    That is one ``run``, from the state before it. Anything else is refused with its cause.

    Parameters
    ----------
    wanted
        Whether to keep a copy of that state, and the network with it.
    results_waiting
        Whether the script has yet to ask for its first results, which are already there.
    """

    def __init__(self, wanted: bool, results_waiting: bool) -> None:
        self.results_waiting, self.seeded = results_waiting, False
        self._obstacle = None if wanted else "the device was selected without build_on_run=False"
        self._start: _Start | None = None
        self._random_start = False

    def give_up(self, cause: str) -> None:
        """Note something that cannot be done again."""
        self._obstacle, self._start = self._obstacle or cause, None

    def note_random_numbers(self) -> None:
        """Standalone mode would draw connections and first values anew, unless seeded."""
        if not (self.seeded or self._start):
            self._random_start = True

    def note_run(self, network: Network, duration: Quantity, namespace: Namespace) -> None:
        """Call before each of the script's own runs."""
        if self._start:
            self.give_up("the script has more than one run()")
        if not self._obstacle:
            objects, snapshot = set(network.objects), take_snapshot(network)
            self._start = _Start(network, objects, snapshot, duration, dict(namespace))

    def repeat(
        self,
        simulate: Callable[[Network, Quantity, Namespace], None],
        run_args: RunArguments | None,
    ) -> None:
        """Run from the start, with `run_args` in place of those variables' first values."""
        results_waiting, self.results_waiting = self.results_waiting, False
        if results_waiting and not run_args:
            return
        if self._random_start:
            self.give_up("the network was set up with random numbers, and no seed(n) came first")
        if run_args and not isinstance(run_args, Mapping):
            raise TypeError("run_args must be a dict, such as {group.tau: 5 * ms}")
        if self._start is None:
            cause = self._obstacle or "nothing has run yet"
            raise NotImplementedError(
                f"device.run cannot repeat this simulation: {cause}. {_REMEDY}"
            )
        start = self._start
        start.network.objects.update(
            start.objects
        )  # Brian2's own network forgets them after a run.
        apply_snapshot(start.network, start.snapshot, with_random_state=self.seeded)
        tables = {each: each.values.copy() for each in run_args or () if type(each) is TimedArray}
        try:
            for target, value in (run_args or {}).items():
                _assign(target, value)
            simulate(start.network, start.duration, start.namespace)
        finally:
            for table, values in tables.items():
                table.values[...] = values


def _assign(target: VariableView | TimedArray, value: ArrayLike) -> None:
    if type(target) is TimedArray:
        fail_for_dimension_mismatch(value, target.dim, "a TimedArray's new values")
        target.values[...] = np.asarray(value)
    else:
        target[:] = value
