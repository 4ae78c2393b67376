"""Lays out an untrained column: its sizes, wiring and gains, to suit the training inputs."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cortex_sim.column import regimes
from cortex_sim.column.design import DRIVE_PER_SPIKE, Design, Weights
from cortex_sim.column.wiring import local_sources, random_sources
from cortex_sim.encoders import Encoder

_SPARSE_SHARE = 0.05  # of active inputs, under which a sample is a few rare features

_SPAN = 16  # steps, over which a hidden neuron adds up its input
_SURVEYED, _SURVEYED_SPIKES = 300, 1_000_000


def new_column(
    encoder: Encoder,
    intensities: csr_array,
    rng: np.random.Generator,
    hidden: int | None,
    **chosen: Any,
) -> tuple[Design, Weights]:
    """No label is used. `chosen` gives the fields of `Design` that do not follow from the data."""
    inputs, counts = encoder.n_inputs_, _survey(encoder, intensities, rng)
    if encoder.ordered:
        regime = regimes.for_sequences(inputs, hidden, encoder.steps)
    elif encoder.has_word_neurons or np.mean(counts.any(axis=1)) < _SPARSE_SHARE:
        regime = regimes.for_rare_features(inputs, hidden)
    else:
        regime = regimes.for_dense_features(inputs, hidden)
    hidden = regime.hidden
    fan_in = max(min(regime.fan_in, inputs), -(-inputs // hidden))
    design = Design(
        inputs, hidden=hidden, fan_in=fan_in, window=encoder.steps, **regime.constants, **chosen
    )
    design.check_size()
    if (fields := encoder.receptive_fields()) is None:
        sources = random_sources(inputs, (hidden, fan_in), rng)
    else:
        sources = local_sources(*fields, (hidden, fan_in), rng)

    # The spikes that reach some of the hidden neurons set the gains.
    arriving = counts[..., sources[rng.permutation(hidden)[: 1 + 8000 // fan_in]]].sum(axis=3)
    busiest = arriving.max(axis=1)
    input_strength = regime.hidden_drive / float(
        busiest.sum() / max(np.count_nonzero(busiest), 1) or 1
    )
    rates = arriving.sum(axis=1).mean(axis=0) * input_strength / DRIVE_PER_SPIKE
    spikes = hidden * float(np.minimum(rates, design.hidden_rate).mean()) or 1
    readout_strength = regime.column_drive * (design.steps - design.tail) / _SPAN / spikes
    gains = replace(design, input_strength=input_strength, readout_strength=readout_strength)
    return gains, _untrained(design, sources, rng)


def with_inputs(design: Design, weights: Weights, inputs: int, seed: int) -> tuple[Design, Weights]:
    """The column with more input neurons, and untrained hidden ones for them in proportion."""
    if not (new := inputs - design.inputs):
        return design, weights
    hidden = int(np.ceil(new * min(design.hidden / design.inputs, 2)))
    grown = replace(design, inputs=inputs, hidden=design.hidden + hidden)
    grown.check_size()
    rng = np.random.default_rng([seed, 5, inputs])
    # Old inputs fill the other places, or two words that arrive together could never be told apart.
    sources, own = random_sources(inputs, (hidden, design.fan_in), rng), -(-new // hidden)
    sources[:, :own] = design.inputs + random_sources(new, (hidden, own), rng)
    added = vars(_untrained(design, sources, rng))
    joined = {
        name: np.concatenate([old, added[name]], axis=int(name == "readout"))
        for name, old in vars(weights).items()
    }
    return grown, Weights(**joined)


def _untrained(design: Design, sources: NDArray[np.int32], rng: np.random.Generator) -> Weights:
    # Each neuron has a longest delay of its own, so that some see quick changes and some slow.
    reach = design.longest_delay * rng.uniform(0.1, 1, (len(sources), 1))
    delays = np.round(reach * rng.random(sources.shape)).astype(np.int32)
    readout = np.ones((design.column_neurons, len(sources)))
    return Weights(sources, delays, np.ones(sources.shape), np.zeros(len(sources)), readout)


def _survey(encoder: Encoder, intensities: csr_array, rng: np.random.Generator) -> NDArray[Any]:
    """``(samples, spans, inputs)``: the mean spikes in a presentation, for some samples."""
    active = np.flatnonzero(np.diff(intensities.indptr))
    if not len(active):
        raise ValueError("no sample excites any input neuron, so there is nothing to learn from")
    shape, counts, total = (-(-encoder.steps // _SPAN), encoder.n_inputs_), [], 0
    for row in rng.permutation(active)[: max(min(_SURVEYED, 10**7 // np.prod(shape)), 1)]:
        _, steps, neurons = encoder.spikes(intensities, int(row), 4, rng)
        places = np.ravel_multi_index((steps // _SPAN, neurons), shape)
        counts.append(np.bincount(places, minlength=np.prod(shape)).astype(np.float32) / 4)
        if (total := total + len(places)) > _SURVEYED_SPIKES:
            break
    return np.reshape(counts, (-1, *shape))
