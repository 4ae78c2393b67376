"""The constants that suit each kind of input."""

from typing import Any, NamedTuple

import numpy as np

_MOST_HIDDEN = 10_000
_BALANCED = {"column_bias": 9.0, "balance": 1.0}


class Regime(NamedTuple):
    """Drives are the nA that a neuron receives in 16 steps, for a hidden one at its busiest."""

    hidden: int
    fan_in: int
    hidden_drive: float
    column_drive: float
    constants: dict[str, Any]
    """Other fields of `Design`."""


def for_rare_features(inputs: int, hidden: int | None) -> Regime:
    """Such as words. They must reach the columns almost unmixed, and are easy to overfit."""
    hidden = hidden or _between(min(2 * inputs, 800), inputs)
    return Regime(hidden, 2, 130, 140, {"column_bias": 4.0, "reward_step": 0.4, "stdp_rate": 3e-3})


def for_dense_features(inputs: int, hidden: int | None) -> Regime:
    """Such as pixels. A few neurons must find the common patterns, while many had best differ."""
    hidden = hidden or _between(800, inputs)
    scarcity = min(50 / hidden, 1)
    fan_in = min(round(32 * scarcity**0.25), max(inputs // 4, 6))
    constants = {"reward_step": 1.0, "stdp_rate": 2e-3 * scarcity, "hidden_rate": 0.3}
    return Regime(hidden, fan_in, 110, 800, _BALANCED | constants)


def for_sequences(inputs: int, hidden: int | None, steps: int) -> Regime:
    """With delays, a hidden neuron fires for a few inputs in one order, and not in another."""
    hidden = hidden or _between(int(np.clip(8 * inputs, 1000, 2000)), inputs)
    constants = {"reward_step": 1.5, "stdp_rate": 5e-4, "lateral_strength": 50.0}
    return Regime(hidden, 8, 60, 2000, _BALANCED | constants | {"longest_delay": steps // 2})


def _between(fewest: int, inputs: int) -> int:
    return int(np.clip(inputs, fewest, _MOST_HIDDEN))
