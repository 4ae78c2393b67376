"""The leaky integrate-and-fire neuron."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from brian2 import Mohm, NeuronGroup, Quantity, have_same_dimensions, ms, mV, nA

from cortex_sim.models.integration import exponential_midpoint
from cortex_sim.models.mechanism import Mechanism, assemble, currents
from cortex_sim.models.parameters import Parameters, default

_EQUATIONS = """
v_m = v : volt
dv/dt = (v_rest - v + resistance * ({input})) / tau : volt {held}
dI_syn/dt = -I_syn / tau_syn : amp
theta : volt
"""


@dataclass(frozen=True)
class LIF(Parameters):
    """The neuron of the cortical-column paper (its Eq. 2), with that paper's parameters.

    ::

        tau dv/dt = v_rest - v + resistance (bias + I_syn)
        tau_syn dI_syn/dt = -I_syn

    A neuron fires when ``v`` exceeds its own ``theta``, which starts at `v_threshold`, and ``v``
    then stays at `v_reset` for the `refractory` time. The equations are integrated exactly, unless
    a mechanism such as a conductance makes that impossible.

    Examples
    --------
    >>> from brian2 import ms, nA
    >>> neurons = LIF(bias=7 * nA).group(100, dt=1 * ms)
    """

    tau: Quantity = default(10 * ms)
    resistance: Quantity = default(5 * Mohm)
    v_rest: Quantity = default(-67 * mV)
    v_reset: Quantity = default(-75 * mV)
    v_threshold: Quantity = default(-37 * mV)
    bias: Quantity = default(0.7 * nA)
    tau_syn: Quantity = default(2 * ms)
    refractory: Quantity = default(0 * ms)

    restart = "v = v_rest\nI_syn = 0 * amp"
    """Statements that return a neuron to rest, as between two inputs."""

    _POSITIVE = ("tau", "resistance", "tau_syn")
    _NOT_NEGATIVE = ("refractory",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tau == self.tau_syn:
            raise ValueError(
                "tau and tau_syn must differ: the solution divides by their difference"
            )

    def group(self, size: int, *mechanisms: Mechanism, **options: Any) -> NeuronGroup:
        """`size` neurons at rest. `options`, such as ``dt`` or ``name``, go to ``NeuronGroup``."""
        equations = _EQUATIONS.format(
            input=f"bias + I_syn{currents(mechanisms)}",
            held="(unless refractory)" * bool(self.refractory),
        )
        # The exact solution would divide by the difference between tau and a receptor's own.
        exact = all(
            each.linear and not any(map(self._is_tau, each.constants.values()))
            for each in mechanisms
            if each.current
        )
        usual = {
            "method": "exact" if exact else exponential_midpoint,
            "refractory": self.refractory or False,
        }
        own = Mechanism(equations, "v = v_reset", vars(self))
        group = assemble(size, "v > theta", [own, *mechanisms], **usual | options)
        group.v, group.theta = self.v_rest, self.v_threshold
        return group

    def _is_tau(self, value: Any) -> bool:
        is_time = isinstance(value, Quantity) and have_same_dimensions(value, self.tau)
        return bool(is_time and np.isclose(float(value), float(self.tau), rtol=1e-6, atol=0))
