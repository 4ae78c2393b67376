"""Recordings, their statistics, and export to Neo, NWB, SciPy and networkx."""

from cortex_sim.analysis.connectivity import population_graph, to_graph, to_matrix
from cortex_sim.analysis.export import to_neo, to_nwb
from cortex_sim.analysis.recording import Recording
from cortex_sim.analysis.spikes import Spikes, Trace
from cortex_sim.analysis.statistics import (
    correlations,
    cv,
    intervals,
    population_activity,
    psth,
    rates,
    spectrum,
    synchrony,
)

__all__ = [
    "Recording",
    "Spikes",
    "Trace",
    "correlations",
    "cv",
    "intervals",
    "population_activity",
    "population_graph",
    "psth",
    "rates",
    "spectrum",
    "synchrony",
    "to_graph",
    "to_matrix",
    "to_neo",
    "to_nwb",
]
