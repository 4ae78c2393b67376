"""The shallow layer that weighs the column's scores against the transformer's."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

Scores = NDArray[np.float64]

_FLAT = 1e-9
_PENALTY = 0.1  # on the weights of scores of unit spread


def fit_weights(scores: Scores, labels: NDArray[np.intp]) -> Scores:
    """The weights, none negative, whose sum of ``(halves, samples, classes)`` best predicts labels.

    So few parameters can be fitted on a few dozen samples, and can switch either half off.
    """
    centred = scores - scores.mean(axis=-1, keepdims=True)
    spreads = np.sqrt(np.mean(centred**2, axis=(1, 2)))
    spreads[spreads < _FLAT] = np.inf  # a half that told no class from another gets no weight
    unit, right = centred / spreads[:, None, None], np.eye(scores.shape[2])[labels]

    def loss(weights: Scores) -> tuple[float, Scores]:
        logs = log_softmax(np.tensordot(weights, unit, 1), axis=1)
        slope = np.tensordot(unit, np.exp(logs) - right, 2) + 2 * _PENALTY * weights
        return _PENALTY * weights @ weights - np.sum(right * logs), slope

    # The lower bound keeps a ranking even where neither half has shown any skill.
    bounds = [(1e-3, None)] * len(scores)
    best: Scores = minimize(loss, np.ones(len(scores)), jac=True, bounds=bounds).x
    return best / spreads
