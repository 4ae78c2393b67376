"""Sentences as the activity of one neuron for each word."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from cortex_sim.encoders.base import Encoder

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces: each counts as a word
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0e7f"  # \w lacks these
_LETTERS = f"(?:[^\\W{_IDEOGRAPHS}]|[{_MARKS}])+"
_WORD = re.compile(f"[{_IDEOGRAPHS}]|{_LETTERS}(?:'{_LETTERS})*")


class WordEncoder(Encoder):
    """Gives a neuron to each word, and to each word's first letters, in a fixed dictionary.

    Rare words fire faster than common ones (their TF-IDF weight). Word order is not coded, and
    a word outside the dictionary is silent.

    Parameters
    ----------
    max_words
        The dictionary keeps this many of the most frequent entries.
    stem
        A word of this many letters or more also excites the neuron of its first `stem` letters,
        so that "loved" shares a neuron with "lovely". 0 switches that off.
    """

    def __init__(
        self, max_words: int = 10_000, stem: int = 4, window: int = 16, peak_spikes: float = 8.0
    ) -> None:
        self.max_words = max_words
        self.stem = stem
        self.window = window
        self.peak_spikes = peak_spikes

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_rate()
        sentences = _sentences(X)
        if not any(map(self._entries, sentences)):
            raise ValueError("the sentences hold no words")
        counter = CountVectorizer(analyzer=self._entries, binary=True, max_features=self.max_words)
        present = counter.fit_transform(sentences)
        self.words_: list[str] = counter.get_feature_names_out().tolist()
        self.rarity_ = 1 + np.log((1 + len(sentences)) / (1 + present.sum(axis=0).A1))
        self.n_inputs_ = len(self.words_)
        return self

    def transform(self, X: Any) -> csr_array:
        counter = CountVectorizer(analyzer=self._entries, binary=True, vocabulary=self.words_)
        weights = csr_array(counter.transform(_sentences(X)), dtype=float)
        weights.data = self.rarity_[weights.indices]
        return normalize(weights)

    def _entries(self, sentence: str) -> list[str]:
        text = unicodedata.normalize("NFKC", sentence).casefold().replace("\u2019", "'")
        words = _WORD.findall(text)
        return words + [f"{word[: self.stem]}-" for word in words if 0 < self.stem <= len(word)]


def _sentences(X: Iterable[Any]) -> list[str]:
    if isinstance(X, str):
        raise ValueError("expected a list of sentences, not one string: wrap it in [ ]")
    cells = np.asarray(X, dtype=object)
    sentences = cells[:, 0] if cells.ndim == 2 and cells.shape[1] == 1 else cells
    if sentences.ndim == 0 or len(sentences) == 0:
        raise ValueError("expected a list with at least one sentence")
    for number, sentence in enumerate(sentences):
        if not isinstance(sentence, str):
            raise ValueError(f"expected sentences, but sample {number} is {sentence!r:.40}")
    return list(sentences)
