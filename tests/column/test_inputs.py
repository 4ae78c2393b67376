"""The column learns from each kind of input, through each encoder."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

import cortex_sim
from cortex_sim import ColumnClassifier
from cortex_sim.encoders import ENCODERS
from experiments import clips, sets, study
from experiments.sets import splits


def column(**parameters):
    return ColumnClassifier(random_state=0, progress=False, **parameters)


def samples_for(name, reviews):
    if name in ("differences", "frames"):
        bar = np.eye(8)[:, None].repeat(8, axis=1)
        return [(bar if k % 2 else bar.swapaxes(1, 2)) * (9 + k) for k in range(8)], [0, 1] * 4
    if name == "delta":
        return [np.sin(np.arange(30 + k) / (1 + 4 * (k % 2))) for k in range(8)], np.arange(8) % 2
    if name in ("values", "images", "ttfs"):
        digits = load_digits(n_class=2)
        return digits.images[:8], digits.target[:8]
    return reviews


@pytest.mark.parametrize("name", ENCODERS)
def test_each_encoder_learns_saves_and_answers_each_sample_alone(name, reviews, tmp_path):
    X, y = samples_for(name, reviews)
    model = column(encoder=name, hidden=400, epochs=40).fit(X, y)
    assert model.score(X, y) > 0.85
    model.save(tmp_path / "model")
    alone = cortex_sim.load(tmp_path / "model").predict_proba(X[3:1:-1])
    assert_array_equal(alone, model.predict_proba(X)[3:1:-1])


def test_taif_neurons_learn_digits():
    X, X_test, y, y_test = next(sets.splits(None, "Digits", 3))
    assert column(neuron="taif", hidden=300, epochs=1).fit(X, y).score(X_test, y_test) > 0.9


def test_stdp_helps_a_small_hidden_layer():
    plastic, frozen = (
        study.column_accuracy(list(splits(None, "Digits", 3)), 3, hidden=50, stdp=stdp)
        for stdp in (True, False)
    )
    assert plastic > frozen + 0.02


@pytest.mark.parametrize("task", [clips.sweeps, clips.flashes])
def test_the_order_of_frames_is_learned(task):
    model, (X, y) = column().fit(*task(100, 5)), task(60, 6)
    assert model.score(X, y) > 0.85
    assert model.score([each[::-1] for each in X], y) < 0.15


def test_real_series(shared):
    assert study.column_accuracy(list(splits(shared, "GunPoint", 3)), 3, encoder="delta") > 0.85


def test_real_videos_of_unseen_people(shared):
    X, y = cortex_sim.read_dataset(shared / "video")
    assert (len(X), X[0].shape[1:], len(set(y))) == (36, (64, 64, 3), 4)
    unseen = np.arange(36) % 3 == 0
    assert column().fit(X[~unseen], y[~unseen]).score(X[unseen], y[unseen]) > 0.8
