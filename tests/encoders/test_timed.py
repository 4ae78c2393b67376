"""Videos, series and pictures of any size."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter
from scipy.sparse import csr_array

from cortex_sim import Clip
from cortex_sim.encoders import (
    DeltaEncoder,
    FrameDifferenceEncoder,
    ImageEncoder,
    ValueEncoder,
    choose_encoder,
)
from cortex_sim.encoders.pictures import resized

NOISE = np.random.default_rng(0).normal(size=(30, 240))


def code(encoder, sample):
    return encoder.transform([sample]).toarray().reshape(-1, encoder.n_inputs_)


def flash(frames=16, on=4, off=10, side=16):
    clip = np.zeros((frames, side, side))
    clip[on:off, : side // 2, : side // 2] = 1
    return clip


@given(arrays(float, (12, 3), elements=st.floats(0, 1)), st.integers(0, 99))
def test_spikes_so_far_stay_within_one_of_the_intensities_so_far(amounts, seed):
    encoder = DeltaEncoder(window=12)
    encoder.n_inputs_ = 3
    spikes = encoder.spikes(csr_array(amounts.reshape(1, -1)), 0, 5, np.random.default_rng(seed))
    fired = np.zeros((5, 12, 3))
    np.add.at(fired, spikes, 1)
    assert np.abs(fired.cumsum(axis=1) - amounts.cumsum(axis=0)).max() < 1.001
    triples = list(zip(*spikes, strict=True))
    assert triples == sorted(set(triples))


@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 9), st.integers(1, 9))
def test_resizing_averages_what_each_pixel_covers(rows, columns, height, width):
    picture = np.random.default_rng(0).random((rows, columns))
    fine = np.kron(picture, np.ones((height, width))).reshape(height, rows, width, columns)
    assert_allclose(resized(picture, height, width), fine.mean(axis=(1, 3)), atol=1e-5)


def test_frames_enter_at_their_timestamps():
    encoder = FrameDifferenceEncoder(motion=2, appearance=0, window=20, duration=2.0)
    clip = Clip(flash(4, 1, 3), times=[7, 7.3, 7.4, 7.7])
    on, off = code(encoder.fit([clip]), clip)[:, [0, 4]].T
    assert np.flatnonzero(on).tolist() == [3]
    assert np.flatnonzero(off).tolist() == [7, 8, 9]


def test_size_colour_frame_rate_and_contrast_barely_matter():
    time = np.arange(40)[:, None, None]
    fast = np.exp(-(((np.arange(32) - 4 - 0.6 * time) / 4) ** 2)) * np.ones((32, 1))
    slow = Clip(fast[::2], np.arange(20) / 12.5)
    encoder = FrameDifferenceEncoder(appearance=0).fit([fast])
    usual = code(encoder, fast)
    for other in (slow, np.kron(fast, np.ones((3, 2))), fast[..., None].repeat(3, 3), 5 + 2 * fast):
        assert np.corrcoef(usual.ravel(), code(encoder, other).ravel())[0, 1] > 0.93
        assert code(encoder, other).sum() == pytest.approx(usual.sum(), rel=0.1)


def test_noise_alone_is_not_amplified_into_motion():
    noise = np.random.default_rng(0).normal(0, 0.03, (16, 32, 32))
    encoder = FrameDifferenceEncoder(appearance=0).fit([noise])
    assert code(encoder, noise).sum() < 0.05 * code(encoder, noise + flash(side=32)).sum()


@pytest.mark.parametrize("frames", [48, 5000])
def test_a_long_clip_is_shown_in_parts_up_to_its_end(frames):
    encoder = FrameDifferenceEncoder(appearance=0).fit([flash()])
    late = encoder.transform([flash(frames, frames - 9, frames - 3)])
    spikes = encoder.spikes(late, 0, 10, np.random.default_rng(0))
    assert spikes.presentation.min() > 5 and spikes.presentation.max() == 9
    assert spikes.step.max() < encoder.steps


def test_delta_neurons_fire_as_the_series_rises_and_falls():
    tent = np.r_[np.arange(5.0), np.arange(3.0, -1, -1)]
    encoder = DeltaEncoder(window=8, bands=1, parts=1).fit([tent, tent[:5]])
    up, down = (code(encoder, tent)[:, k] > 0 for k in (1, 3))
    assert (up.tolist(), down.tolist()) == ([True] * 4 + [False] * 4, [False] * 4 + [True] * 4)
    gapped = np.r_[np.where(tent == 2, np.nan, tent), np.nan]
    assert_allclose(code(encoder, gapped), code(encoder, tent))
    assert_allclose(
        code(encoder, np.interp(np.linspace(0, 8, 5), range(9), tent)), code(encoder, tent)
    )
    with pytest.raises(ValueError, match="2 channels, but the training set had 1"):
        encoder.transform(np.zeros((1, 2, 9)))


def test_pictures_are_brought_to_the_training_size_and_colour():
    pictures = np.random.default_rng(0).integers(256, size=(5, 6, 8))
    encoder, expected = (
        ImageEncoder().fit(pictures),
        ValueEncoder().fit(pictures).transform(pictures),
    )
    larger = [
        np.kron(each, np.ones((k + 1, 2)))[..., None].repeat(3, 2)
        for k, each in enumerate(pictures)
    ]
    assert_allclose(encoder.transform(larger).toarray(), expected.toarray(), atol=1e-4)


@pytest.mark.parametrize(
    ("X", "kind"),
    [
        (np.zeros((2, 8, 8, 3)), ValueEncoder),
        (np.zeros((2, 8, 8), np.uint8), ImageEncoder),
        (np.zeros((2, 100, 100)), ImageEncoder),
        ([np.zeros((8, 9)), np.zeros((9, 8, 3))], ImageEncoder),
        (np.zeros((2, 5, 8, 8)), FrameDifferenceEncoder),
        ([np.zeros((5, 8, 8)), np.zeros((6, 8, 8, 3))], FrameDifferenceEncoder),
        ([Clip(np.zeros((5, 8, 3)))], FrameDifferenceEncoder),
        ([[1, 2], [1, 2, 3]], DeltaEncoder),
        (np.zeros((2, 6, 1000)), DeltaEncoder),
        (NOISE.cumsum(axis=1), DeltaEncoder),
        (NOISE + np.arange(240), ValueEncoder),
        (gaussian_filter(NOISE.reshape(-1, 20, 12), (0, 2, 2)).reshape(-1, 240), ValueEncoder),
        ([np.zeros((2, 9)), np.zeros((2, 8))], DeltaEncoder),
    ],
)
def test_the_encoder_follows_the_kind_of_sample(X, kind):
    assert type(choose_encoder(X)) is kind


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: FrameDifferenceEncoder().fit([flash(), np.zeros((4, 4))]), "sample 1 is of shape"),
        (lambda: FrameDifferenceEncoder().fit([flash() * np.nan]), "sample 0 holds NaN"),
        (lambda: FrameDifferenceEncoder().fit([]), "at least one video"),
        (lambda: FrameDifferenceEncoder(duration=0).fit([flash()]), "duration must be"),
        (lambda: FrameDifferenceEncoder(window=2.5).fit([flash()]), "window must be a whole"),
        (lambda: ImageEncoder().fit([Clip(flash())]), "sample 0 is a video"),
        (lambda: DeltaEncoder().fit(np.ones((3, 20))), "no series ever changes"),
        (lambda: DeltaEncoder().fit(np.ones((3, 200))), "no series ever changes"),
        (lambda: Clip(flash(3), [0, 1, 1]), "3 rising numbers"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
