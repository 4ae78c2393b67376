import pickle

import brian2
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score, train_test_split

from cortex_sim import ColumnClassifier, plots
from cortex_sim.column import trials
from cortex_sim.column.network import ColumnNetwork

NEW = ["a great film", "boring, boring", "the music was weak but lovely", "superb!", "the plot"]


def small(**parameters):
    return ColumnClassifier(
        **{"hidden": 100, "epochs": 5, "random_state": 0, "progress": False, **parameters}
    )


def test_learns_sentences(trained):
    assert trained.predict(["a great film", "so boring", "LOVELY", "weakest"]).tolist() == [
        "good",
        "bad",
        "good",
        "bad",
    ]
    assert trained.history_[-50:].mean() > 0.95


def test_reward_beats_shuffled_reward_on_held_out_digits():
    digits = load_digits()
    X, X_test, y, y_test = train_test_split(
        digits.images, digits.target, train_size=500, random_state=0
    )
    model = small(hidden=400, epochs=3)
    assert model.fit(X, y).score(X_test, y_test) > 0.85
    shuffled = np.random.default_rng(0).permutation(y)
    assert model.fit(X, shuffled).score(X_test, y_test) < 0.2


def test_works_inside_scikit_learn_on_a_data_frame():
    X, y = load_iris(return_X_y=True, as_frame=True)
    assert cross_val_score(small(hidden=300, epochs=10), X, y, cv=3).mean() > 0.85


def test_a_prediction_depends_on_that_sample_alone(trained, monkeypatch):
    together = trained.predict_proba(NEW)
    assert_allclose(together.sum(axis=1), 1)
    assert len(np.unique(together[:, 0])) > 2
    assert_array_equal(trained.predict_proba(NEW[::-1])[::-1], together)
    assert_array_equal(np.vstack([trained.predict_proba([each]) for each in NEW]), together)
    monkeypatch.setattr(trials, "_SPIKES_IN_BATCH", 1)
    assert_array_equal(trained.predict_proba(NEW), together)


def test_the_answer_is_the_vote_of_the_recorded_spikes(trained):
    recording = trained.record(NEW)
    edges = np.arange(0, len(NEW) * recording.trial + 1, recording.presentation)
    bad, good = (
        np.histogram(c.times, edges)[0].reshape(-1, 10) for c in recording.columns.values()
    )
    lead = 5  # 25 Hz in 10 neurons for 20 ms
    won, unclear = (good - bad >= lead).sum(axis=1), (abs(good - bad) < lead).sum(axis=1)
    share = (won + unclear * good.sum(axis=1) / (good + bad).sum(axis=1)) / 10
    assert_allclose(trained.predict_proba(NEW)[:, 1], share)
    assert recording.answers == trained.predict(NEW).tolist()


def test_one_seed_gives_one_model_and_fit_predict_fit_works(trained, reviews):
    again = clone(trained).fit(*reviews)
    again.predict(NEW)
    assert_array_equal(again.fit(*reviews).weights_.readout, trained.weights_.readout)
    other = clone(trained).set_params(random_state=1).fit(*reviews)
    assert not np.array_equal(other.weights_.readout, trained.weights_.readout)
    assert_array_equal(
        pickle.loads(pickle.dumps(trained)).predict_proba(NEW), trained.predict_proba(NEW)
    )


def test_other_data_and_settings_need_no_new_compile(reviews, compiles):
    X, y = reviews
    small().fit(X, y)
    small(noise=3, margin=10, hidden=150, epochs=50, random_state=5).fit(X[:20], y[:20])
    assert compiles() == 1


def test_a_thousand_rewarded_trials_are_one_compiled_run(reviews, compiles, monkeypatch):
    """With no Python in the loop and no array that grows, but the tally, each costs the same."""

    def counted(self, count, **options):
        def sizes():
            groups = [each for each in self.network.objects if hasattr(each, "__len__")]
            return [len(each) for each in groups if each is not self.controller.record]

        before = sizes()
        run(self, count, **options)
        runs.append((count, brian2.get_device().python_objects, sizes() == before != []))

    run, runs = ColumnNetwork.run, []
    monkeypatch.setattr(ColumnNetwork, "run", counted)
    small(epochs=50).fit(reviews[0][:20], reviews[1][:20])
    assert (runs, compiles()) == ([(1000, [], True)], 1)


def test_brian2_and_numpy_are_left_as_found(on, reviews):
    with on("cpp_standalone", build_on_run=False) as device:
        brian2.defaultclock.dt = 0.25 * brian2.ms
        before = pickle.dumps(np.random.get_state())  # noqa: NPY002
        small().fit(*reviews).predict(NEW)
        assert brian2.get_device() is device
        assert brian2.defaultclock.dt == 0.25 * brian2.ms
        assert brian2.prefs.core.stop_on_keyboard_interrupt
        assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("pair", [(True, False), (-1, 7), (2.0, 1.0), ("Ja", "$x^$")])
def test_labels_come_back_as_given(reviews, pair):
    X, y = reviews
    labels = [pair[each == "bad"] for each in y]
    model = small(epochs=10).fit(pd.Series(X), labels)
    answers = model.predict(["great", "awful"]).tolist()
    assert answers == list(pair)
    assert type(answers[0]) is type(pair[0])
    plots.column_raster(model.record(["great"])).canvas.draw()


def test_unknown_words_give_equal_shares_and_a_warning(trained):
    with pytest.warns(UserWarning, match="2 of 3 samples"):
        shares = trained.predict_proba(["zzz qqq", "", "great"])
    assert_array_equal(shares[:2], 0.5)
    assert shares[2, 1] > 0.5


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        (["a", "b"], [1, 1], "only one class"),
        ([], [], "no samples"),
        (["a", "b"], [0, 1, 0], "2 samples but 3 labels"),
        (["a", float("nan")], [0, 1], "sample 1 is nan"),
        (["a", "b"], ["x", float("nan")], "label of sample 1 is missing"),
        (["a", "b"], ["x", 1], "mix text and numbers"),
        (["a", "b"], [0.5, 1.5], "continuous"),
        (["...", "!"], [0, 1], "no words"),
        ("one sentence", [0, 1], "not one string"),
        ([[0, 1], [np.nan, 1]], [0, 1], "sample 1 holds NaN"),
        (np.ones((4, 3, 3)), [0, 1, 0, 1], "every sample is the same"),
        ([f"w{k}" for k in range(201)], list(range(201)), "the limit is 200"),
    ],
)
def test_bad_training_data_is_named_and_the_old_fit_stays(trained, X, y, cause):
    weights = trained.weights_
    with pytest.raises(ValueError, match=cause):
        trained.fit(X, y)
    assert trained.weights_ is weights


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"rule": "eq5"}, "'rule' parameter"),
        ({"epochs": 0}, "'epochs' parameter"),
        ({"backend": "tpu"}, "'backend' parameter"),
        ({"noise": np.nan}, "'noise' parameter"),
        ({"hidden": 10**9}, "synapses; the limit"),
        ({"epochs": 10**9}, "trials; the limit"),
    ],
)
def test_bad_parameters_are_named(reviews, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        small(**parameters).fit(*reviews)


def test_bad_samples_to_predict_are_named(trained):
    with pytest.raises(NotFittedError):
        small().predict(NEW)
    with pytest.raises(ValueError, match="expected sentences"):
        trained.predict(np.zeros((2, 8, 8)))


def test_the_raster_shows_every_spike_with_its_layer(trained):
    recording = trained.record(NEW[:2])
    axes = plots.column_raster(recording).axes
    assert [each.get_ylabel().split()[0] for each in axes] == [
        "input",
        "hidden",
        "columns",
        "column",
    ]
    layers = [*recording.layers.values(), *recording.columns.values()]
    drawn = [
        len(line.get_xdata())
        for each in axes[:3]
        for line in each.lines
        if line.get_marker() == "."
    ]
    assert drawn == [len(layer.times) for layer in layers]
