"""Shows samples to a column network, a batch of trials at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from brian2 import second
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cortex_sim.column.design import Design, Weights
from cortex_sim.column.network import ColumnNetwork, Lesson
from cortex_sim.encoders import Encoder

_SPIKES_IN_BATCH = 2_000_000
_MAX_STEPS = 2**31 - 2  # Brian2 keeps the step of an input spike in 32 bits

Trial = tuple[NDArray[np.intp], NDArray[np.intp]]
"""The input spikes of one trial: their steps and their neurons."""


@dataclass(frozen=True)
class Plan:
    """A network and the trials that will train it."""

    classes: NDArray[Any]
    encoder: Encoder
    design: Design
    weights: Weights
    lesson: Lesson
    trials: Iterator[Trial]


@dataclass(frozen=True)
class Start:
    """A network before a lesson, and the samples that it is to see."""

    classes: NDArray[Any]
    encoder: Encoder
    design: Design
    weights: Weights
    seed: int
    intensities: csr_array

    def plan(self, lesson: Lesson, rows: NDArray[np.intp]) -> Plan:
        """Shows `rows` in turn. A trial's spikes follow from its place in the network's life."""
        check_length(self.design, len(rows))

        def rng(number: int) -> np.random.Generator:
            return np.random.default_rng([self.seed, 2, lesson.earlier + number])

        spikes = encode(self.design, self.encoder, self.intensities, rows, rng)
        return Plan(self.classes, self.encoder, self.design, self.weights, lesson, spikes)


def check_length(design: Design, trials: int) -> None:
    """Refuse more trials than one network can run."""
    limit = _MAX_STEPS // (design.steps * design.presentations)
    if trials > limit:
        raise ValueError(f"that is {trials:,} trials; the limit is {limit:,}")


def encode(
    design: Design,
    encoder: Encoder,
    intensities: csr_array,
    rows: Sequence[int] | NDArray[np.intp],
    rng: Callable[[int], np.random.Generator],
) -> Iterator[Trial]:
    """One trial for each of `rows`. `rng` gives the random numbers of the trial of that number."""
    for number, row in enumerate(rows):
        spikes = encoder.spikes(intensities, row, design.presentations, rng(number))
        presentation, step, neuron = spikes
        yield presentation * design.steps + step, neuron


def load(network: ColumnNetwork, batch: Sequence[Trial]) -> None:
    """Make `batch` the input of the network's next trials."""
    steps = [steps + number * network.trial_steps for number, (steps, _) in enumerate(batch)]
    network.load(np.concatenate(steps), np.concatenate([neurons for _, neurons in batch]))


def present(
    network: ColumnNetwork, trials: Iterator[Trial], watch: Callable[[], Any] | None = None
) -> None:
    """Run all `trials`, calling `watch` about ten times a second."""
    report = (lambda *_: watch()) if watch else None
    for batch in _batches(trials):
        load(network, batch)
        network.run(len(batch), report=report, report_period=0.1 * second)


def _batches(trials: Iterator[Trial]) -> Iterator[list[Trial]]:
    batch, spikes = [], 0
    for trial in trials:
        batch.append(trial)
        spikes += len(trial[0])
        if spikes >= _SPIKES_IN_BATCH:
            yield batch
            batch, spikes = [], 0
    if batch:
        yield batch
