"""Sentences as the activity of one neuron for each word."""

import re
import unicodedata
from collections import Counter
from copy import copy
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from cortex_sim.encoders.base import Encoder
from cortex_sim.encoders.samples import check_sentences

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
        sentences = check_sentences(X)
        if not any(map(self._entries, sentences)):
            raise ValueError("the sentences hold no words")
        counter = self._counter(max_features=self.max_words)
        present = counter.fit_transform(sentences)
        self.words_: list[str] = counter.get_feature_names_out().tolist()
        self.rarity_ = 1 + np.log((1 + len(sentences)) / (1 + present.sum(axis=0).A1))
        self.n_inputs_ = len(self.words_)
        return self

    def transform(self, X: Any) -> csr_array:
        from sklearn.preprocessing import normalize

        counter = self._counter(vocabulary=self.words_)
        weights = csr_array(counter.transform(check_sentences(X)), dtype=float)
        weights.data = self.rarity_[weights.indices]
        return normalize(weights)

    @property
    def has_word_neurons(self) -> bool:
        return True

    def extended(self, X: Any) -> Self:
        """New words join the dictionary while there is room, as rare as its rarest."""
        known = set(self.words_)
        entries = (each for sentence in check_sentences(X) for each in self._entries(sentence))
        new = Counter(each for each in entries if each not in known)
        added = [word for word, _ in new.most_common(max(self.max_words - len(known), 0))]
        longer = copy(self)
        longer.words_, longer.n_inputs_ = self.words_ + added, len(known) + len(added)
        longer.rarity_ = np.pad(self.rarity_, (0, len(added)), "maximum")
        return longer

    def _counter(self, **options: Any) -> Any:
        from sklearn.feature_extraction.text import CountVectorizer  # slow to import

        return CountVectorizer(analyzer=self._entries, binary=True, **options)

    def _entries(self, sentence: str) -> list[str]:
        words = words_of(sentence)
        return words + [f"{word[: self.stem]}-" for word in words if 0 < self.stem <= len(word)]


def words_of(sentence: str) -> list[str]:
    """In order, without case or punctuation."""
    return _WORD.findall(unicodedata.normalize("NFKC", sentence).casefold().replace("\u2019", "'"))
