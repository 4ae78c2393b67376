"""MT-SNN: a spiking residual network for time series, trained by surrogate gradients."""

from cortex_sim.extras import require

require("MT-SNN needs PyTorch", "mtsnn", "torch")
