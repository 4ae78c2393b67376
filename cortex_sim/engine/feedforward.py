"""The exact step of linear equations that do not feed back, such as a membrane and its currents.

Brian2 finds this from a Jordan form, which takes SymPy about a second. Here it follows by
substitution, from the variables that depend on no other to those that depend on them.
"""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import sympy
from brian2 import Equations
from brian2.equations.codestrings import is_constant_over_dt
from brian2.parsing.sympytools import sympy_to_str
from brian2.stateupdaters.base import UnsupportedEquationsException
from brian2.stateupdaters.exact import get_linear_system

_MOST_TERMS = 200


def solve(equations: Equations, variables: Mapping[str, Any]) -> str | None:
    """Abstract code for one step, or None if the equations are of another kind."""
    if equations.is_stochastic:
        return None
    try:
        names, matrix, constants = get_linear_system(equations, variables)
        rows = range(len(names))
        inputs = {i: [j for j in rows if j != i and matrix[i, j] != 0] for i in rows}
        order = list(TopologicalSorter(inputs).static_order())
    except (UnsupportedEquationsException, CycleError):
        return None
    dt = variables["dt"].get_value()[0] if "dt" in variables else None
    if not all(is_constant_over_dt(entry, variables, dt) for entry in [*matrix, *constants]):
        return None

    # Each variable is its resting value plus a sum of factor * exp(rate * t) * (distance of
    # variable j from its own rest). `modes` maps (rate, j) to that factor.
    rest: dict[int, Any] = {}
    modes: dict[int, dict[tuple[Any, int], Any]] = {}
    for i in order:
        rate = matrix[i, i]
        if rate == 0:
            return None
        rest[i] = sympy.factor(
            -(constants[i] + sum(matrix[i, j] * rest[j] for j in inputs[i])) / rate
        )
        modes[i] = {(rate, i): sympy.S.One}
        for j in inputs[i]:
            for (other, origin), factor in modes[j].items():
                if sympy.cancel(other - rate).is_zero or len(modes[i]) > _MOST_TERMS:
                    return None
                gain = sympy.factor(matrix[i, j] * factor / (other - rate))
                for key, change in (((other, origin), gain), ((rate, origin), -gain)):
                    modes[i][key] = modes[i].get(key, 0) + change

    step = sympy.Symbol("dt", real=True, positive=True)
    lines = []
    for i in rows:
        weights = [
            sum(f * sympy.exp(r * step) for (r, o), f in modes[i].items() if o == j) for j in rows
        ]
        offset = rest[i] - sum(weight * rest[j] for j, weight in enumerate(weights))
        terms = [f"({sympy_to_str(w)}) * {names[j]}" for j, w in enumerate(weights) if w != 0]
        terms += [f"({sympy_to_str(offset)})"] * (offset != 0)
        lines.append(f"_{names[i]} = {' + '.join(terms)}")
    return "\n".join([*lines, *(f"{name} = _{name}" for name in names)])
