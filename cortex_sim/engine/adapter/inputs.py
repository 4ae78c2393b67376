"""Checks Brian2's sources of input, and keeps a generator's spikes up to date."""

from collections.abc import Sequence
from math import inf

import numpy as np
from brian2 import BrianObject, PoissonInput, SpikeGeneratorGroup
from numpy.typing import NDArray

from cortex_sim.engine.adapter.arrays import buffer_of
from cortex_sim.engine.adapter.code_objects import blaming
from cortex_sim.engine.adapter.corrections import exact_text
from cortex_sim.engine.adapter.scheduled import ROUNDING
from cortex_sim.engine.ir.nodes import BrokenRule

_LAST_STEP = 2**31 - 2  # Brian2 keeps the step of a given spike in 32 bits.


def check_inputs(objects: Sequence[BrianObject]) -> None:
    """Refuse the inputs that Brian2 would silently turn into others."""
    for each in objects:
        if isinstance(each, SpikeGeneratorGroup):
            _check_spikes(each)
        elif isinstance(each, PoissonInput):
            _check_poisson_input(each)


def renew_spikes(generator: SpikeGeneratorGroup) -> None:
    """Let a generator put new spikes into steps, without making its code again."""
    if generator._spikes_changed or generator._previous_dt != generator.clock.dt_:
        _check_spikes(generator)
        vars(generator)["create_code_objects"] = lambda _: None
        try:
            generator.before_run({})
        finally:
            del vars(generator)["create_code_objects"]


def follow_restored_spikes(generator: SpikeGeneratorGroup) -> None:
    """Brian2 keeps a second copy of a generator's spikes, which it does not restore."""
    generator._neuron_index = buffer_of(generator.variables["neuron_index"]).contents
    generator._spike_time = buffer_of(generator.variables["spike_time"]).contents


def seek_next_spike(generator: SpikeGeneratorGroup) -> None:
    """Point a generator at its first spike that is not in the past."""
    step, period = (generator.variables[name].item() for name in ("t_in_timesteps", "_period_bins"))
    position = np.searchsorted(spike_steps(generator), step % period if period else step)
    generator.variables["_lastindex"].set_value(position)


def spike_steps(generator: SpikeGeneratorGroup) -> NDArray[np.int32]:
    """Return the step of each of a generator's spikes, as of its last run."""
    return np.asarray(generator.variables["_timebins"].get_value())


def _check_spikes(generator: SpikeGeneratorGroup) -> None:
    neurons, times, dt = generator._neuron_index, generator._spike_time, generator.clock.dt_
    if not (len(times) and (generator._spikes_changed or generator._previous_dt != dt)):
        return
    with blaming(generator):
        if neurons.dtype.kind == "f" and (broken := neurons[neurons != np.round(neurons)]).size:
            raise BrokenRule(ValueError, f"the index {broken[0]} is not a whole number")
        if not times.max() <= _LAST_STEP * dt:
            cause = f"a spike time is {times.max()} s, but must be at most {_LAST_STEP * dt:g} s"
            raise BrokenRule(ValueError, cause)
        for k in np.flatnonzero(times[1:] < times[:-1] - 1e-3 * dt)[:1]:
            cause = f"sorted=True was given, but {times[k + 1]} s comes after {times[k]} s"
            raise BrokenRule(ValueError, cause)


def _check_poisson_input(source: PoissonInput) -> None:
    rate, highest = float(source.rate), 1 / source.clock.dt_
    with blaming(source):
        if not (0 <= source.N < inf and source.N % 1 == 0):
            raise BrokenRule(ValueError, f"N must be a whole number from 0 up, but is {source.N}")
        if not 0 <= rate <= highest * ROUNDING:
            raise BrokenRule(
                ValueError,
                f"the rate is {rate:g} Hz, but must be from 0 to one spike a step "
                f"({highest:g} Hz). Use more inputs at a lower rate, or a shorter dt",
            )
    if not isinstance(source.weight, str):
        before, _, _ = source.abstract_code.partition("()*")
        source.abstract_code = f"{before}()*{exact_text(source.weight)}"
