"""All that a simulation recorded, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, Self

import numpy as np
from brian2 import Quantity, StateMonitor, get_dimensions
from brian2.units.fundamentalunits import get_or_create_dimension

from cortex_sim.analysis.spikes import Spikes, Trace
from cortex_sim.data.model_file import RECORDING, open_model, write_model
from cortex_sim.engine.adapter.public import powers_of


@dataclass(frozen=True)
class Recording:
    """Spikes by the name of their population, and traces by that of their variable."""

    spikes: dict[str, Spikes] = field(default_factory=dict)
    traces: dict[str, Trace] = field(default_factory=dict)

    @classmethod
    def of(cls, *sources: Any, populations: Mapping[str, Any] | None = None) -> Self:
        """A copy of what monitors hold.

        Each source is a monitor, `Spikes`, a recording, or a list or dict of them. A population
        takes its name from the dict, or else from its group. `populations` divides the spikes of
        one monitor among the subgroups of its group.
        """
        spikes: dict[str, Spikes] = {}
        traces: dict[str, Trace] = {}
        for name, source in _named(sources):
            if isinstance(source, Trace):
                traces[_free(name or "trace", traces)] = source
            elif isinstance(source, StateMonitor):
                for variable in source.record_variables:
                    group = name or (variable in traces and source.source.name)
                    title = f"{group}.{variable}" if group else variable
                    traces[_free(title, traces)] = Trace.of(source, variable)
            else:
                found = Spikes.of(source)
                usual = "spikes" if found is source else source.source.name
                spikes[_free(name or usual, spikes)] = found
        if populations is not None:
            if len(spikes) != 1:
                raise ValueError("populations divides one SpikeMonitor, so give exactly one")
            [whole] = spikes.values()
            spikes = {str(name): whole.neurons(part) for name, part in populations.items()}
        return cls(spikes, traces)

    def between(self, start: Quantity | None = None, stop: Quantity | None = None) -> Self:
        """A part of the time, such as all after a warm-up."""
        spikes = {name: each.between(start, stop) for name, each in self.spikes.items()}
        traces = {name: each.between(start, stop) for name, each in self.traces.items()}
        return replace(self, spikes=spikes, traces=traces)

    def save(self, path: str | PathLike[str]) -> None:
        """Write exactly `path`. A failed save leaves the old file whole."""
        parts = {
            kind: [
                [name, {k: _plain(v) for k, v in vars(each).items()}] for name, each in all_.items()
            ]
            for kind, all_ in vars(self).items()
        }
        write_model(path, RECORDING, parts, compress=False)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read what `save` wrote. No code from the file runs."""
        with open_model(path, [RECORDING]) as (_, parts):
            spikes, traces = (
                {
                    name: kind(**{k: _revived(v) for k, v in each.items()})
                    for name, each in parts[key]
                }
                for key, kind in (("spikes", Spikes), ("traces", Trace))
            )
        return cls(spikes, traces)  # type: ignore[arg-type]


def _named(source: Any, name: str = "") -> list[tuple[str, Any]]:
    if isinstance(source, Recording):
        return [*source.spikes.items(), *source.traces.items()]
    if isinstance(source, Mapping):
        return [pair for key, each in source.items() for pair in _named(each, str(key))]
    if isinstance(source, list | tuple):
        return [pair for each in source for pair in _named(each, name)]
    return [(name, source)]


def _free(name: str, taken: Mapping[str, Any]) -> str:
    names = (name if number == 1 else f"{name} {number}" for number in range(1, len(taken) + 2))
    return next(each for each in names if each not in taken)


def _plain(value: Any) -> Any:
    """A quantity as its values in SI units, and the powers of those units."""
    if not isinstance(value, Quantity):
        return value
    return {"values": np.asarray(value), "powers": powers_of(get_dimensions(value))}


def _revived(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return Quantity(value["values"], dim=get_or_create_dimension(value["powers"]))
