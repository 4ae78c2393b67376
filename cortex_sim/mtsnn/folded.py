"""A trained network: filters and biases, with normalisation folded in.

Its weights are rounded to a grid on which every sum of spikes is exact in float32. The order of
additions then cannot move a spike, whatever the batch, the thread count or the simulator.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor

from cortex_sim.mtsnn.architecture import Architecture

GRID = 2.0**-16
"""Of the encoder's current and bias."""

_FLOAT32_BITS = 24
_OUTPUT_GRID = 2.0**-32  # that layer is in float64
_TIE_BREAK = 1e-3


@dataclass(frozen=True)
class Folded:
    """`weights` holds each of the architecture's filters, and each layer's ``.bias``."""

    architecture: Architecture
    weights: dict[str, NDArray[np.floating]]

    @classmethod
    def rounded(cls, architecture: Architecture, exact: Mapping[str, Tensor]) -> Self:
        """The network nearest to `exact` whose sums are exact."""
        weights = {name: each.numpy() for name, each in exact.items()}
        grids = {"encoder.bias": GRID, "output": _OUTPUT_GRID, "output.bias": _OUTPUT_GRID}
        for block in architecture.blocks:
            names = [name for name in weights if name.startswith(block.name)]
            largest = max(
                np.abs(weights[k]).reshape(block.channels, -1).sum(1).max() for k in names
            )
            bits = _FLOAT32_BITS - math.ceil(math.log2(largest + 1))
            pooled = (f"{block.name}.first", f"{block.name}.shortcut")
            grids |= {name: 2.0**-bits * (block.pool if name in pooled else 1) for name in names}
        for name, grid in grids.items():
            dtype = float if name.startswith("output") else np.float32
            weights[name] = (np.round(weights[name] / grid) * grid).astype(dtype)
        return cls(architecture, weights)

    def check(self) -> None:
        """Refuse weights that do not fit the architecture."""
        biases = {f"{name}.bias": (size,) for name, size in self.architecture.layers().items()}
        for name, shape in (self.architecture.filters() | biases).items():
            if self.weights[name].shape != shape or not np.isfinite(self.weights[name]).all():
                raise ValueError(f"'{name}' must hold finite numbers in the shape {shape}")


def output_scores(
    current: NDArray[np.float64], rates: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    """Logits, from the output neurons' mean currents and, if they fire, their spikes in a step.

    Spikes decide, and the currents only break their ties.
    """
    if rates is None:
        return current
    return np.log(rates + _TIE_BREAK * softmax(current, axis=1) + np.finfo(float).tiny)
