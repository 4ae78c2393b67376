"""One trained network as ordinary Brian2 objects, in stages: encoder, blocks and output.

Masking needs all of a block's spikes before the next block can start, so the stages run in turn.
Within one, series follow each other without a gap, and each layer lags its source by a step.
Neuron ``position * channels + channel`` of a group is that element of the layer.
"""

from typing import Any

import numpy as np
import torch
from brian2 import (
    Clock,
    Network,
    NeuronGroup,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    TimedArray,
    ms,
)
from numpy.typing import NDArray

from cortex_sim.models import TAIF, Mechanism, excitatory
from cortex_sim.models.mechanism import EVENT_SLOT
from cortex_sim.mtsnn.architecture import Block
from cortex_sim.mtsnn.encoder import flat_input, taps
from cortex_sim.mtsnn.folded import GRID, Folded

DT = 1 * ms
MAX_SYNAPSES = 100_000_000
"""In one set of synapses."""

Spikes = NDArray[np.bool_]
"""``(series, steps, positions, channels)``."""
Wiring = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.floating]]

_AFTER_RESTART = 200  # order in the event slot


class Stage:
    """Built on Brian2's active device.

    Attributes
    ----------
    network
        The ``brian2.Network``.
    source, layers, synapses
        Its input group, and by name its groups of neurons and their incoming synapses.
    """

    source: Any

    def __init__(self, folded: Folded, steps: int) -> None:
        self._folded, self._steps, self._clock = folded, steps, Clock(DT)
        self.network = Network()
        self.layers: dict[str, NeuronGroup] = {}
        self.synapses: dict[str, Synapses] = {}
        self._lags: dict[str, int] = {}

    def run(self, inputs: NDArray[Any]) -> dict[str, Spikes]:
        """Each layer's spikes for `inputs`: prepared series, or the last stage's kept spikes."""
        monitors = {name: SpikeMonitor(self.layers[name]) for name in self._lags}
        for name, lag in self._lags.items():
            self.layers[name].step = -lag  # it restarts on reaching 0
        first = round(float(self.network.t / DT))
        self.network.add(monitors.values())
        try:
            self._present(inputs)
        finally:
            self.network.remove(monitors.values())
        spikes = {}
        for name, monitor in monitors.items():
            steps = np.round(monitor.t_[:] / float(DT)).astype(int) - first - self._lags[name]
            fired = np.zeros((len(inputs) * self._steps, len(monitor.source)), bool)
            within = (steps >= 0) & (steps < len(fired))
            fired[steps[within], monitor.i[:][within]] = True
            channels = self._folded.architecture.layers()[name]
            spikes[name] = fired.reshape(len(inputs), self._steps, -1, channels)
        return spikes

    def _present(self, inputs: NDArray[Any]) -> None:
        steps, neurons = np.nonzero(inputs.reshape(len(inputs) * self._steps, -1))
        self.source.set_spikes(neurons, self.network.t + steps * DT, sorted=True)
        lag = max(self._lags.values(), default=1)
        self.network.run((len(inputs) * self._steps + lag) * DT, namespace={})

    def _replay(self, size: int) -> None:
        self.source = SpikeGeneratorGroup(size, [], [] * ms, clock=self._clock)
        self.network.add(self.source)

    def _layer(
        self, name: str, positions: int, lag: int, *extra: Mechanism, term: str = "0"
    ) -> Any:
        neuron, bias = self._folded.architecture.neuron, self._folded.weights[f"{name}.bias"]
        own = Mechanism(
            "offset : 1 (constant)",
            constants={"steps": self._steps, "drive": neuron.drive, "leak": neuron.leak},
            events={"restart": ("step == 0 or step == steps", TAIF.restart)},
        )
        model = TAIF(fatigue_gain=neuron.fatigue_gain, recovery=neuron.recovery)
        group = model.group(positions * len(bias), own, *extra, clock=self._clock)
        group.offset = np.tile(bias, positions)
        gather = f"I_syn = drive * (I_syn + {term} + offset)\nv *= 1 - leak"
        group.run_regularly(gather, when="before_groups")
        self.layers[name], self._lags[name] = group, lag
        self.network.add(group)
        return group

    def _connect(self, name: str, source: Any, target: Any, wiring: Wiring, **options: Any) -> None:
        synapses = excitatory(source, target, 1.0, **options)  # the weights carry the sign
        synapses.pre.when, synapses.pre.order = EVENT_SLOT, _AFTER_RESTART
        self._wire(name, synapses, wiring)

    def _wire(self, name: str, synapses: Synapses, wiring: Wiring) -> None:
        sources, targets, weights = wiring
        synapses.connect(i=sources, j=targets)
        synapses.w = weights
        self.synapses[name] = synapses
        self.network.add(synapses)


class EncoderStage(Stage):
    """Its source holds the series' values, which reach the neurons through summed synapses."""

    def __init__(self, folded: Folded) -> None:
        architecture = folded.architecture
        super().__init__(folded, architecture.blocks[0].steps)
        filters = taps(folded).tocoo()
        positions = np.arange(architecture.length, dtype=np.int32)[:, None]
        _check_size(len(positions) * filters.nnz)
        self.source = NeuronGroup(filters.shape[1], "x : 1", clock=self._clock, namespace={})
        show = "x = series((t_in_timesteps - first) // steps * dt, i)"
        self._show = self.source.run_regularly(show, when="before_start")
        self._show.active = False  # but for a batch, `x` is the caller's to set
        self.network.add(self.source)
        summed = Mechanism("filtered : 1", constants={"grid": GRID})
        rounded = "floor(filtered / grid + 0.5) * grid"
        neurons = self._layer("encoder", len(positions), 0, summed, term=rounded)
        model = "w : 1\nfiltered_post = w * x_pre : 1 (summed)"
        synapses = Synapses(self.source, neurons, model, clock=self._clock)
        synapses.summed_updaters["filtered_post"].when = "start"
        sources, targets = positions + filters.col, positions * filters.shape[0] + filters.row
        weights = np.tile(filters.data, len(positions))
        self._wire("encoder", synapses, (sources.ravel(), targets.ravel(), weights))

    def _present(self, inputs: NDArray[Any]) -> None:
        values = flat_input(self._folded.architecture, torch.from_numpy(inputs)).numpy()
        first = round(float(self.network.t / DT))
        self.source.namespace.update(series=TimedArray(values, DT), first=first, steps=self._steps)
        self._show.active = True
        try:
            self.network.run(len(values) * self._steps * DT, namespace={})
        finally:
            self._show.active = False


class BlockStage(Stage):
    """Its source replays `positions` of the stage before. Pooling is folded into the weights."""

    def __init__(self, folded: Folded, block: Block, positions: int) -> None:
        super().__init__(folded, block.steps)
        self._replay(positions * block.inputs)
        first, second, shortcut = (f"{block.name}.{k}" for k in ("first", "second", "shortcut"))
        inner, outer = (
            self._layer(first, block.positions, 1),
            self._layer(second, block.positions, 2),
        )
        weights = {shortcut: np.eye(block.inputs)[..., None], **folded.weights}
        self._connect(first, self.source, inner, _wiring(weights[first], positions, block.pool))
        self._connect(second, inner, outer, _wiring(weights[second], block.positions, 1))
        wiring = _wiring(weights[shortcut], positions, block.pool)
        self._connect(shortcut, self.source, outer, wiring, delay=DT)


class OutputStage(Stage):
    """One neuron for each class. After `run`, `currents` is its mean input for each series."""

    def __init__(self, folded: Folded) -> None:
        architecture, last = folded.architecture, folded.architecture.blocks[-1]
        super().__init__(folded, last.steps)
        self._replay(last.positions * last.channels)
        if architecture.spiking_output:
            neurons = self._layer("output", 1, 1)
        else:
            neurons = NeuronGroup(architecture.classes, "I_syn : 1", clock=self._clock)
            neurons.run_regularly("I_syn = 0", when="groups")
            self.layers["output"] = neurons
            self.network.add(neurons)
        weights = np.tile(np.vstack(list(folded.weights["output"].T)), (architecture.last_pool, 1))
        sources, targets = np.indices(weights.shape, np.int32).reshape(2, -1)
        self._connect("output", self.source, neurons, (sources, targets, weights.ravel()))
        self.currents = np.empty((0, architecture.classes))

    def _present(self, inputs: NDArray[Any]) -> None:
        monitor = StateMonitor(self.layers["output"], "I_syn", record=True, clock=self._clock)
        self.network.add(monitor)
        try:
            super()._present(inputs)
        finally:
            self.network.remove(monitor)
        arrived = monitor.I_syn.T[1:].reshape(len(inputs), self._steps, -1)
        self.currents = (arrived + self._folded.weights["output.bias"]).mean(axis=1)


def build_stages(folded: Folded) -> tuple[EncoderStage, list[BlockStage], OutputStage]:
    """All the stages of one network."""
    blocks = folded.architecture.blocks
    positions = [folded.architecture.length, *(block.positions for block in blocks)]
    for block, count in zip(blocks, positions, strict=False):
        _check_size(count * folded.weights[f"{block.name}.first"].size)
    inner = [BlockStage(folded, *pair) for pair in zip(blocks, positions, strict=False)]
    return EncoderStage(folded), inner, OutputStage(folded)


def _wiring(filters: NDArray[np.floating], positions: int, pool: int) -> Wiring:
    """Average pooling and then a convolution, as synapses in order of their source."""
    channels, inputs, width = filters.shape
    flipped = filters[..., ::-1].transpose(1, 2, 0)
    row, tap, channel = (each.astype(np.int32) for each in np.nonzero(flipped))
    position = np.arange(positions, dtype=np.int32)[:, None]
    target = position // pool + tap - width // 2
    within = (target >= 0) & (target < -(-positions // pool))
    weights = np.broadcast_to(flipped[row, tap, channel] / pool, within.shape)
    return (position * inputs + row)[within], (target * channels + channel)[within], weights[within]


def _check_size(synapses: int) -> None:
    if synapses > MAX_SYNAPSES:
        raise ValueError(
            f"a layer would have {synapses:,} synapses; the simulator's limit is {MAX_SYNAPSES:,}"
        )
