"""The distributions of random numbers that take parameters."""

from math import ceil, exp, floor, inf, lgamma, log, log1p, sqrt

import numpy as np
from numpy.typing import NDArray

from cortex_sim.engine.ir.arithmetic import (
    ZERO,
    add,
    checked,
    maths,
    multiply,
    polynomial,
    to_float,
)
from cortex_sim.engine.ir.nodes import Literal, Node, Parameter, Random, Rule, Site
from cortex_sim.engine.storage.buffers import Buffer

_MOST_VALUES = 1 << 16  # that a table can tell apart
_POISSON_MEAN = Rule(ValueError, "the mean of poisson() must be from 0 to {high}, but is {value}")


def poisson(site: Site, element: Node, mean: Node, when: Node) -> Node:
    """Return a Poisson number with the given `mean`, which is checked where `when` holds."""
    mean = checked(to_float(mean), ZERO, Literal(1e15), _POISSON_MEAN, when)
    return Random("poisson", site, None, (element, mean))


def normal(site: Site, element: Node, mean: float, deviation: float) -> Node:
    """Return a normal number."""
    standard = Random("normal", site, None, (element,))
    return add(Parameter(mean), multiply(Parameter(deviation), standard))


def binomial(site: Site, element: Node, n: float, p: float) -> Node:
    """Return the number of successes in `n` trials, each with probability `p`.

    Raises
    ------
    ValueError
        If `n` is not a count, or `p` is not a probability.
    """
    if not (0 <= n < inf and n == int(n) and 0 <= p <= 1):
        raise ValueError(
            f"a binomial number needs a whole n from 0 up and p from 0 to 1, not n={n:g}, p={p:g}"
        )
    deviation = sqrt(n * p * (1 - p))
    reach = 10 * deviation + 15  # Values beyond this have a probability below about 1e-20.
    values = range(max(floor(n * p - reach), 0), min(ceil(n * p + reach), int(n)) + 1)
    if len(values) > _MOST_VALUES:
        # So wide a distribution is a skewed normal one, to about one part in 1e7.
        skew = (1 - 2 * p) / 6
        standard = Random("normal", site, None, (element,))
        return maths("floor", polynomial([n * p - skew + 0.5, deviation, skew], standard))
    table = Buffer.of(_alias_table(int(n), p, values))
    return add(Parameter(values.start), Random("tabulated", site, table, (element,)))


def _alias_table(n: int, p: float, values: range) -> NDArray[np.uint64]:
    """Return Walker's table for ``cx::tabulated``, whose length is a power of 2, from 32 up."""
    mass = np.zeros(max(1 << (len(values) - 1).bit_length(), 32))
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
    return thresholds << np.uint64(16) | alias
