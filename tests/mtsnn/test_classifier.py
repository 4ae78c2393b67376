import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import cortex_sim
from cortex_sim.mtsnn import checkpoint, inputs
from cortex_sim.mtsnn.training import Learner

SAVED = Path(__file__).parents[1] / "saved"


@pytest.mark.parametrize(
    "settings", [{}, {"neuron": "if"}, {"neuron": "lif"}, {"recipe": "paper", "epochs": 200}]
)
def test_learns_and_beats_shuffled_labels(small, waves, settings):
    X, y = waves()
    model = small(**settings).fit(X, y)
    assert model.score(*waves(100, seed=1)) > 0.9
    assert model.loss_curve_[-1] < model.loss_curve_[0]
    unrelated = np.repeat(["fast", "slow"], 12)
    assert model.fit(X, unrelated).score(*waves(100, seed=1)) < 0.8


def test_a_prediction_depends_on_that_series_alone(fitted, waves):
    X = waves(60, seed=2)[0] + waves(60, seed=3)[0][::-1]  # both classes at once
    together = fitted.predict_proba(X)
    assert len(np.unique(together[:, 0])) > 10
    assert_array_equal(fitted.predict_proba(X[::-1])[::-1], together)
    assert_array_equal(np.vstack([fitted.predict_proba([each]) for each in X]), together)
    assert_array_equal(fitted.predict_proba([X[0], X[1, :30]])[0], together[0])


def test_one_seed_gives_one_model_and_torch_is_left_as_found(small, fitted, waves):
    X, y = waves()
    before = torch.get_rng_state(), torch.get_num_threads()
    with torch.no_grad():
        assert_array_equal(small().fit(X, y).predict_proba(X), fitted.predict_proba(X))
    assert not np.array_equal(small(random_state=1).fit(X, y).loss_curve_, fitted.loss_curve_)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]


def test_offsets_and_gains_that_mean_nothing_are_ignored(small, waves):
    def raw(seed):
        X, y = waves(40, seed)
        rng = np.random.default_rng(seed)
        return X * 10 ** rng.uniform(-2, 3, (40, 1)) + rng.normal(0, 1e5, (40, 1)), y

    assert small().fit(*raw(0)).score(*raw(1)) > 0.9


@pytest.mark.parametrize("change", [lambda x: x + 1e-6, lambda x: 2 * x], ids=["level", "size"])
def test_offsets_and_gains_that_tell_the_class_are_kept(small, change):
    def noise(seed):
        X, y = np.random.default_rng(seed).normal(0, 1e-6, (40, 50)), np.arange(40) % 2
        return np.where(y[:, None], change(X), X) + 5, y

    assert small().fit(*noise(0)).score(*noise(1)) > 0.9


def test_channels_unequal_lengths_and_gaps(small, waves):
    def messy(seed, longest):
        X, y = waves(40, seed, longest)
        rng = np.random.default_rng(seed)
        X = np.stack([rng.normal(0, 1000, X.shape), X, np.ones(X.shape)], axis=1)
        X[rng.random(X.shape) < 0.1] = np.nan
        X[0, 0] = np.nan
        return [each[:, : rng.integers(25, longest + 1)] for each in X], y

    model = small(epochs=40).fit(*messy(0, 60))
    X, y = messy(1, 70)
    assert model.score(X, y) > 0.85
    padded = [np.pad(each, [(0, 0), (0, 70 - each.shape[1])], constant_values=np.nan) for each in X]
    assert_array_equal(model.predict_proba(np.array(padded)), model.predict_proba(X))


@pytest.mark.parametrize(("name", "least"), [("BasicMotions", 0.95), ("UnitTest", 0.85)])
def test_real_unnormalised_series(shared, name, least):
    train, test = (
        cortex_sim.read_dataset(shared / "formats" / f"{name}_{split}.ts")
        for split in ("TRAIN", "TEST")
    )
    model = cortex_sim.MTSNNClassifier(epochs=40, random_state=0, progress=False)
    assert model.fit(*train).score(*test) >= least


def test_prediction_holds_no_more_for_more_series(fitted):
    def peak(count):
        X = np.random.default_rng(0).normal(size=(count, 40))
        with torch.profiler.profile(profile_memory=True) as profile:
            tracemalloc.start()
            fitted.predict_proba(X)
            arrays = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return arrays, max(event.cpu_memory_usage for event in profile.events())

    few, many = peak(1000), peak(10_000)
    assert many[0] - few[0] < 9000 * 2 * 8 * 4  # the answers, and softmax's copies of them
    assert many[1] == few[1]


@pytest.mark.parametrize(
    ("X", "parameters", "cause"),
    [
        ([[1, 2], [1, np.inf]], {}, "series 1 holds infinity"),
        ([[1, 2], [np.nan, np.nan]], {}, "series 1 has no values"),
        ([[1, 2], []], {}, "series 1 has no values"),
        ([np.ones((2, 3)), np.ones((1, 4))], {}, "same channels"),
        (np.ones((2, 5)), {}, "every value is the same"),
        (np.ones((2, 2, 2, 2)), {}, "expected series of shape"),
        (["a fine film", "dull"], {}, "not text"),
        (np.eye(3), {}, "3 samples but 2 labels"),
        (np.eye(2, inputs.MAX_LENGTH + 1), {}, "the limits are"),
        (np.eye(2), {"timesteps": (1, 3, 5)}, "do not rise"),
        (np.eye(2), {"timesteps": (5, 3)}, "three whole numbers"),
        (np.eye(2), {"neuron": "adex"}, "'neuron' parameter"),
    ],
)
def test_bad_input_is_named(small, X, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        small(**parameters).fit(X, [0, 1])


def test_series_unlike_the_training_sets_are_refused(fitted):
    with pytest.raises(ValueError, match="expecting 40"):
        fitted.predict(np.ones((2, 41)))
    with pytest.raises(ValueError, match="have 2 channels"):
        fitted.predict(np.ones((2, 2, 40)))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a CUDA card")
def test_asking_for_a_missing_card_fails(small, waves):
    with pytest.raises(ValueError, match="no CUDA card"):
        small(device="cuda").fit(*waves())


@pytest.mark.parametrize("seed", [0, None])
def test_an_interrupted_fit_resumes_to_the_same_model(small, waves, tmp_path, monkeypatch, seed):
    X, y = waves()
    calls, update = [], Learner.update

    def counted(learner):
        calls.append(None)
        if len(calls) == 70:
            raise KeyboardInterrupt
        update(learner)

    monkeypatch.setattr(Learner, "update", counted)
    np.random.seed(0)  # noqa: NPY002 - what random_state=None draws from
    with pytest.raises(KeyboardInterrupt, match="will resume from"):
        small(checkpoint=tmp_path, random_state=seed).fit(X, y)
    left = list(tmp_path.iterdir())
    small(checkpoint=tmp_path, random_state=seed, epochs=2).fit(X, y)
    small(checkpoint=tmp_path, random_state=seed).fit(X[::-1], y)
    assert list(tmp_path.iterdir()) == left

    before = len(calls)
    resumed = small(checkpoint=tmp_path, random_state=seed).fit(X, y)
    assert len(calls) - before <= 100 - 69
    assert_array_equal(resumed.predict_proba(X), small().fit(X, y).predict_proba(X))
    assert not list(tmp_path.iterdir())


def test_a_killed_fit_leaves_a_checkpoint(small, waves, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_SECONDS_APART", 0)
    monkeypatch.setattr(Learner, "fold", lambda _: sys.exit(9))
    with pytest.raises(SystemExit):
        small(checkpoint=tmp_path).fit(*waves())
    [path] = tmp_path.iterdir()
    with pytest.raises(ValueError, match="checkpoint"):
        cortex_sim.load(path)


def test_a_saved_model_predicts_the_same(fitted, waves, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = cortex_sim.load(tmp_path / "model")
    assert loaded.get_params() == fitted.get_params() | {"device": "auto"}
    assert_array_equal(loaded.predict_proba(waves()[0]), fitted.predict_proba(waves()[0]))
    assert_array_equal(loaded.loss_curve_, fitted.loss_curve_)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_files_of_format_1_still_give_their_answers(recipe):
    expected = json.loads((SAVED / "format-1-mtsnn.json").read_text())
    model = cortex_sim.load(SAVED / f"format-1-mtsnn-{recipe}.cortex")
    assert_allclose(model.predict_proba(expected["X"]), expected[recipe], atol=1e-9)


def test_a_file_of_format_3_still_gives_its_answers():
    expected = json.loads((SAVED / "format-3.json").read_text())["mtsnn"]
    model = cortex_sim.load(SAVED / "format-3-mtsnn.cortex")
    assert model.networks_[1].architecture.positional
    assert_allclose(model.predict_proba(expected["X"]), expected["shares"], atol=1e-9)


def test_a_small_mark_on_a_shape_that_all_share_is_learned(small):
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    X = rng.normal(size=60).cumsum() + rng.normal(0, 0.002, (90, 60))
    X += 0.004 * (np.arange(60) // 20 == y[:, None])
    model = small()
    assert model.fit(X[:30], y[:30]).score(X[30:], y[30:]) > 0.9
    model.set_params(recipe=replace(model.recipe, varied=False))
    assert model.fit(X[:30], y[:30]).score(X[30:], y[30:]) < 0.7


def test_a_missing_pytorch_gives_its_install_command():
    code = "import sys, cortex_sim; sys.modules['torch'] = None; cortex_sim.MTSNNClassifier"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install torch" in done.stderr.splitlines()[-1]
