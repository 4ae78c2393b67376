"""Dale's law: a neuron that excites does not also inhibit, so it inhibits through a partner."""

from typing import Any

import numpy as np
from brian2 import NeuronGroup, Synapses

from cortex_sim.models import TAIF, excitatory

INTERNEURON = TAIF(fatigue_gain=0, recovery=0)
"""Without fatigue it integrates and fires, so it follows each spike in the next step."""


def partners(principal: Any) -> tuple[NeuronGroup, Synapses]:
    """An interneuron for each of the `principal` neurons, and the synapses that drive them."""
    name = f"{principal.name}_interneurons"
    interneurons = INTERNEURON.group(len(principal), clock=principal.clock, name=name)
    drive = excitatory(principal, interneurons, INTERNEURON.v_threshold, name=f"drive_{name}")
    drive.connect(i=np.arange(len(principal)), j=np.arange(len(principal)))
    drive.w = 1
    return interneurons, drive
