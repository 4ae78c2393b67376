"""Brian2's binomial function, which `PoissonInput` uses, in a form that vectorises."""

import inspect
from math import ceil, exp, floor, lgamma, log, log1p, sqrt
from typing import Any

import numpy as np
from brian2 import BinomialFunction
from numpy.typing import NDArray

_MOST_VALUES = 1 << 16


def parameters(function: Any) -> dict[str, float] | None:
    """``loc`` and ``scale`` where Brian2 takes the normal approximation, else ``n`` and ``p``.

    None for another function, or for a distribution that is too wide for a table.
    """
    if type(function) is not BinomialFunction:
        return None
    sampler = function.implementations["numpy"].get_code(None)
    found = {
        name: float(value) for name, value in inspect.getclosurevars(sampler).nonlocals.items()
    }
    if "n" in found and not (
        0 <= found["p"] <= 1 and len(_likely(found["n"], found["p"])) <= _MOST_VALUES
    ):
        return None
    return found


def alias_table(n: float, p: float) -> tuple[int, NDArray[np.uint64]]:
    """The smallest value, and Walker's table for ``cx::tabulated``, a power of 2 long."""
    values, n = _likely(n, p), int(n)
    mass = np.zeros(1 << (len(values) - 1).bit_length())
    mass[: len(values)] = [
        exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(p) + (n - k) * log1p(-p))
        if 0 < p < 1
        else k == n * p
        for k in values
    ]
    mass *= len(mass) / mass.sum()
    alias = np.arange(len(mass), dtype=np.uint64)
    light, heavy = list(np.flatnonzero(mass < 1)), list(np.flatnonzero(mass >= 1))
    while light and heavy:
        short = light.pop()
        alias[short] = heavy[-1]
        mass[heavy[-1]] -= 1 - mass[short]
        if mass[heavy[-1]] < 1:
            light.append(heavy.pop())
    thresholds = np.clip(mass * 2.0**48, 0, 2**48 - 1).astype(np.uint64)
    return values.start, thresholds << np.uint64(16) | alias


def _likely(n: float, p: float) -> range:
    """All values but those with a probability below about 1e-20."""
    reach = 10 * sqrt(n * p * (1 - p)) + 15
    return range(max(floor(n * p - reach), 0), min(ceil(n * p + reach), int(n)) + 1)
