"""Short-term depression and facilitation."""

from dataclasses import dataclass
from typing import ClassVar

from brian2 import Quantity, ms

from cortex_sim.models.parameters import Parameters, default

_SPENT = "dspent/dt = -spent / tau_recovery : 1 (event-driven)"
_PRIMED = "dprimed/dt = -primed / tau_facilitation : 1 (event-driven)"


@dataclass(frozen=True)
class ShortTerm(Parameters):
    """The model of Tsodyks and Markram, for the ``short_term`` argument of any synapse.

    A spike first raises ``primed`` by ``use * (1 - primed)``. It then releases the share
    ``primed`` of what is not ``spent``. ``spent`` decays with `tau_recovery`, and ``primed``
    with `tau_facilitation`. A rested synapse delivers ``w * strength``, and later spikes in
    proportion to what they release.
    """

    use: float = 0.5
    tau_recovery: Quantity = default(800 * ms)
    tau_facilitation: Quantity = default(0 * ms)

    _POSITIVE = ("use", "tau_recovery")
    _NOT_NEGATIVE = ("tau_facilitation",)
    TYPES: ClassVar = {
        "depressing": {},
        "facilitating": {"use": 0.03, "tau_recovery": 130 * ms, "tau_facilitation": 530 * ms},
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.use > 1:
            raise ValueError(f"use is a share, so at most 1, but is {self.use}")

    @property
    def equations(self) -> str:
        return f"{_SPENT}\n{_PRIMED}" if self.tau_facilitation else _SPENT

    @property
    def on_spike(self) -> str:
        """Statements that leave ``efficacy``, the factor of this spike's effect."""
        prime = "primed += use * (1 - primed)" if self.tau_facilitation else "primed = use"
        return f"{prime}\nefficacy = primed * (1 - spent) / use\nspent += efficacy * use"
