"""A frozen pretrained transformer beside the column."""

from cortex_sim.extras import require

require(
    "the hybrid needs transformers and PyTorch", "hybrid", "cachetools", "torch", "transformers"
)
