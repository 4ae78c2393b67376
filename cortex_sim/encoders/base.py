"""What every encoder does: samples to intensities, and intensities to spikes."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator


class Spikes(NamedTuple):
    """Spikes sorted by presentation, then step, then neuron."""

    presentation: NDArray[np.intp]
    step: NDArray[np.intp]
    neuron: NDArray[np.intp]


class Encoder(BaseEstimator, ABC):
    """A rate code. Each input neuron fires regularly, from a random phase, for `window` steps.

    At intensity 1 it fires `peak_spikes` times on average.

    Attributes
    ----------
    n_inputs_
        The number of input neurons.
    """

    window: int
    peak_spikes: float
    n_inputs_: int
    n_features_in_: Any

    @abstractmethod
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn which input neurons there are."""

    @abstractmethod
    def transform(self, X: Any) -> csr_array:
        """Intensities from 0 to 1, with a row for each sample and a column for each neuron."""

    def spikes(
        self, intensities: csr_array, row: int, presentations: int, rng: np.random.Generator
    ) -> Spikes:
        """The spikes of several presentations of one row of `intensities`."""
        span = slice(intensities.indptr[row], intensities.indptr[row + 1])
        neurons = intensities.indices[span]
        rates = intensities.data[span] * (self.peak_spikes / self.window)
        phases = rng.random((presentations, 1, self.n_inputs_), np.float32)[..., neurons]
        counts = (phases + np.outer(np.arange(self.window + 1), rates)).astype(np.int16)
        presentation, step, active = np.nonzero(counts[:, 1:] > counts[:, :-1])
        return Spikes(presentation, step, neurons[active])

    def _check_rate(self) -> None:
        if not 0 < self.peak_spikes <= self.window <= 1000 or self.window % 1:
            raise ValueError(
                "an encoder needs a whole window and 0 < peak_spikes <= window <= 1000, "
                f"not peak_spikes={self.peak_spikes} and window={self.window}"
            )
