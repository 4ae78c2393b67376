"""Checks of a backend against the CPU engine. Each raises `AssertionError`, or says what agreed."""

from dataclasses import replace
from typing import Any

import numpy as np
from brian2 import Network, second
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

import cortex_sim
from cortex_sim.backends import use_backend
from cortex_sim.engine.adapter.public import last_run_time
from experiments.benchmarks import standard


def simulate(backend: str, name: str, seconds: float, scale: int = 1) -> tuple[Any, float]:
    """The spike monitor of a standard network, and the seconds of its loop."""
    with use_backend(backend, seed=1) as device:
        objects = getattr(standard, name)(scale)
        Network(objects).run(seconds * second, namespace={})
        return objects[-1], last_run_time(device)


def same_spikes(backend: str, name: str = "cuba") -> str:
    """Without noise. The run is short, since these networks are chaotic and exp() rounds apart."""
    ours, theirs = (simulate(each, name, 0.05)[0] for each in ("cpu", backend))
    assert ours.num_spikes > 500
    assert_array_equal(theirs.i[:], ours.i[:])
    assert_array_equal(theirs.t_[:], ours.t_[:])
    return f"{name}: the same {ours.num_spikes:,} spikes"


def same_statistics(backend: str, name: str = "stdp") -> str:
    """With noise, which each backend draws in its own way."""
    seconds = 2 * standard.SECONDS[name]
    counts = [simulate(each, name, seconds)[0].count[:] for each in ("cpu", backend)]
    ours, theirs = (each.mean() / seconds for each in counts)
    assert ours > 1
    assert_allclose(theirs, ours, rtol=0.1)
    assert_allclose(counts[1].std(), counts[0].std(), rtol=0.35)
    return f"{name}: {theirs:.1f} Hz, and {ours:.1f} Hz on the CPU"


def column(backend: str, samples: int = 1200, **parameters: Any) -> str:
    """It learns as well, and the same weights give the same answers."""
    digits = load_digits()
    X, y = digits.images, digits.target
    X_test, y_test = X[-samples // 3 :], y[-samples // 3 :]
    models = [
        cortex_sim.ColumnClassifier(backend=each, random_state=0, progress=False, **parameters)
        for each in ("cpu", backend)
    ]
    ours, theirs = (each.fit(X[:samples], y[:samples]).score(X_test, y_test) for each in models)
    assert ours > 0.5
    assert_allclose(theirs, ours, atol=0.03)
    shares = models[1].predict_proba(X_test)
    assert_allclose(shares, models[1].set_params(backend="cpu").predict_proba(X_test))
    return f"column: {theirs:.3f} right, and {ours:.3f} on the CPU"


def mtsnn(backend: str) -> str:
    """An exported MT-SNN fires the same spikes in every layer."""
    from cortex_sim.mtsnn.recipes import RECIPES

    X, y = np.random.default_rng(0).normal(size=(12, 30)).cumsum(axis=1), np.arange(12) % 2
    recipe = replace(RECIPES["default"], networks=1, channels=(8, 8, 8, 8))
    model = cortex_sim.MTSNNClassifier(recipe=recipe, epochs=3, random_state=0, progress=False)
    model.fit(X, y)
    ours, theirs = (model.to_network(each).record(X).spikes for each in ("cpu", backend))
    for layer, spikes in ours.items():
        assert spikes.any()
        assert_array_equal(theirs[layer], spikes, err_msg=layer)
    return f"MT-SNN: the same {sum(each.sum() for each in ours.values()):,} spikes"
