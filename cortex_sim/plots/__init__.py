"""Figures. Each function returns a matplotlib ``Figure``, to show in a notebook or to save."""

from cortex_sim.plots.learning import learning_curve
from cortex_sim.plots.ranks import critical_difference
from cortex_sim.plots.raster import column_raster
from cortex_sim.plots.timesteps import mtsnn_raster

__all__ = ["column_raster", "critical_difference", "learning_curve", "mtsnn_raster"]
