import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.base import clone
from transformers import AutoModel, AutoTokenizer

import cortex_sim
from cortex_sim import ColumnClassifier, HybridClassifier
from cortex_sim.hybrid.joining import fit_weights
from cortex_sim.hybrid.transformer import DEFAULTS, Transformer
from experiments import clips

NEW = ["a magnificent, uplifting film", "utterly dreadful", "the plot was great", "boring"]


def hybrid(**parameters):
    column = ColumnClassifier(hidden=200, epochs=10)
    return HybridClassifier(
        **{"column": column, "random_state": 0, "progress": False, **parameters}
    )


@pytest.fixture(scope="module")
def fitted(reviews):
    return hybrid().fit(*reviews)


def test_the_transformer_knows_words_that_the_column_does_not(fitted):
    assert fitted.predict(NEW).tolist() == ["good", "bad", "good", "bad"]
    assert fitted.column_.predict(NEW[2:]).tolist() == ["good", "bad"]


def test_a_sentences_vector_is_its_own_mean_token_whatever_the_batch():
    name, sentences = DEFAULTS["sentences"], ["one", "a far longer sentence than that"]
    with torch.no_grad():
        tokens = AutoTokenizer.from_pretrained(name)(sentences[0], return_tensors="pt")
        mean = AutoModel.from_pretrained(name)(**tokens).last_hidden_state[0].mean(0)
    found = Transformer(name, "sentences", False).embed(sentences, 255)[0]
    assert_allclose(found, (mean / mean.norm()).numpy(), atol=1e-5)


def test_the_halves_are_weighed_by_held_out_scores():
    """Each sentence has a word of its own, so the column is right on all that it was trained on."""
    X, y = [f"{k}x" for k in range(60)], np.random.default_rng(0).permutation(60) % 2
    model = hybrid().fit(X, y)
    assert model.column_.score(X, y) > 0.95
    assert model.held_out_accuracy_.max() < 0.7


def test_the_weights_recover_those_of_the_true_model():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3, 5000, 4)) * [[[100]], [[1]], [[1]]]
    labels = (0.02 * scores[0] + scores[1] + rng.gumbel(size=(5000, 4))).argmax(axis=1)
    assert_allclose(fit_weights(scores, labels) * [100, 1, 1], [2, 1, 0], atol=0.12)


def test_on_video_the_column_supplies_the_order_of_frames():
    X, y = clips.sweeps(3, 0)
    X, y = [each[4:8][::k] for each in X[::2] for k in (1, -1)], ["right", "left"] * 2
    model = hybrid(column=ColumnClassifier(epochs=30), folds=2).fit(X * 2, y * 2)
    logits = model.half_scores(X)["transformer"]
    assert_allclose(logits[0], logits[1], atol=1e-3)
    assert model.predict(X).tolist() == y


def test_images_of_any_scale():
    X = np.zeros((6, 12, 12))
    for k, each in enumerate(X):
        (each.T if k % 2 else each)[3 + k // 2 : 6 + k // 2] = 0.5
    assert hybrid().fit(X[:4], [0, 1, 0, 1]).half_scores(X[4:])["transformer"].argmax(
        1
    ).tolist() == [0, 1]


def test_a_saved_model_answers_the_same(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = cortex_sim.load(tmp_path / "model")
    assert_allclose(loaded.predict_proba(NEW[::-1])[::-1], fitted.predict_proba(NEW))
    assert clone(loaded).column.hidden == 200


def test_a_folder_works_and_a_change_to_it_is_noticed(fitted, reviews, tmp_path):
    encoder = AutoModel.from_pretrained(fitted.transformer_)
    encoder.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(fitted.transformer_).save_pretrained(tmp_path)
    model = hybrid(transformer=tmp_path).fit(*reviews)
    assert_allclose(model.predict_proba(NEW), fitted.predict_proba(NEW), atol=1e-4)
    encoder.encoder.layer[-1].output.LayerNorm.weight.data *= -1
    encoder.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="no longer the transformer"):
        model.predict(NEW)


@pytest.mark.parametrize(
    ("X", "y", "name", "cause"),
    [
        (np.eye(4), [0, 1, 0, 1], None, "not rows of numbers"),
        (NEW, [0, 0, 0, 1], None, "two samples of each class, but 1 has one"),
        (NEW, [0, 1, 0, 1], DEFAULTS["images"], "does not take sentences"),
        (NEW, [0, 1, 0, 1], "./no/such/folder", "cannot load the transformer"),
    ],
)
def test_bad_input_is_named(X, y, name, cause):
    with pytest.raises(ValueError, match=cause):
        hybrid(transformer=name).fit(X, y)


def test_a_half_with_flat_scores_gets_no_weight():
    labels = np.arange(20) % 2
    weights = fit_weights(np.array([np.full((20, 2), 40.0), np.eye(2)[labels]]), labels)
    assert weights[0] == 0 < weights[1]
