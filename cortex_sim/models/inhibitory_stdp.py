"""Plasticity of inhibition, which holds its target at a firing rate."""

from dataclasses import dataclass
from typing import Any

from brian2 import Hz, Quantity, Synapses, ms

from cortex_sim.models.parameters import Parameters, default
from cortex_sim.models.synapses import Pathway, weighted

_TRACES = """
dpre_trace/dt = -pre_trace / tau_pair : 1 (event-driven)
dpost_trace/dt = -post_trace / tau_pair : 1 (event-driven)
"""
_ON_PRE = "w = clip(w + eta * (post_trace - 2 * target_rate * tau_pair), 0, w_max)\npre_trace += 1"
_ON_POST = "w = clip(w + eta * pre_trace, 0, w_max)\npost_trace += 1"


@dataclass(frozen=True)
class InhibitorySTDP(Parameters):
    """The rule of Vogels and others (2011). For spikes ``s`` apart, in either order::

        w += eta exp(-|s| / tau_pair)             for each pair
        w -= eta 2 target_rate tau_pair           for each spike of the source

    So inhibition grows while the target fires above `target_rate`. ``w`` stays between 0 and
    `w_max`.
    """

    eta: float = 0.01
    target_rate: Quantity = default(5 * Hz)
    tau_pair: Quantity = default(20 * ms)
    w_max: float = 100.0

    _POSITIVE = ("tau_pair", "w_max")
    _NOT_NEGATIVE = ("target_rate",)

    def synapses(
        self, source: Any, target: Any, strength: Quantity | float, **options: Any
    ) -> Synapses:
        """Unconnected inhibitory synapses; see `excitatory` for the arguments."""
        pathways = [Pathway("pre", "pre", _ON_PRE), Pathway("post", "post", _ON_POST)]
        return weighted(source, target, strength, pathways, _TRACES, vars(self), True, **options)
