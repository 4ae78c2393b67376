"""Poisson coding (section 5.2.4 of the column's paper)."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from cortex_sim.encoders.base import Spikes
from cortex_sim.encoders.noise import uniform
from cortex_sim.encoders.tokens import TokenEncoder


class PoissonEncoder(TokenEncoder):
    """The neuron of each word in the sentence fires at random, `peak_spikes` times on average.

    In an image each pixel has a neuron, whose rate follows its brightness. A neuron for each grey
    level would keep only the histogram.
    """

    def __init__(self, max_words: int = 10_000, window: int = 16, peak_spikes: float = 6.0) -> None:
        self.max_words = max_words
        self.window = window
        self.peak_spikes = peak_spikes

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_rate()
        self._fit_dictionary(X)
        self.n_inputs_ = self.n_words_ if self.has_word_neurons else self.length_
        return self

    @property
    def has_word_neurons(self) -> bool:
        return self.words_ is not None

    def transform(self, X: Any) -> csr_array:
        if self.words_ is None:
            return csr_array(self._brightness(X))
        rows = [np.unique(chain[chain >= 0]) for chain in self._chains(X)]
        ends = np.cumsum([0, *map(len, rows)])
        return csr_array(
            (np.ones(ends[-1]), np.concatenate(rows), ends), (len(rows), self.n_inputs_)
        )

    def spikes(
        self, intensities: csr_array, row: int, presentations: int, rng: np.random.Generator
    ) -> Spikes:
        neurons, rates = self._rates(intensities, row)
        draws = uniform(rng, (presentations, self.window, self.n_inputs_), neurons)
        return Spikes.where(draws < rates, neurons)
