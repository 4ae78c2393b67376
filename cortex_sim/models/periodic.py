"""Changes to a neuron's synapses that happen once a period, such as once a trial.

A custom event of the neuron drives ordered pathways. So the cost is per period, not per step;
neurons that have not fired cost nothing; and there is no race on a GPU.
"""

from typing import Any

from brian2 import Quantity

from cortex_sim.models.mechanism import Mechanism, require
from cortex_sim.models.synapses import Pathway


def event(side: str) -> str:
    """The name of the event, for neurons on the ``"pre"`` or ``"post"`` side of the synapses."""
    return f"update_as_{side}"


def trigger(side: str, period: Quantity, afterwards: str = "") -> Mechanism:
    """Raises the event at each multiple of `period` in the neurons that fired since the last."""
    total, fired, every = f"{side}_total", f"{side}_fired", f"{side}_period"
    due = f"t_in_timesteps % timestep({every}, dt) == 0 and {fired} > 0"
    return Mechanism(
        equations=f"{total} : 1\n{fired} : 1",
        on_spike=f"{fired} = 1",
        constants={every: period},
        events={event(side): (due, f"{total} = 0\n{fired} = 0\n{afterwards}")},
    )


def normalise(neurons: Any, side: str) -> list[Pathway]:
    """Pathways that rescale each neuron's weights to add up to ``w_total``, within ``w_max``."""
    require(neurons, f"{side}_total", "build the group with this rule's mechanism")
    total = f"{side}_total_{side}"
    rescale = f"w = clip(w * w_total / clip({total}, 1e-300, inf), 0, w_max)"
    return [
        Pathway("add_up", side, f"{total} += w", event(side)),
        Pathway("rescale", side, rescale, event(side)),
    ]
