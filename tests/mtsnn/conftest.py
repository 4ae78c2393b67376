"""The paper's algorithms as printed, for autograd to differentiate."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from cortex_sim import MTSNNClassifier
from cortex_sim.mtsnn.recipes import RECIPES


def algorithm_2(currents, gamma, delta, leak, v=0.0, theta=1.0, fatigue=0.0):
    spikes = []
    for t, x in enumerate(currents.unbind(1), 1):
        h = v + leak * (x - v) if leak else v + x
        smooth = torch.atan(math.pi * (h - theta)) / math.pi + 0.5  # Eq. 10, with k = 2
        fired = (h >= theta).to(x.dtype)
        spikes.append(fired + (smooth - smooth.detach()))
        v = h - theta * fired
        fatigue = torch.clamp(fatigue + gamma * fired - delta * (1 - fired), min=0)
        theta = theta + fatigue * t
    return torch.stack(spikes, 1)


def algorithm_1(spikes, keep):
    rows = []
    for sample in spikes:
        rates = [float(step.detach().sum()) for step in sample]
        top = sorted(range(len(rates)), key=lambda t: (-rates[t], t))[:keep]
        mask = torch.tensor([t in top for t in range(len(rates))])
        rows.append(sample[mask])
    return torch.stack(rows)


@pytest.fixture(scope="session")
def paper():
    return SimpleNamespace(neurons=algorithm_2, mask=algorithm_1)


@pytest.fixture(scope="session")
def waves():
    """``waves(n, seed)``: noisy sine waves of two periods."""

    def make(count=24, seed=0, length=40):
        rng = np.random.default_rng(seed)
        y = np.array(["fast", "slow"] * (count // 2))
        periods = np.where(y == "fast", 1.2, 3.0)[:, None]
        X = np.sin(np.arange(length) / periods + rng.uniform(0, 7, (count, 1)))
        return X + rng.normal(0, 0.2, X.shape), y

    return make


@pytest.fixture(scope="session")
def small():
    def make(recipe="default", **parameters):
        networks = min(RECIPES[recipe].networks, 2)
        smaller = replace(RECIPES[recipe], networks=networks, channels=(16, 16, 24, 24))
        usual = {"epochs": 25, "random_state": 0, "progress": False, "device": "cpu"}
        return MTSNNClassifier(recipe=smaller, **usual | parameters)

    return make


@pytest.fixture(scope="session")
def fitted(small, waves):
    return small().fit(*waves())
