"""Facts about Brian2's objects that the rest of the package needs, and Brian2 keeps private."""

import numpy as np
from brian2 import Synapses
from brian2.units.fundamentalunits import Dimension
from numpy.typing import NDArray

from cortex_sim.engine.adapter.arrays import SOURCES, TARGETS
from cortex_sim.engine.adapter.monitors import watched
from cortex_sim.engine.adapter.run import last_run_time
from cortex_sim.engine.adapter.synapses import whole_group

__all__ = ["last_run_time", "powers_of", "synapse_ends", "watched", "whole_group"]


def powers_of(dimensions: Dimension) -> tuple[float, ...]:
    """Return the power of each of the seven SI base units, in Brian2's order."""
    return tuple(dimensions._dims)


def synapse_ends(synapses: Synapses) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return each synapse's source and target, numbered within their whole groups."""
    return synapses.variables[SOURCES].get_value(), synapses.variables[TARGETS].get_value()
