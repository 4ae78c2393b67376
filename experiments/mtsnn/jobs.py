"""The jobs of the MT-SNN experiments. Each trains one model on a split, and scores it."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from cortex_sim import MTSNNClassifier
from cortex_sim.data.series_arrays import check_series
from cortex_sim.mtsnn.architecture import Architecture
from cortex_sim.mtsnn.hardware import choose_device
from cortex_sim.mtsnn.prediction import Predictor
from cortex_sim.mtsnn.recipes import RECIPES
from cortex_sim.mtsnn.training import Learner, learn
from experiments.sets import Split


def settings(quick: bool, recipe: str = "default", **changes: Any) -> dict[str, Any]:
    """A classifier's parameters in full, so that a change to a default is a change of settings."""
    parameters = MTSNNClassifier().get_params()
    own = {name: changes.pop(name, parameters[name]) for name in ("timesteps", "neuron")}
    chosen = replace(RECIPES[recipe], **changes)
    if quick:
        return own | {"recipe": replace(chosen, networks=1), "epochs": 2}
    return own | {"recipe": chosen}


def score(split: Split, seed: int, **parameters: Any) -> dict[str, Any]:
    """The error of the last epoch's model, on every test case."""
    model = _fit(split[0], split[2], seed, parameters)
    return {"error": 1 - model.score(split[1], split[3]), "classes": len(model.classes_)}


def learning_curve(split: Split, seed: int, points: int, **parameters: Any) -> dict[str, Any]:
    """The test accuracy at `points` moments of one fit. Only the last is the model's score."""
    X, X_test, y, y_test = split
    classes, preparation, lesson = MTSNNClassifier(**parameters).plan(X, y)
    device, series = choose_device("auto"), check_series(X_test)
    learners = [Learner(lesson, seed, k, device) for k in range(lesson.recipe.networks)]
    shares, accuracies = np.arange(1, points + 1) / points, []
    for share in shares:
        learn(learners, round(share * lesson.updates), lambda: None)
        scores = Predictor([each.fold() for each in learners], device).scores(preparation, series)
        accuracies.append(np.mean(classes[scores.argmax(axis=1)] == y_test))
    return {"epochs": shares * lesson.epochs, "accuracy": np.array(accuracies)}


def noisy_accuracy(
    split: Split, seed: int, level: float, test_levels: list[float], **parameters: Any
) -> list[float]:
    """With Gaussian noise of `level` on the training series, and each of `test_levels` in turn."""
    X, X_test, y, y_test = split
    rng = np.random.default_rng(seed)
    noise, test_noise = (rng.standard_normal(each.shape) for each in (X, X_test))
    model = _fit(X + level * noise, y, seed, parameters)
    return [model.score(X_test + each * test_noise, y_test) for each in test_levels]


def scarce_accuracy(split: Split, seed: int, share: float, **parameters: Any) -> dict[str, Any]:
    """Trained on `share` of each class, and at least one case of it."""
    X, X_test, y, y_test = split
    rows = subset(y, share, seed)
    model = _fit(X[rows], y[rows], seed, parameters)
    return {"accuracy": model.score(X_test, y_test), "cases": len(rows)}


def subset(y: Any, share: float, seed: int) -> Any:
    """The rows of `share` of each class, in order."""
    rng = np.random.default_rng(seed)
    classes = (rng.permutation(np.flatnonzero(y == label)) for label in np.unique(y))
    return np.sort(np.concatenate([rows[: max(round(share * len(rows)), 1)] for rows in classes]))


def operations(split: Split, seed: int, cases: int, **parameters: Any) -> dict[str, Any]:
    """The mean work of a prediction on the simulator, over the first `cases` test cases."""
    X, X_test, y, y_test = split
    model = _fit(X, y, seed, parameters)
    run = model.to_network().run(X_test[:cases])
    return {
        "accuracy": model.score(X_test, y_test),
        "additions": run.synaptic_operations.mean(),
        "encoder": run.encoder_multiplications,
        "relu": sum(dense_products(each.architecture) for each in model.networks_),
    }


def dense_products(architecture: Architecture) -> int:
    """The multiply-adds after the encoder, of one pass through the same layers with ReLU."""
    positions = {block.name: block.positions for block in architecture.blocks} | {"output": 1}
    return sum(
        int(np.prod(shape)) * positions.get(name.split(".")[0], 0)
        for name, shape in architecture.filters().items()
    )


def encoder_spikes(split: Split, seed: int, **parameters: Any) -> dict[str, Any]:
    """The encoder's spikes for the first test case, and their share by timestep over all cases."""
    X, X_test, y, y_test = split
    model, fired = _fit(X, y, seed, parameters), []

    def observe(layer: str, spikes: torch.Tensor) -> None:
        if layer == "encoder":
            fired.append(spikes.bool().numpy())

    predictor = Predictor(model.networks_[:1], torch.device("cpu"), observe=observe)
    predictor.scores(model.preparation_, check_series(X_test))
    spikes = np.concatenate(fired)
    return {
        "first": spikes[0],
        "shares": spikes.mean(axis=(0, 2, 3)),
        "accuracy": model.score(X_test, y_test),
    }


def _fit(X: Any, y: Any, seed: int, parameters: dict[str, Any]) -> MTSNNClassifier:
    return MTSNNClassifier(random_state=seed, progress=False, **parameters).fit(X, y)
