"""What a standalone program cannot do as the CPU engine does. It is refused, never approximated."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from brian2 import NetworkOperation, SpikeGeneratorGroup
from brian2.core.clocks import EventClock
from brian2.synapses.synapses import SynapticPathway

from cortex_sim.engine.adapter.inputs import spike_steps


def check(objects: Sequence[Any]) -> None:
    """Raise `NotImplementedError`, with the object's name and the cause."""
    for each in objects:
        if isinstance(each, NetworkOperation) and each.active:
            raise NotImplementedError(
                f"'{each.name}' calls Python during the run, which needs the backend 'cpu'"
            )
        if isinstance(each.clock, EventClock):
            raise NotImplementedError(f"'{each.name}' has an EventClock, which needs 'cpu'")
    steps = np.array([each.clock.dt_ for each in objects])
    for pathway, _ in _delayed(objects):
        # brian2cuda counts a delay in ticks of any clock.
        ratios = steps / pathway.clock.dt_
        if not np.allclose(ratios, np.maximum(ratios.round(), 1)):
            raise NotImplementedError(
                f"'{pathway.name}' has delays, so on this backend every dt in the network must be "
                f"a multiple of its source's {pathway.clock.dt}"
            )


def in_flight(objects: Sequence[Any]) -> str | None:
    """After a run, the name of a pathway that may have held spikes when its program ended."""
    for pathway, delay in _delayed(objects):
        source = pathway.source
        if not isinstance(source, SpikeGeneratorGroup) or source.period_[:]:
            return str(pathway.name)
        now, sent = pathway.clock.timestep[:], spike_steps(source)
        if np.any((sent < now) & (sent + delay >= now)):
            return str(pathway.name)
    return None


def _delayed(objects: Sequence[Any]) -> list[tuple[Any, int]]:
    """Each pathway with delays, and the longest of them in steps."""
    longest = (
        (each, int(each.variables["delay"].get_value().max(initial=0) / each.clock.dt_ + 0.5))
        for each in objects
        if isinstance(each, SynapticPathway) and each.active
    )
    return [each for each in longest if each[1]]
