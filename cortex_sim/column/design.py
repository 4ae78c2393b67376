"""The sizes and constants of a column, and its weights before learning."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cortex_sim.encoders import Encoder

MAX_CLASSES = 200
MAX_SYNAPSES = 50_000_000

_SPARSE_SHARE = 0.05  # of active inputs, under which a sample is a few rare features
_DRIVE_PER_SPIKE = 70.0  # nA of input that give about one hidden spike


class _Regime(NamedTuple):
    fan_in: int
    reward_rate: float
    column_bias: float
    hidden_drive: float  # nA that a stimulated hidden neuron receives in a presentation
    column_drive: float  # nA that a column neuron receives in a presentation


# Rare features, such as words, must reach the columns almost unmixed, and are easy to overfit.
_SPARSE = _Regime(fan_in=2, reward_rate=0.05, column_bias=4.0, hidden_drive=130, column_drive=140)
_DENSE = _Regime(fan_in=6, reward_rate=0.1, column_bias=-4.0, hidden_drive=95, column_drive=280)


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
    reward_rate: float
    column_bias: float
    input_strength: float = 1.0
    readout_strength: float = 1.0
    tail: int = 4
    """Silent steps after the input, for its last spikes to take effect."""
    pool: int = 10
    """Hidden neurons inhibit the others in their pool of this size."""
    lateral_strength: float = 30.0
    mutual_strength: float = 0.1
    noise_rise: float = 0.3
    """Each presentation that no column wins raises the noise by this share of `noise`."""
    hidden_rate: float = 0.2
    """Spikes in a presentation, above which a hidden neuron's threshold rises."""
    adaptation: float = 0.3
    """The change of that threshold after a trial, in mV for each spike above or below."""
    stdp_rate: float = 1e-4
    w_max: float = 4.0

    @property
    def steps(self) -> int:
        """Steps in one presentation."""
        return self.window + self.tail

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
    input: NDArray[np.float64]
    """``(hidden, fan_in)``: the weights of those synapses."""
    thresholds: NDArray[np.float64]
    """``(hidden,)``: how far each threshold has risen, in mV."""
    readout: NDArray[np.float64]
    """``(column_neurons, hidden)``: the weights into each column neuron."""

    def check(self, design: Design) -> None:
        """Refuse arrays that do not fit `design`."""
        wiring = (design.hidden, design.fan_in)
        shapes = [wiring, wiring, (design.hidden,), (design.column_neurons, design.hidden)]
        for (name, array), shape in zip(vars(self).items(), shapes, strict=True):
            if array.shape != shape or not np.isfinite(array).all():
                raise ValueError(f"'{name}' must hold finite numbers in the shape {shape}")


def new_column(
    encoder: Encoder,
    intensities: csr_array,
    rng: np.random.Generator,
    hidden: int | None,
    **chosen: Any,
) -> tuple[Design, Weights]:
    """An untrained column whose sizes and gains suit the training inputs. No label is used.

    `chosen` gives the fields of `Design` that do not follow from the data.
    """
    samples, inputs = intensities.shape
    regime = _SPARSE if intensities.nnz < _SPARSE_SHARE * samples * inputs else _DENSE
    hidden = hidden or int(np.clip(inputs, 800, 10_000))
    design = Design(
        inputs=inputs,
        hidden=hidden,
        fan_in=max(min(regime.fan_in, inputs), -(-inputs // hidden)),
        window=encoder.window,
        reward_rate=regime.reward_rate,
        column_bias=regime.column_bias,
        **chosen,
    )
    design.check_size()
    sources = _wiring(design, rng)
    weights = Weights(
        sources, np.ones(sources.shape), np.zeros(hidden), np.ones((design.column_neurons, hidden))
    )

    # Input spikes that reach each hidden neuron, for a few hundred samples.
    rows = np.arange(0, sources.size + 1, design.fan_in)
    wiring = csr_array((weights.input.ravel(), sources.ravel(), rows), shape=(hidden, inputs))
    active = np.flatnonzero(np.diff(intensities.indptr))
    arriving = intensities[rng.permutation(active)[:500]] @ wiring.T * encoder.peak_spikes
    input_strength = regime.hidden_drive / float(arriving.data.mean())
    rates = arriving.mean(axis=0) * input_strength / _DRIVE_PER_SPIKE
    readout_strength = regime.column_drive / float(np.minimum(rates, design.hidden_rate).sum())
    return replace(
        design, input_strength=input_strength, readout_strength=readout_strength
    ), weights


def _wiring(design: Design, rng: np.random.Generator) -> NDArray[np.int32]:
    """Random sources, with every input reaching about as many hidden neurons as any other."""
    synapses = design.hidden * design.fan_in
    rounds = np.tile(np.arange(design.inputs, dtype=np.int32), (-(-synapses // design.inputs), 1))
    return rng.permuted(rounds, axis=1).ravel()[:synapses].reshape(design.hidden, -1)
