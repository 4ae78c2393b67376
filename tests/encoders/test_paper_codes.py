"""The six encoders of the paper's section 5.2, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom, chisquare

from cortex_sim.encoders import (
    ENCODERS,
    FirstSpikeEncoder,
    GaussianEncoder,
    PoissonEncoder,
    PositionEncoder,
    RandomSetEncoder,
    SeparateEncoder,
)

TEXT = ["a a a b b c", "a b c d"]  # by frequency, a to d are words 0 to 3
RAMP = np.array([[[0, 85], [170, 255]]], np.uint8)


def spikes(encoder, sample, presentations=1):
    return encoder.spikes(encoder.transform([sample]), 0, presentations, np.random.default_rng(0))


def pairs(encoder, sample):
    return list(zip(*spikes(encoder, sample)[1:], strict=True))


def test_bright_pixels_fire_first_and_black_still_fires():
    assert pairs(FirstSpikeEncoder(10).fit(RAMP), RAMP[0]) == [(0, 3), (3, 2), (6, 1), (9, 0)]
    formula = FirstSpikeEncoder(10, bright_first=False).fit(RAMP)
    assert pairs(formula, RAMP[0]) == [(0, 0), (3, 1), (6, 2), (9, 3)]
    with pytest.raises(ValueError, match="images, not sentences"):
        FirstSpikeEncoder().fit(TEXT)


def test_poisson_counts_are_binomial_and_follow_brightness():
    fired = spikes(PoissonEncoder().fit(TEXT), "c unknown", 4000)
    assert set(fired.neuron) == {2}
    seen = np.bincount(np.clip(np.bincount(fired.presentation, minlength=4000), 2, 10))[2:]
    expected = np.diff(np.r_[0, binom(16, 6 / 16).cdf(np.arange(2, 10)), 1]) * 4000
    assert chisquare(seen, expected).pvalue > 0.001
    counts = np.bincount(spikes(PoissonEncoder().fit(RAMP), RAMP[0], 4000).neuron)
    assert_allclose(counts / 4000, [0, 2, 4, 6], atol=0.1)


def test_words_fire_at_their_relative_position():
    encoder = PositionEncoder(window=16).fit(TEXT)
    assert pairs(encoder, "d unknown a a") == [(2, 3), (10, 0), (14, 0)]
    assert pairs(encoder, "b c") == [(4, 1), (12, 2)]
    assert pairs(encoder, "") == []
    assert pairs(PositionEncoder(window=4).fit(RAMP), RAMP[0]) == [(k, k) for k in range(4)]


def test_a_word_and_its_position_fire_together():
    assert pairs(SeparateEncoder(window=16).fit(TEXT), "b c") == [(4, 1), (4, 8), (12, 2), (12, 16)]


def test_each_word_and_position_has_a_fixed_tenth():
    encoder = RandomSetEncoder().fit(TEXT)

    def sets(sentence, step):
        _, steps, neurons = spikes(encoder, sentence)
        chosen = neurons[steps == step]
        return set(chosen[chosen < 1000]), set(chosen[chosen >= 1000])

    (b, early), (b_again, late), (c, early_again) = sets("b c", 4), sets("c b", 12), sets("c b", 4)
    assert (len(b), len(early), encoder.n_inputs_) == (100, 10, 1100)
    assert (b, early) == (b_again, early_again)
    assert len(b & c) < 30 and early != late


def test_gaussian_positions_scatter_around_the_true_one():
    encoder = GaussianEncoder().fit(TEXT)
    fired = spikes(encoder, "b c", 500)
    places = fired.neuron[(fired.step == 4) & (fired.neuron >= 1000)] - 1000
    assert len(places) / 500 == pytest.approx(10, abs=0.3)
    assert (places.mean(), places.std()) == pytest.approx((100 * 4.5 / 16 - 0.5, 6), abs=0.4)
    assert_array_equal(np.unique(fired.neuron[fired.step == 4])[:100], encoder.word_sets_[1])


@pytest.mark.parametrize("name", ["poisson", "position", "separate", "sets", "gaussian"])
def test_the_other_kind_of_sample_is_refused(name):
    with pytest.raises(ValueError, match="expected sentences"):
        ENCODERS[name]().fit(TEXT).transform(RAMP)
    with pytest.raises(ValueError, match="expected images"):
        ENCODERS[name]().fit(RAMP).transform(TEXT)
