"""Codes that unfold in time, with an intensity for each step and neuron."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from cortex_sim.encoders.base import Encoder, Spikes
from cortex_sim.encoders.noise import uniform

_WHOLE = 1 << 15  # one spike, in fixed point


class TimedEncoder(Encoder):
    """A neuron fires whenever its intensities add up to another 1, from a random phase.

    `transform` has a column for each step and neuron, at ``step * n_inputs_ + neuron``. A sample
    that is longer than a presentation is shown in parts, from its start to its end.
    """

    @property
    def ordered(self) -> bool:
        return True

    def spikes(
        self, intensities: csr_array, row: int, presentations: int, rng: np.random.Generator
    ) -> Spikes:
        span = slice(intensities.indptr[row], intensities.indptr[row + 1])
        steps = intensities.indices[span] // self.n_inputs_
        neurons = intensities.indices[span] - steps * self.n_inputs_
        amounts = (intensities.data[span] * _WHOLE).astype(np.uint16)
        phases = uniform(rng, (presentations, self.n_inputs_), np.arange(self.n_inputs_))
        phases = (phases * _WHOLE).astype(np.uint16)
        levels = _running_sums(amounts, neurons, self.n_inputs_)
        spare = max(int(steps.max(initial=0)) + 1 - self.steps, 0)
        parts = []
        for start, same in groupby(
            range(presentations), lambda k: spare * k // max(presentations - 1, 1)
        ):
            shown, (a, b) = np.array(list(same)), steps.searchsorted([start, start + self.steps])
            level = (phases[shown].take(neurons[a:b], axis=1) + levels[a:b]) & (_WHOLE - 1)
            which, _, entry = Spikes.where((level < amounts[a:b])[:, None], np.arange(a, b))
            parts.append((shown[which], steps[entry] - start, neurons[entry]))
        return Spikes(*map(np.concatenate, zip(*parts, strict=True)))

    def _rows(self, samples: Iterable[NDArray[np.floating]], most_steps: int) -> csr_array:
        """From ``(steps, neurons)`` for each sample."""
        rows = []
        for each in samples:
            columns = np.flatnonzero(each > 0).astype(np.int32)
            amounts = np.minimum(each.ravel()[columns], 1, dtype=np.float32)
            ends = np.array([0, len(columns)], np.int32)
            rows.append(csr_array((amounts, columns, ends), (1, most_steps * self.n_inputs_)))
        return vstack(rows, format="csr")


def _running_sums(
    amounts: NDArray[np.uint16], neurons: NDArray[np.integer], count: int
) -> NDArray[np.uint16]:
    """Each neuron's amounts so far, modulo two spikes."""
    order = neurons.astype(np.min_scalar_type(count)).argsort(kind="stable")
    totals = np.bincount(neurons, amounts, count).astype(np.int64)
    sums = np.empty_like(amounts)
    sums[order] = amounts[order].cumsum(dtype=np.uint16)
    return sums - (totals.cumsum() - totals).astype(np.uint16).take(neurons)
