"""Moves a network's arrays to the files that its program reads, and back from those it writes."""

from pathlib import Path
from typing import Any

import numpy as np
from brian2 import (
    EventMonitor,
    PopulationRateMonitor,
    SpikeGeneratorGroup,
    StateMonitor,
    Synapses,
)
from brian2.core.clocks import BaseClock
from brian2.core.variables import DynamicArrayVariable
from numpy.typing import NDArray

from cortex_sim.engine.adapter.inputs import seek_next_spike
from cortex_sim.engine.adapter.standalone import holds_events

MONITORS = (EventMonitor, PopulationRateMonitor, StateMonitor)


def inputs(generator: Any) -> dict[str, Any]:
    """The variables that the program reads, by their names in it. Its monitors start empty."""
    return {
        generator.get_array_name(variable, access_data=False): variable
        for variable in generator.arrays
        if not (holds_events(variable) or _is_recorded(variable))
    }


def with_repeats(generator: Any) -> list[Synapses]:
    """Those whose CUDA code must know whether two synapses join the same two neurons."""
    code = "".join(getattr(each.code, "cu_file", "") for _, each in generator.schedule)
    asked = (each for each in generator.synapses if f"{each.name}_multiple_pre_post" in code)
    return sorted(asked, key=lambda each: each.name)


def write_inputs(generator: Any, objects: list[Any], folder: Path) -> None:
    """Into ``inputs/``."""
    (folder := folder / "inputs").mkdir()
    for each in objects:
        if isinstance(each, SpikeGeneratorGroup):
            seek_next_spike(each)  # brian2cuda leaves its pointer a step behind.
    for name, variable in inputs(generator).items():
        np.ascontiguousarray(variable.get_value()).tofile(folder / name)
    for each in with_repeats(generator):
        pairs = each.i[:].astype(np.int64) << 32 | each.j[:]
        np.array(len(np.unique(pairs)) < len(pairs)).tofile(folder / f"{each.name}_repeats")


class Results:
    """All that a run changed. It is read whole before any of it is applied."""

    def __init__(self, generator: Any, objects: list[Any], folder: Path) -> None:
        self._generator, self._folder = generator, folder / "results"
        self._state = {
            variable: self._read(variable, variable.get_value().size)
            for variable in inputs(generator).values()
            if not (variable.constant or isinstance(variable.owner, BaseClock))
        }
        self._rows = [(each, *self._added(each)) for each in objects if isinstance(each, MONITORS)]

    def apply(self) -> None:
        """Update the arrays, and add to the monitors."""
        for variable, values in self._state.items():
            variable.set_value(values)
        for monitor, added, columns in self._rows:
            before = int(monitor.variables["N"].get_value().item())
            monitor.resize(before + added)
            monitor.variables["N"].set_value(before + added)
            for variable, values in columns.items():
                variable.get_value()[before:] = values

    def _added(self, monitor: Any) -> tuple[int, dict[Any, NDArray[Any]]]:
        added, variables = int(self._read(monitor.variables["N"], 1)[0]), monitor.variables
        columns = {
            each: self._read(each, (added, *each.get_value().shape[1:]))
            for each in variables.values()
            if each.dynamic and _is_recorded(each)
        }
        if isinstance(monitor, EventMonitor) and monitor.record:
            # A GPU's threads report the spikes of one step in any order.
            order = np.lexsort((columns[variables["i"]], columns[variables["t"]]))
            columns = {each: values[order] for each, values in columns.items()}
        return added, columns

    def _read(self, variable: Any, shape: Any) -> NDArray[Any]:
        path = self._folder / self._generator.get_array_filename(variable)
        values = np.fromfile(path, variable.dtype)
        if values.size != np.prod(shape):
            raise OSError(f"the results in {path.parent} are cut short: is the disk full?")
        return values.reshape(shape)


def _is_recorded(variable: Any) -> bool:
    grows = isinstance(variable, DynamicArrayVariable) or variable.name == "N"
    return grows and isinstance(variable.owner, MONITORS)
