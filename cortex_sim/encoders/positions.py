"""The four codes of the column's paper in which words enter one after another (5.2.5 to 5.2.8)."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import block_diag, csr_array, eye_array, vstack

from cortex_sim.encoders.base import MAX_WINDOW
from cortex_sim.encoders.timed import TimedEncoder
from cortex_sim.encoders.tokens import TokenEncoder

_ACTIVE = 0.1  # of the neurons, in a random set
_SHORTEST, _LONGEST = 16, 256  # steps


class ChainEncoder(TokenEncoder, TimedEncoder):
    """Each known word excites its own neurons and those of its position, at that position's step.

    Positions are relative: every sentence spans the whole window. Word neurons come first.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.window is not None:
            self._check_sizes(window=(1, MAX_WINDOW))
        self._fit_dictionary(X)._fit_codes()
        self.n_inputs_ = sum(each.shape[1] for each in self._codes())
        return self

    @property
    def steps(self) -> int:
        return int(self.window or np.clip(self.length_, _SHORTEST, _LONGEST))

    @property
    def ordered(self) -> bool:
        """Grey levels mean nothing without their order. Words do, and are too rare to pair up."""
        return self.words_ is None

    def transform(self, X: Any) -> csr_array:
        words, positions = self._codes()
        # A row for each word, then one for each step, over all the neurons.
        codes = block_diag([words, csr_array(positions)], format="csr", dtype=np.float32)
        rows = []
        for chain in self._chains(X):
            known = np.flatnonzero(chain >= 0)
            steps = (2 * known + 1) * self.steps // (2 * len(chain))
            present = np.tile(steps, 2), np.r_[chain[known], self.n_words_ + steps]
            chosen = csr_array(
                (np.ones(len(present[0]), bool), present), (self.steps, codes.shape[0])
            )
            rows.append((chosen @ codes).sorted_indices().reshape(1, -1).tocsr())
        return vstack(rows, format="csr").minimum(1)

    def _fit_codes(self) -> None:
        """Draw whatever `_codes` needs."""

    @abstractmethod
    def _codes(self) -> tuple[csr_array, NDArray[np.floating]]:
        """The intensities of ``(words, word neurons)`` and of ``(steps, position neurons)``."""


class PositionEncoder(ChainEncoder):
    """Position with a fixed dictionary: a word's neuron fires at the word's place in the window.

    Parameters
    ----------
    max_words, levels
        The size of the dictionary: of words, or of grey levels.
    window
        By default a step for each pixel, or for each word of a long sentence, from 16 to 256.
    """

    def __init__(self, max_words: int = 10_000, levels: int = 4, window: int | None = None) -> None:
        self.max_words = max_words
        self.levels = levels
        self.window = window

    @property
    def has_word_neurons(self) -> bool:
        return self.words_ is not None

    def _codes(self) -> tuple[csr_array, NDArray[np.floating]]:
        return eye_array(self.n_words_, format="csr"), np.zeros((self.steps, 0))


class SeparateEncoder(PositionEncoder):
    """Separate position and word: the neuron of the word and that of its position fire together."""

    def _codes(self) -> tuple[csr_array, NDArray[np.floating]]:
        return super()._codes()[0], np.eye(self.steps)


class RandomSetEncoder(ChainEncoder):
    """Random corresponding sets: each word, and each position, has a fixed tenth of its neurons.

    Parameters
    ----------
    seed
        Of the sets.
    """

    def __init__(
        self,
        max_words: int = 10_000,
        levels: int = 4,
        window: int | None = None,
        word_neurons: int = 1000,
        position_neurons: int = 100,
        seed: int = 0,
    ) -> None:
        self.max_words = max_words
        self.levels = levels
        self.window = window
        self.word_neurons = word_neurons
        self.position_neurons = position_neurons
        self.seed = seed

    def _fit_codes(self) -> None:
        self._check_sizes(word_neurons=(10, 10_000), position_neurons=(10, 10_000))
        rng = np.random.default_rng(self.seed)
        self.word_sets_ = _random_sets(self.n_words_, self.word_neurons, rng)
        self.position_sets_ = _random_sets(self.steps, self.position_neurons, rng)

    def _codes(self) -> tuple[csr_array, NDArray[np.floating]]:
        positions = _as_rows(self.position_sets_, self.position_neurons)
        return _as_rows(self.word_sets_, self.word_neurons), positions.toarray()


class GaussianEncoder(RandomSetEncoder):
    """Words as random sets. A tenth of the position neurons are drawn around the position."""

    def _codes(self) -> tuple[csr_array, NDArray[np.floating]]:
        places, centres = ((np.arange(n) + 0.5) / n for n in (self.position_neurons, self.steps))
        deviations = (places - centres[:, None]) / (0.6 * _ACTIVE)
        chances = np.exp(-(deviations**2) / 2) * (np.abs(deviations) < 3)
        chances *= _ACTIVE * self.position_neurons / chances.sum(axis=1, keepdims=True)
        return super()._codes()[0], chances


def _random_sets(count: int, neurons: int, rng: np.random.Generator) -> NDArray[np.int16]:
    size = round(_ACTIVE * neurons)
    return np.sort([rng.choice(neurons, size, replace=False) for _ in range(count)]).astype(
        np.int16
    )


def _as_rows(sets: NDArray[np.int16], neurons: int) -> csr_array:
    ends = np.arange(0, sets.size + 1, sets.shape[1])
    return csr_array((np.ones(sets.size), sets.ravel(), ends), (len(sets), neurons))
