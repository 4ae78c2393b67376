"""What every encoder does: samples to intensities, and intensities to spikes."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator

from cortex_sim.encoders.noise import uniform

MAX_WINDOW = 1000


class Spikes(NamedTuple):
    """Spikes sorted by presentation, then step, then neuron."""

    presentation: NDArray[np.intp]
    step: NDArray[np.intp]
    neuron: NDArray[np.intp]

    @classmethod
    def where(cls, fired: NDArray[np.bool_], neurons: NDArray[np.integer]) -> "Spikes":
        """From flags of shape ``(presentations, steps, len(neurons))``."""
        presentations, steps, active = fired.shape
        places = np.flatnonzero(fired)
        rows = np.arange(presentations * steps)
        counts = np.diff(places.searchsorted(np.arange(len(rows) + 1) * active))
        presentation, step = (each.repeat(counts) for each in np.divmod(rows, steps))
        return cls(presentation, step, neurons[places - (rows * active).repeat(counts)])


class Encoder(BaseEstimator, ABC):
    """A rate code. Each input neuron fires regularly, from a random phase, for `window` steps.

    At intensity 1 it fires `peak_spikes` times on average.

    Attributes
    ----------
    n_inputs_
        The number of input neurons.
    """

    window: Any
    peak_spikes: float
    n_inputs_: int
    n_features_in_: Any

    @abstractmethod
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn which input neurons there are."""

    @abstractmethod
    def transform(self, X: Any) -> csr_array:
        """Intensities from 0 to 1, with a row for each sample and a column for each neuron."""

    @property
    def steps(self) -> int:
        """The steps of one presentation."""
        return int(self.window)

    @property
    def ordered(self) -> bool:
        """Whether the order of the spikes matters, so that a column needs synaptic delays."""
        return False

    @property
    def has_word_neurons(self) -> bool:
        """Whether each neuron stands for a word, so that few of them fire for any sample."""
        return False

    def receptive_fields(self) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None:
        """Each neuron's grid, and its row and column there, if neighbours belong together."""
        return None

    def extended(self, X: Any) -> Self:
        """An encoder with more neurons, after the present ones, if `X` needs any. Else this one."""
        return self

    def spikes(
        self, intensities: csr_array, row: int, presentations: int, rng: np.random.Generator
    ) -> Spikes:
        """The spikes of several presentations of one row of `intensities`."""
        neurons, rates = self._rates(intensities, row)
        phases = uniform(rng, (presentations, 1, self.n_inputs_), neurons)
        counts = (phases + np.outer(np.arange(self.window + 1), rates)).astype(np.int16)
        return Spikes.where(counts[:, 1:] > counts[:, :-1], neurons)

    def _rates(self, intensities: csr_array, row: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The active neurons, and their spikes in a step."""
        span = slice(intensities.indptr[row], intensities.indptr[row + 1])
        return intensities.indices[span], intensities.data[span] * (self.peak_spikes / self.window)

    def _check_rate(self) -> None:
        self._check_sizes(window=(1, MAX_WINDOW))
        if not 0 < self.peak_spikes <= self.window:
            raise ValueError(
                f"peak_spikes must be above 0 and at most the window of {self.window}, "
                f"not {self.peak_spikes}"
            )

    def _check_sizes(self, **ranges: tuple[int, int]) -> None:
        for name, (least, most) in ranges.items():
            if (size := getattr(self, name)) not in range(least, most + 1):
                raise ValueError(
                    f"{name} must be a whole number from {least} to {most:,}, not {size!r}"
                )
