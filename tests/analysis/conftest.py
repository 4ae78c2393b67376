from types import SimpleNamespace

import pytest
from brian2 import Network, SpikeMonitor, StateMonitor, ms, nS, pA

from cortex_sim import models as m
from cortex_sim.backends import use_backend


@pytest.fixture(scope="session")
def run():
    """A second of a small network, on a time grid, so that many spikes lie on bins' edges."""
    with use_backend("cpu", seed=0):
        cells = m.AdEx().group(40, m.ampa(), m.ornstein_uhlenbeck(800 * pA, 300 * pA), name="cells")
        synapses = m.excitatory(cells, cells, 3 * nS, receptor="ampa", name="recurrent")
        synapses.connect(p=0.3)
        synapses.w = "rand()"
        spikes, states = SpikeMonitor(cells), StateMonitor(cells, ["v", "g_ampa"], [3, 7])
        (network := Network(cells, synapses, spikes, states)).run(1000 * ms, namespace={})
    return SimpleNamespace(**locals())
