"""The spikes of every layer while a column answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from brian2 import SpikeMonitor, ms
from numpy.typing import NDArray

from cortex_sim.column.network import DT, ColumnNetwork


class Layer(NamedTuple):
    """The spikes of one population, sorted by time (in ms), then neuron."""

    size: int
    times: NDArray[np.float64]
    neurons: NDArray[np.int32]


@dataclass(frozen=True)
class Recording:
    """Spikes from consecutive trials. Times are in ms from the start of the first."""

    layers: dict[str, Layer]
    """The input and hidden layers."""
    columns: dict[Any, Layer]
    """The column of each class label."""
    presentation: float
    trial: float
    answers: Sequence[Any]
    """The label that each trial gave."""


class Recorder:
    """Adds a spike monitor to each layer of a network."""

    def __init__(self, network: ColumnNetwork) -> None:
        self._network = network
        groups = (network.input, network.hidden, network.columns)
        self._monitors = [SpikeMonitor(each, name=f"{each.name}_spikes") for each in groups]
        network.network.add(self._monitors)

    def result(self, classes: NDArray[Any]) -> Recording:
        """What the monitors hold."""
        design, step = self._network.design, float(DT / ms)
        sizes = design.inputs, design.hidden, design.column_neurons
        source, hidden, output = (
            Layer(size, np.round(each.t / DT - 1) * step, np.array(each.i))
            for size, each in zip(sizes, self._monitors, strict=True)
        )
        column, neuron = np.divmod(output.neurons, design.column_size)
        columns = {
            label: Layer(design.column_size, output.times[column == k], neuron[column == k])
            for k, label in enumerate(classes.tolist())
        }
        answers = classes[self._network.shares().argmax(axis=1)].tolist()
        layers = {"input": source, "hidden": hidden}
        return Recording(
            layers, columns, design.steps * step, self._network.trial_steps * step, answers
        )
