import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer

from cortex_sim.encoders import ValueEncoder, WordEncoder, choose_encoder


def test_word_intensities_are_tf_idf(reviews):
    sentences = reviews[0]
    reference = TfidfVectorizer(binary=True).fit_transform(sentences)
    assert_allclose(
        WordEncoder(stem=0).fit(sentences).transform(sentences).toarray(), reference.toarray()
    )


@pytest.mark.parametrize(
    ("sentence", "words"),
    [
        ("Don\u2019t GO", ["don't", "go"]),
        ("cafe\u0301", ["café"]),
        ("很好 ok", ["ok", "好", "很"]),
        ("बहुत अच्छा", ["अच्छा", "बहुत"]),
    ],
)
def test_words_in_other_spellings_and_scripts(sentence, words):
    assert WordEncoder(stem=0).fit([sentence]).words_ == words


def test_on_and_off_neurons_code_the_distance_from_the_mean():
    encoder = ValueEncoder().fit(np.stack([np.zeros((5, 5)), np.full((5, 5), 2)]))
    rates = encoder.transform(np.stack([np.full((5, 5), value) for value in (-9, 0, 1, 2.5)]))
    assert_allclose(rates.toarray()[:, :2], [[1, 0], [0.5, 0], [0, 0], [0, 0.75]])
    with pytest.raises(ValueError, match=r"shape \(5, 4\), but .* \(5, 5\)"):
        encoder.transform(np.zeros((1, 5, 4)))


def test_the_units_of_a_feature_do_not_matter():
    X = np.random.default_rng(0).normal(size=(30, 3))
    plain, scaled = (
        ValueEncoder().fit(x).transform(x).toarray() for x in (X, X * [1e-9, 1, 1e9] + [0, 5, 0])
    )
    assert_allclose(plain, scaled, atol=1e-9)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=9), st.integers(0, 99))
def test_spike_counts_follow_intensities(intensities, seed):
    encoder = ValueEncoder()
    encoder.n_inputs_ = len(intensities)
    spikes = encoder.spikes(csr_array([intensities]), 0, 10, np.random.default_rng(seed))
    counts = np.zeros((10, len(intensities)))
    np.add.at(counts, (spikes.presentation, spikes.neuron), 1)
    assert np.all(np.abs(counts - encoder.peak_spikes * np.array(intensities)) <= 1)
    triples = list(zip(*spikes, strict=True))
    assert triples == sorted(set(triples))
    assert spikes.step.max(initial=0) < encoder.window


def test_the_encoder_follows_the_data():
    for X in (["a"], np.array(["a"]), pd.Series(["a"]), pd.DataFrame({"text": ["a"]})):
        assert isinstance(choose_encoder(X), WordEncoder)
    for X in ([[1, 2]], np.zeros((1, 2, 2)), pd.DataFrame({"x": [1]})):
        assert isinstance(choose_encoder(X), ValueEncoder)
