"""The trained encoder's filters. They see real numbers, so their sums cannot be exact.

Instead they are worked out in float64 and rounded to `GRID`, which leaves no trace of the order
of additions. PyTorch convolves float64 slowly on a CPU, so a small loop does that.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from cortex_sim.compiler import load_library
from cortex_sim.mtsnn.architecture import Architecture
from cortex_sim.mtsnn.folded import GRID, Folded
from cortex_sim.mtsnn.forward import bank_input, encoder_current
from cortex_sim.mtsnn.hardware import in_parallel

_TILE = 32  # as in filters.cpp


def flat_input(architecture: Architecture, series: Tensor) -> Tensor:
    """``(series, values)``: what every bank sees, row after row."""
    parts = [
        bank_input(series[:, architecture.rows], bank).flatten(1) for bank in architecture.banks
    ]
    return torch.cat([*parts, series.new_zeros(len(series), _TILE)], 1)


def taps(network: Folded) -> csr_array:
    """``(channels, values)``: the weights of position 0. Position p reads p values further on."""
    architecture, parts, channels, values = network.architecture, [], 0, 0
    for bank in architecture.banks:
        filters = network.weights[f"encoder.{bank.name}"]
        channel, row, tap = np.nonzero(filters)
        width = architecture.length + (filters.shape[2] - 1) * bank.dilation
        sources = values + row * width + tap * bank.dilation
        parts.append((filters[channel, row, tap], channels + channel, sources))
        channels, values = channels + bank.filters, values + architecture.inputs * width
    weights, *places = map(np.concatenate, zip(*parts, strict=True))
    return csr_array((weights, tuple(places)), (channels, values + _TILE))


class Encoder:
    """Gives a network's encoder currents in units of `GRID`."""

    def __init__(self, network: Folded, device: torch.device) -> None:
        self._architecture, matrix = network.architecture, taps(network)
        self._arrays = [
            matrix.data / GRID,
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int64),
        ]
        self._filters = {
            name: torch.tensor(network.weights[name] / GRID, device=device)
            for name in (f"encoder.{bank.name}" for bank in network.architecture.banks)
        }

    def by_loop(self, values: Tensor) -> Tensor:
        """From the `flat_input` of prepared series in float64, on the CPU."""
        sizes = self._architecture.length, self._architecture.blocks[0].inputs
        current = torch.empty((len(values), 1, *sizes), dtype=torch.float32)
        addresses = (
            values.data_ptr(),
            *(each.ctypes.data for each in self._arrays),
            current.data_ptr(),
        )
        in_parallel(
            _loop(), [*sizes, values.shape[1], *addresses], len(values), sizes[0] * sizes[1]
        )
        return current

    def by_tensors(self, series: Tensor) -> Tensor:
        """For prepared series in float64, on any device."""
        return encoder_current(self._architecture, self._filters, series).round_().float()


@cache
def _loop() -> Any:
    source = files(__package__).joinpath("filters.cpp").read_text(encoding="utf-8")
    return load_library("layers", source).rows
