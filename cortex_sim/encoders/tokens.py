"""Sentences and images alike as chains of words, as the column's paper sees them.

In an image, a word is a grey level, and the sentence runs row by row.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cortex_sim.encoders.base import Encoder
from cortex_sim.encoders.pictures import common_shape, on_grid
from cortex_sim.encoders.samples import are_bytes, check_images, check_sentences, kind_of
from cortex_sim.encoders.values import check_numbers
from cortex_sim.encoders.words import words_of

_LONGEST_SIDE = 16  # which makes the paper's sentence of 256 words


class TokenEncoder(Encoder):
    """The dictionary that the paper's encoders share.

    Attributes
    ----------
    words_
        The most frequent words, or None for pixels.
    shape_, range_
        The grid of the pixels, and the values that count as black and as white.
    length_
        The number of pixels, or a number of words that few sentences exceed.
    """

    max_words: int = 10_000
    levels: int = 256
    words_: list[str] | None

    def _fit_dictionary(self, X: Any) -> Self:
        self._check_sizes(max_words=(1, 1_000_000), levels=(2, 256))
        self.words_ = None
        if (kind := kind_of(X)) == "sentences":
            sentences = list(map(words_of, check_sentences(X)))
            counts = Counter(word for each in sentences for word in each)
            if not counts:
                raise ValueError("the sentences hold no words")
            self.words_ = [word for word, _ in counts.most_common(self.max_words)]
            self.length_ = int(np.quantile(list(map(len, sentences)), 0.9))
            return self
        if kind == "rows":
            self.shape_ = list(check_numbers(X).shape[1:])
        else:
            self.shape_ = [1, *common_shape(check_images(X), _LONGEST_SIDE)[1:]]
        self.length_ = int(np.prod(self.shape_))
        values = self._values(X)
        eight_bit = kind != "rows" and are_bytes(X)
        self.range_ = [0, 255] if eight_bit else [float(values.min()), float(values.max())]
        if not np.ptp(self.range_):
            raise ValueError("every value is the same, so there is nothing to learn from")
        return self

    @property
    def n_words_(self) -> int:
        """The size of the dictionary."""
        return self.levels if self.words_ is None else len(self.words_)

    def _values(self, X: Any) -> NDArray[np.floating]:
        if len(self.shape_) > 1:
            return np.array([on_grid(each[None], *self.shape_).ravel() for each in check_images(X)])
        if (values := check_numbers(X)).shape[1:] != (self.length_,):
            raise ValueError(
                f"each sample has shape {values.shape[1:]}, but the model was trained on rows of "
                f"{self.length_}"
            )
        return values

    def _brightness(self, X: Any) -> NDArray[np.floating]:
        """``(samples, pixels)``, from 0 to 1."""
        black, white = self.range_
        return np.clip((self._values(X) - black) / (white - black), 0, 1)

    def _chains(self, X: Any) -> Iterator[NDArray[np.intp]]:
        """Each sample's words, as places in the dictionary, or -1 for one outside it."""
        if self.words_ is None:
            return iter(np.round(self._brightness(X) * (self.levels - 1)).astype(np.intp))
        places = {word: place for place, word in enumerate(self.words_)}
        return (
            np.array([places.get(word, -1) for word in words_of(each)], np.intp)
            for each in check_sentences(X)
        )
