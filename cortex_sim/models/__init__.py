"""Neurons, synapses and plasticity rules. Everything here returns plain Brian2 objects."""

from cortex_sim.models.lif import LIF
from cortex_sim.models.mechanism import Mechanism
from cortex_sim.models.reward_stdp import RewardSTDP
from cortex_sim.models.stdp import STDP
from cortex_sim.models.synapses import excitatory, inhibitory
from cortex_sim.models.taif import TAIF

__all__ = ["LIF", "STDP", "TAIF", "Mechanism", "RewardSTDP", "excitatory", "inhibitory"]
