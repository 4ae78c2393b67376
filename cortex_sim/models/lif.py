"""The leaky integrate-and-fire neuron."""

from dataclasses import dataclass, field
from typing import Any

from brian2 import Mohm, NeuronGroup, Quantity, ms, mV, nA

from cortex_sim.models.mechanism import Mechanism, assemble

_EQUATIONS = """
dv/dt = (v_rest - v + resistance * (bias + I_syn)) / tau : volt
dI_syn/dt = -I_syn / tau_syn : amp
theta : volt
"""


@dataclass(frozen=True)
class LIF:
    """The neuron of the cortical-column paper (its Eq. 2), with that paper's parameters.

    ::

        tau dv/dt = v_rest - v + resistance (bias + I_syn)
        tau_syn dI_syn/dt = -I_syn

    A neuron fires when ``v`` exceeds its own ``theta``, which starts at `v_threshold`, and ``v``
    then goes to `v_reset`. The equations are integrated exactly.

    Examples
    --------
    >>> from brian2 import ms, nA
    >>> neurons = LIF(bias=7 * nA).group(100, dt=1 * ms)
    """

    tau: Quantity = field(default_factory=lambda: 10 * ms)
    resistance: Quantity = field(default_factory=lambda: 5 * Mohm)
    v_rest: Quantity = field(default_factory=lambda: -67 * mV)
    v_reset: Quantity = field(default_factory=lambda: -75 * mV)
    v_threshold: Quantity = field(default_factory=lambda: -37 * mV)
    bias: Quantity = field(default_factory=lambda: 0.7 * nA)
    tau_syn: Quantity = field(default_factory=lambda: 2 * ms)

    restart = "v = v_rest\nI_syn = 0 * amp"
    """Statements that return a neuron to rest, as between two inputs."""

    def __post_init__(self) -> None:
        if self.tau == self.tau_syn:
            raise ValueError(
                "tau and tau_syn must differ: the solution divides by their difference"
            )

    def group(self, size: int, *mechanisms: Mechanism, **options: Any) -> NeuronGroup:
        """`size` neurons at rest. `options`, such as ``dt`` or ``name``, go to ``NeuronGroup``."""
        own = Mechanism(_EQUATIONS, "v = v_reset", vars(self))
        group = assemble(size, "v > theta", [own, *mechanisms], **{"method": "exact", **options})
        group.v, group.theta = self.v_rest, self.v_threshold
        return group
