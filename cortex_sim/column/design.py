"""The sizes and constants of a column, and what it learns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_CLASSES = 200
MAX_SYNAPSES = 50_000_000
DRIVE_PER_SPIKE = 70.0
"""The nA of input that give about one spike."""


@dataclass(frozen=True)
class Design:
    """Everything about a column that learning does not change. Currents are in nA."""

    inputs: int
    classes: int
    hidden: int
    fan_in: int
    """Input synapses of each hidden neuron."""
    window: int
    """Steps of input in each presentation."""
    column_size: int
    presentations: int
    margin: float
    """The lead in population activity, in Hz, that wins a presentation."""
    noise: float
    """The standard deviation of the current added to each column neuron on each step."""
    column_bias: float
    neuron: str = "lif"
    input_strength: float = 1.0
    readout_strength: float = 1.0
    tail: int = 4
    """Silent steps after the input, for its last spikes to take effect."""
    longest_delay: int = 0
    """Of an input synapse, in steps. A presentation lasts that much longer."""
    pool: int = 10
    """Hidden neurons inhibit the others in their pool of this size."""
    lateral_strength: float = 30.0
    mutual_strength: float = 0.1
    balance: float = 0.0
    """Feed-forward inhibition of the columns, as a share of the mean excitation."""
    noise_rise: float = 0.3
    """Each presentation that no column wins raises the noise by this share of `noise`."""
    hidden_rate: float = 0.2
    """Spikes in a presentation, above which a hidden neuron's threshold rises."""
    adaptation: float = 0.3
    """The change of that threshold after a trial, in mV for each spike above or below."""
    reward_step: float = 0.5
    """The spikes that a reward of 1 adds to each neuron of a column, for the same sample."""
    stdp_rate: float = 1e-4
    critical_period: int = 600
    """The trials over which `stdp_rate` falls by a factor of e."""
    w_max: float = 4.0
    interneurons: bool = False
    """Whether all inhibition goes through interneurons, which takes a step longer."""

    @property
    def steps(self) -> int:
        """Steps in one presentation."""
        return self.window + self.longest_delay + self.tail

    @property
    def column_neurons(self) -> int:
        """Neurons in all columns together."""
        return self.classes * self.column_size

    def check_size(self) -> None:
        """Refuse a network that is past the limits."""
        synapses = self.hidden * (self.fan_in + self.pool + self.column_neurons)
        synapses += self.column_neurons**2
        if self.classes > MAX_CLASSES:
            raise ValueError(f"there are {self.classes:,} classes; the limit is {MAX_CLASSES}")
        if synapses > MAX_SYNAPSES:
            raise ValueError(
                f"the network would have {synapses:,} synapses; the limit is {MAX_SYNAPSES:,}. "
                "Use fewer hidden neurons or smaller columns"
            )


@dataclass(frozen=True)
class Weights:
    """What a column learns, with the wiring that it belongs to."""

    sources: NDArray[np.int32]
    """``(hidden, fan_in)``: the input neurons that each hidden neuron listens to."""
    delays: NDArray[np.int32]
    """``(hidden, fan_in)``: the steps that their spikes take to arrive."""
    input: NDArray[np.float64]
    """``(hidden, fan_in)``: the weights of those synapses."""
    thresholds: NDArray[np.float64]
    """``(hidden,)``: how far each threshold has risen, in mV."""
    readout: NDArray[np.float64]
    """``(column_neurons, hidden)``: the weights into each column neuron."""

    def check(self, design: Design) -> None:
        """Refuse arrays that do not fit `design`."""
        wiring = (design.hidden, design.fan_in)
        shapes = [wiring, wiring, wiring, (design.hidden,), (design.column_neurons, design.hidden)]
        for (name, array), shape in zip(vars(self).items(), shapes, strict=True):
            if array.shape != shape or not np.isfinite(array).all():
                raise ValueError(f"'{name}' must hold finite numbers in the shape {shape}")
        if not 0 <= self.delays.min() <= self.delays.max() <= design.longest_delay:
            raise ValueError(f"'delays' must be from 0 to {design.longest_delay}")
