"""Runs a trained MT-SNN on the simulator, stage by stage, and counts its work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax

from cortex_sim.backends import check_backend, use_backend
from cortex_sim.data.series_arrays import Series, check_series
from cortex_sim.mtsnn.encoder import taps
from cortex_sim.mtsnn.folded import Folded, output_scores
from cortex_sim.mtsnn.forward import busiest_steps
from cortex_sim.mtsnn.inputs import Preparation
from cortex_sim.mtsnn.stages import Spikes, Stage, build_stages

_POSITIONS_AT_ONCE = 1 << 15


@dataclass(frozen=True)
class Simulation:
    """Each array has a row for each series. The counts are summed over the model's networks."""

    predictions: NDArray[Any]
    probabilities: NDArray[np.float64]
    spikes: NDArray[np.int64]
    synaptic_operations: NDArray[np.int64]
    """Spikes that arrive at a synapse, each one addition. Masked spikes arrive nowhere."""
    encoder_multiplications: int
    """For one series: the encoder's filters take real numbers, once for all timesteps."""


class Recording(NamedTuple):
    """The spikes of one network."""

    spikes: dict[str, Spikes]
    """By layer, as ``(series, steps, positions, channels)``."""
    kept: dict[str, NDArray[np.int64]]
    """For each layer that is masked, ``(series, kept steps)``, counted from 0."""


class _Pass(NamedTuple):
    recording: Recording
    scores: NDArray[np.float64]
    operations: NDArray[np.int64]


class SpikingNetwork:
    """A trained model on the simulator. It gives the same spikes as the model does in PyTorch."""

    def __init__(
        self,
        networks: Sequence[Folded],
        preparation: Preparation,
        classes: NDArray[Any],
        backend: str,
    ) -> None:
        check_backend(backend)
        self._networks, self._preparation = networks, preparation
        self._classes, self._backend = classes, backend

    def stages(self, network: int = 0) -> list[Stage]:
        """New Brian2 objects for one of the model's networks, on Brian2's active device."""
        encoder, blocks, output = build_stages(self._networks[network])
        return [encoder, *blocks, output]

    def run(self, X: Any) -> Simulation:
        """Predict `X`, and count spikes and synaptic operations."""
        series = self._checked(X)
        scores = np.zeros((len(series), len(self._classes)))
        spikes, operations = np.zeros((2, len(series)), np.int64)
        for folded in self._networks:
            done = 0
            for each in self._passes(folded, series):
                rows = slice(done, done := done + len(each.scores))
                scores[rows] += each.scores
                operations[rows] += each.operations
                spikes[rows] += sum(
                    fired.sum((1, 2, 3)) for fired in each.recording.spikes.values()
                )
        probabilities = softmax(scores / len(self._networks), axis=1)
        products = sum(taps(each).nnz for each in self._networks) * self._preparation.length
        predictions = self._classes[probabilities.argmax(axis=1)]
        return Simulation(predictions, probabilities, spikes, operations, products)

    def record(self, X: Any, network: int = 0) -> Recording:
        """Every spike of one of the model's networks, for `plots.mtsnn_raster`."""
        parts = [each.recording for each in self._passes(self._networks[network], self._checked(X))]
        return Recording(
            *(
                {name: np.concatenate([each[name] for each in field]) for name in field[0]}
                for field in zip(*parts, strict=True)
            )
        )

    def _checked(self, X: Any) -> Series:
        self._preparation.check(series := check_series(X))
        return series

    def _passes(self, folded: Folded, series: Series) -> Iterator[_Pass]:
        architecture = folded.architecture
        with use_backend(self._backend):
            encoder, blocks, output = build_stages(folded)
            steps = [*(block.steps for block in architecture.blocks), architecture.blocks[-1].steps]
            size = 1 + _POSITIONS_AT_ONCE // architecture.length
            for batch in self._preparation.batches(series, size):
                spikes, kept = encoder.run(batch), {}
                operations = np.zeros(len(batch), np.int64)
                for stage, count in zip([*blocks, output], steps, strict=True):
                    name, inputs = next(reversed(spikes.items()))
                    if count < inputs.shape[1]:
                        kept[name] = busiest_steps(torch.from_numpy(inputs), count).numpy()
                        inputs = inputs[np.arange(len(inputs))[:, None], kept[name]]
                    spikes |= (fired := stage.run(inputs))
                    operations += _operations(stage, inputs, fired)
                rates = spikes["output"].mean((1, 2)) if architecture.spiking_output else None
                yield _Pass(
                    Recording(spikes, kept), output_scores(output.currents, rates), operations
                )


def _operations(stage: Stage, inputs: Spikes, fired: dict[str, Spikes]) -> NDArray[np.int64]:
    sent = {stage.source.name: inputs} | {stage.layers[k].name: each for k, each in fired.items()}
    return np.sum(
        [
            sent[each.source.name].sum(1).reshape(len(inputs), -1) @ each.N_outgoing_pre[:]
            for each in stage.synapses.values()
        ],
        axis=0,
    )
