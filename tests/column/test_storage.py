import errno
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cortex_sim
from cortex_sim.encoders import ValueEncoder

SAVED = Path(__file__).parents[1] / "saved"


def test_a_saved_model_predicts_the_same(trained, reviews, tmp_path):
    path = tmp_path / "my 'model' 1"
    trained.save(path)
    assert list(tmp_path.iterdir()) == [path]
    loaded = cortex_sim.load(path)
    assert loaded.get_params() == trained.get_params()
    assert_array_equal(loaded.predict_proba(reviews[0]), trained.predict_proba(reviews[0]))
    assert_array_equal(loaded.history_, trained.history_)


def test_colour_images_an_encoder_object_and_object_labels_survive(tmp_path):
    X = np.random.default_rng(0).integers(256, size=(6, 4, 4, 3), dtype=np.uint8)
    y = np.array(["é", "b"] * 3, dtype=object)
    model = cortex_sim.ColumnClassifier(
        ValueEncoder(window=12), hidden=50, epochs=np.int64(2), progress=False
    )
    model.fit(X, y).save(tmp_path / "model")
    loaded = cortex_sim.load(tmp_path / "model")
    assert loaded.encoder.window == 12
    assert loaded.classes_.dtype == object
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("name", ["words", "values"])
def test_files_of_format_1_still_give_their_answers(name):
    expected = json.loads((SAVED / "format-1.json").read_text())[name]
    model = cortex_sim.load(SAVED / f"format-1-{name}.cortex")
    assert_allclose(model.predict_proba(expected["X"]), expected["shares"], atol=1e-9)


@pytest.mark.parametrize(
    "name", ["differences", "frames", "delta", "images", "ttfs", "gaussian", "hybrid"]
)
def test_files_of_format_2_still_give_their_answers(name):
    expected = json.loads((SAVED / "format-2.json").read_text())[name]
    model = cortex_sim.load(SAVED / f"format-2-{name}.cortex")
    # Another CPU can round a picture's means otherwise, which moves a spike or two.
    assert_allclose(model.predict_proba(expected["X"]), expected["shares"], atol=0.01)


def test_damage_anywhere_is_an_error_or_harmless(trained, tmp_path):
    path = tmp_path / "model"
    trained.save(path)
    whole = path.read_bytes()
    for size in range(0, len(whole), 251):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="cut short"):
            cortex_sim.load(path)
    for place in range(0, len(whole), 37):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        try:
            loaded = cortex_sim.load(path)
        except ValueError as error:
            assert str(path) in str(error)
        else:
            assert_array_equal(loaded.weights_.readout, trained.weights_.readout)


def test_a_newer_format_and_a_pickle_are_refused(tmp_path):
    document = json.dumps({"format_version": 99, "kind": "column"}).encode()
    np.savez(tmp_path / "new.npz", document=np.frombuffer(document, np.uint8))
    with pytest.raises(ValueError, match="needs a newer cortex_sim"):
        cortex_sim.load(tmp_path / "new.npz")
    np.savez(tmp_path / "pickle.npz", document=np.array([{}], dtype=object))
    with pytest.raises(ValueError, match="allow_pickle=False"):
        cortex_sim.load(tmp_path / "pickle.npz")


def test_a_full_disk_leaves_the_old_file_whole(trained, tmp_path, monkeypatch):
    def fill_disk(file, **_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model"
    path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez_compressed", fill_disk)
    with pytest.raises(OSError, match="No space"):
        trained.save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
