"""Runs trained networks in PyTorch, over any number of series, a few at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cortex_sim.data.series_arrays import Series
from cortex_sim.mtsnn.architecture import Architecture
from cortex_sim.mtsnn.encoder import Encoder, flat_input
from cortex_sim.mtsnn.folded import GRID, Folded, output_scores
from cortex_sim.mtsnn.forward import propagate
from cortex_sim.mtsnn.inputs import Preparation
from cortex_sim.mtsnn.spiking import Layer, fire_frozen

_VALUES_AT_ONCE = {"cpu": 1 << 19, "cuda": 1 << 26}  # in a layer; the CPU's stay in its cache


class Predictor:
    """`observe` gets each layer's name and its spikes, ``(series, steps, positions, channels)``."""

    def __init__(
        self,
        networks: Sequence[Folded],
        device: torch.device,
        dtype: torch.dtype = torch.float32,
        observe: Callable[[str, Tensor], None] | None = None,
    ) -> None:
        self._architectures = [each.architecture for each in networks]
        self._device, self._dtype, self._observe = device, dtype, observe
        self._weights = [
            {name: self._tensor(name, array) for name, array in each.weights.items()}
            for each in networks
        ]
        self._encoders = [Encoder(each, device) for each in networks]
        self._grid = torch.full_like(self._weights[0]["encoder.bias"], GRID)

    def scores(self, preparation: Preparation, series: Series) -> NDArray[np.float64]:
        """``(series, classes)``: the networks' mean logits."""
        architecture, first = self._architectures[0], self._architectures[0].blocks[0]
        values = max(
            architecture.length * first.inputs, first.positions * first.channels * first.steps
        )
        size = 1 + _VALUES_AT_ONCE[self._device.type] // max(
            values, architecture.length * architecture.inputs
        )
        scores = np.empty((len(series), architecture.classes))
        for number, batch in enumerate(preparation.batches(series, size)):
            scores[number * size :][:size] = self.logits(torch.from_numpy(batch))
        return scores

    @torch.inference_mode()
    def logits(self, batch: Tensor) -> NDArray[np.float64]:
        """The same for one batch of prepared series."""
        encoded = self._encoded(batch.to(self._device, torch.float64))
        currents = (each.to(self._dtype) for each in encoded)
        return np.mean(list(map(self._logits, self._architectures, self._weights, currents)), 0)

    def _encoded(self, inputs: Tensor) -> Iterator[Tensor]:
        """Each network's currents. Those that see the same rows share their padded input."""
        if self._device.type != "cpu":
            return (each.by_tensors(inputs) for each in self._encoders)
        keys = [(each.first_row, each.inputs, each.banks) for each in self._architectures]
        distinct = dict(zip(keys, self._architectures, strict=True))
        flat = {key: flat_input(each, inputs) for key, each in distinct.items()}
        return map(Encoder.by_loop, self._encoders, [flat[key] for key in keys])

    def _logits(
        self, architecture: Architecture, weights: dict[str, Tensor], current: Tensor
    ) -> NDArray[np.float64]:
        fire = partial(self._fire, weights)
        counts = propagate(architecture, weights, current, fire).double()
        x, rates = (counts.flatten(2) @ weights["output"].mT.flatten(1).T)[:, :, None], None
        if architecture.spiking_output:
            spikes = fire("output", Layer(architecture.neuron, x.shape[1]), x, None)
            rates = spikes.mean((1, 2)).cpu().numpy()
        return output_scores((x + weights["output.bias"]).mean((1, 2)).cpu().numpy(), rates)

    def _fire(
        self,
        weights: dict[str, Tensor],
        name: str,
        layer: Layer,
        x: Tensor,
        shortcut: Tensor | None,
    ) -> Tensor:
        inputs = x, shortcut, self._grid if name == "encoder" else None, weights[f"{name}.bias"]
        if self._observe:
            self._observe(name, fire_frozen(layer._replace(pool=1), *inputs))
        return fire_frozen(layer, *inputs)

    def _tensor(self, name: str, array: NDArray[np.floating]) -> Tensor:
        dtype = torch.float64 if name.startswith("output") else self._dtype
        tensor = torch.tensor(array, dtype=dtype, device=self._device)
        return tensor.mT.contiguous().mT if tensor.ndim == 3 else tensor  # channels last
