import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

import cortex_sim
from cortex_sim import ColumnClassifier, read_dataset
from experiments import column_bias

TEN_MORE = """
import cortex_sim, sklearn.datasets
X, y = sklearn.datasets.load_digits(return_X_y=True)
cortex_sim.load("model").partial_fit(X[110:120], y[110:120]).save("model")
"""


@pytest.mark.parametrize("settings", [{}, {"encoder": "ttfs", "neuron": "taif"}], ids=str)
def test_ten_trials_a_save_and_ten_more_in_a_new_process_equal_twenty(tmp_path, settings):
    X, y = load_digits(return_X_y=True)
    start = ColumnClassifier(hidden=60, random_state=0, progress=False, **settings)
    start.partial_fit(X[:100], y[:100])
    deepcopy(start).partial_fit(X[100:110], y[100:110]).save(tmp_path / "model")
    subprocess.run([sys.executable, "-c", TEN_MORE], cwd=tmp_path, check=True)
    parts, whole = (
        cortex_sim.load(tmp_path / "model"),
        deepcopy(start).partial_fit(X[100:120], y[100:120]),
    )
    for name, values in vars(whole.weights_).items():
        assert_allclose(getattr(parts.weights_, name), values, atol=1e-9)
    assert_array_equal(parts.history_, whole.history_)
    assert len(whole.history_) == 120
    assert np.abs(whole.weights_.readout - start.weights_.readout).max() > 0.01


def test_batches_teach_as_well_as_a_fit():
    X, y = load_digits(return_X_y=True)
    model = ColumnClassifier(hidden=400, random_state=0, progress=False)
    for rows in np.array_split(np.arange(1400), 4):
        model.partial_fit(X[rows], y[rows], classes=range(10))
    assert model.score(X[1400:], y[1400:]) > 0.85


def test_new_words_are_learned_and_old_ones_kept(trained, reviews):
    model = deepcopy(trained).partial_fit(["splendid", "dreary"] * 20, ["good", "bad"] * 20)
    assert model.predict(["a splendid plot", "so dreary"]).tolist() == ["good", "bad"]
    assert model.score(*reviews) == 1
    assert "splendid" not in trained.encoder_.words_


def test_a_file_of_format_1_goes_on_learning():
    model = cortex_sim.load(Path(__file__).parents[1] / "saved/format-1-words.cortex")
    labels = model.classes_.tolist()
    assert (
        model.partial_fit(["zig", "zag"] * 40, labels * 40).predict(["zig", "zag"]).tolist()
        == labels
    )


def test_a_new_label_is_refused_and_the_model_stays(trained):
    before = trained.weights_, trained.encoder_
    with pytest.raises(ValueError, match=r"\['meh'\] are not among the classes"):
        trained.partial_fit(["so so"], ["meh"])
    with pytest.raises(ValueError, match="classes must stay"):
        trained.partial_fit(["so so"], ["bad"], classes=["bad", "meh"])
    assert (trained.weights_, trained.encoder_) == before


@pytest.mark.parametrize(
    ("inputs", "rule", "before", "after"),
    [(1, "shares", 0, 1), (10, "shares", 5, 10), (1, "eq3", 0, 0)],
)
def test_the_five_to_one_bias(inputs, rule, before, after):
    reviews = read_dataset(column_bias.REVIEWS)
    assert column_bias.run(reviews, 5, inputs, rule)[1:3] == (before, after)
