"""Standalone mode's ``device.run``: the script's simulation again, with other values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2 import Network, Quantity, TimedArray
from brian2.units.fundamentalunits import fail_for_dimension_mismatch

_START = "the start of device.run"
_REMEDY = "Use store() and restore() around your own loop instead: that needs no compile either"


class Rerun:
    """What a script has done since it selected the device, as far as it can be done again.

    That is one ``run``, from the state before it. Anything else is refused with its cause.

    Parameters
    ----------
    wanted
        Whether to keep a copy of that state, and the network with it.
    owed
        Whether the script has yet to ask for its first results, which are already there.
    """

    def __init__(self, wanted: bool, owed: bool) -> None:
        self.owed, self.seeded = owed, False
        self._obstacle = None if wanted else "the device was selected without build_on_run=False"
        self._start: tuple[Network, set[Any], dict[str, Any], Quantity, Mapping[str, Any]] | None
        self._start, self._random_start = None, False

    def give_up(self, cause: str) -> None:
        """Note something that cannot be done again."""
        self._obstacle, self._start = self._obstacle or cause, None

    def note_random_numbers(self) -> None:
        """Standalone mode would draw connections and first values anew, unless seeded."""
        if not (self.seeded or self._start):
            self._random_start = True

    def note_run(self, network: Network, duration: Quantity, namespace: Mapping[str, Any]) -> None:
        """Call before each of the script's own runs."""
        if self._start:
            self.give_up("the script has more than one run()")
        if not self._obstacle:
            Network.store(network, _START)
            state = network._stored_state.pop(_START)
            self._start = network, set(network.objects), state, duration, dict(namespace)

    def repeat(self, device: Any, run_args: Any) -> None:
        """Run from the start, with `run_args` in place of those variables' first values."""
        owed, self.owed = self.owed, False
        if owed and not run_args:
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
        network, objects, state, duration, namespace = self._start
        network.objects.update(objects)  # Brian2's own network forgets them after each run
        network._stored_state[_START] = state
        Network.restore(network, _START, restore_random_state=self.seeded)
        del network._stored_state[_START]
        tables = {each: each.values.copy() for each in run_args or () if type(each) is TimedArray}
        try:
            for target, value in (run_args or {}).items():
                _assign(target, value)
            device.simulate(network, duration, None, 10.0, namespace, None)
        finally:
            for table, values in tables.items():
                table.values[...] = values


def _assign(target: Any, value: Any) -> None:
    if type(target) is TimedArray:
        fail_for_dimension_mismatch(value, target.dim, "a TimedArray's new values")
        target.values[...] = np.asarray(value)
    else:
        target[:] = value
