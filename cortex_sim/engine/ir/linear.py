"""The exact step of linear differential equations, right for any values of their coefficients.

A closed form from computer algebra divides by the difference of two rates, or takes the root of a
discriminant, and so gives NaN for equal time constants or an oscillation. The forms here have no
such gaps. Where variables only feed forward, the step is a sum over the paths between them, each
weighted by a divided difference of exponentials. Otherwise it is a matrix exponential.
"""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise
from math import factorial

import numpy as np

from cortex_sim.engine.ir.arithmetic import (
    MATHS,
    ONE,
    UNIT,
    ZERO,
    add,
    applies,
    assume,
    compare,
    divide,
    is_small,
    maths,
    multiply,
    negative,
    polynomial,
    select,
    subtract,
    to_float,
    total,
)
from cortex_sim.engine.ir.nodes import (
    Apply,
    Call,
    Literal,
    MatrixEntry,
    MatrixExponential,
    Node,
    Symbol,
    walk,
)

type Terms = dict[Node, Node]
"""The coefficient of each variable in a linear expression. That of `UNIT` is the constant term."""
type System = Mapping[Node, Terms]
"""The terms of each variable's rate of change."""

_NEARLY_ZERO = Literal(1e-60)
_MOST_PATHS, _LONGEST_PATH, _MOST_SWITCHES = 64, 4, 2
# For a path of each length: the spread of exponents below which a series is used, and its terms.
_SERIES = {1: (1e-4, 3), 2: (0.05, 9), 3: (1.0, 18), 4: (1.0, 18)}
_ON_NUMBERS = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply}


def linear_terms(root: Node, variables: Collection[Node]) -> Terms | None:
    """Return `root` as a linear expression in `variables`, or None if it is not one."""
    found: dict[Node, Terms] = {}
    for node in walk([root]):
        if node in variables:
            found[node] = {node: UNIT}
        elif any(operand in found for operand in node.operands):
            if (terms := _combine(node, found)) is None:
                return None
            found[node] = terms
    return _terms_of(root, found)


def _terms_of(node: Node, found: Mapping[Node, Terms]) -> Terms:
    return found.get(node, {} if node is ZERO else {UNIT: node})


def _combine(node: Node, found: Mapping[Node, Terms]) -> Terms | None:
    match node:
        case Apply("negative", _, (operand,)):
            return {key: negative(factor) for key, factor in found[operand].items()}
        case Apply("add" | "subtract" as operator, _, (left, right)):
            terms = dict(_terms_of(left, found))
            for key, factor in _terms_of(right, found).items():
                if key in terms:
                    terms[key] = (add if operator == "add" else subtract)(terms[key], factor)
                else:
                    terms[key] = factor if operator == "add" else negative(factor)
            return terms
        case Apply("multiply", _, (left, right)) if (left in found) != (right in found):
            scale, linear = (right, left) if left in found else (left, right)
            return {key: multiply(scale, factor) for key, factor in found[linear].items()}
        case Apply("divide", _, (left, right)) if right not in found:
            return {key: multiply(divide(ONE, right), x) for key, x in found[left].items()}
        case Apply("select", _, (condition, yes, no)) if condition not in found:
            cases = _terms_of(yes, found), _terms_of(no, found)
            return {
                key: select(condition, *(case.get(key, ZERO) for case in cases))
                for key in {**cases[0], **cases[1]}
            }
    return None


def has_resting_point(system: System) -> bool:
    """Return whether the system's matrix can be inverted, for typical values of its constants."""
    rng = np.random.default_rng(0)
    values: dict[Node, float] = {}
    for node in walk(factor for terms in system.values() for factor in terms.values()):
        match node:
            case Literal(value):
                values[node] = value
            case Apply(operator, _, (left, right)) if operator in _ON_NUMBERS:
                values[node] = _ON_NUMBERS[operator](values[left], values[right])
            case Apply("divide", _, (left, right)) if values[right]:
                values[node] = values[left] / values[right]
            case Apply("negative", _, (operand,)):
                values[node] = -values[operand]
            case Apply("select", _, (_, yes, _)):
                values[node] = values[yes]
            case _:
                values[node] = rng.uniform(1, 2)
    matrix = np.array(
        [[values.get(terms.get(x, ZERO), 0) for x in system] for terms in system.values()]
    )
    scale = np.abs(matrix).max(axis=1, keepdims=True)
    usable = scale.all() and np.isfinite(matrix).all()
    return bool(usable and np.linalg.matrix_rank(matrix / scale) == len(system))


def exact_step(system: System, step: Node) -> dict[Node, Node]:
    """Return the value of each variable after a time of `step`."""
    factors = [factor for terms in system.values() for factor in terms.values()]
    switches = [x.operands[0] for x in factors if applies(x, "select") and x.operands[0].varies]
    if not 0 < len(set(switches)) <= _MOST_SWITCHES:
        return _solve(_with_finite_rates(system), step)
    # Solving for each case, such as refractory or not, keeps the exponentials out of the loop.
    yes, no = (exact_step(_assuming(system, switches[0], holds), step) for holds in (True, False))
    return {variable: select(switches[0], yes[variable], no[variable]) for variable in system}


def _assuming(system: System, condition: Node, holds: bool) -> System:
    return {
        variable: {
            key: known
            for key, factor in terms.items()
            if (known := assume(factor, condition, holds)) not in (ZERO, Literal(0))
        }
        for variable, terms in system.items()
    }


def _with_finite_rates(system: System) -> System:
    """Return the system with the limit of a short time constant in the place of one of 0."""
    rates = [terms[variable] for variable, terms in system.items() if variable in terms]
    divisors = {
        node.operands[1]
        for node in walk(rates, stop=_is_function)
        if applies(node, "divide") and not any(map(_is_function, walk([node.operands[1]])))
    }

    factors = [factor for terms in system.values() for factor in terms.values()]
    new: dict[Node, Node] = {}
    for node in walk(factors, stop=_is_function):
        operands = [new.get(operand, operand) for operand in node.operands]
        if applies(node, "divide") and node.operands[1] in divisors:
            operands[1] = select(compare("equal", operands[1], ZERO), _NEARLY_ZERO, operands[1])
        new[node] = node if _is_function(node) else node.with_operands(tuple(operands))
    return {x: {key: new[factor] for key, factor in terms.items()} for x, terms in system.items()}


def _is_function(node: Node) -> bool:
    return isinstance(node, Call) or applies(node, *MATHS)


def _solve(system: System, step: Node) -> dict[Node, Node]:
    paths = _paths(system)
    if paths is None:
        return _by_matrix_exponential(system, step)
    result = {}
    for variable in system:
        weights: dict[Node, list[Node]] = {}
        for path in paths[variable]:
            weight = _divided_difference([system.get(x, {}).get(x, ZERO) for x in path], step)
            for source, target in pairwise(path):
                weight = multiply(system[target][source], weight)
            weights.setdefault(path[0], []).append(weight)
        terms = [multiply(total(parts), origin) for origin, parts in weights.items()]
        result[variable] = to_float(total(terms))
    return result


def _paths(system: System) -> dict[Node, list[list[Node]]] | None:
    """Return the paths that lead to each variable, or None if they loop or are too many."""
    inputs = {x: [key for key in terms if key is not x] for x, terms in system.items()}
    paths: dict[Node, list[list[Node]]] = {}
    try:
        for variable in TopologicalSorter(inputs).static_order():
            before = [path for source in inputs.get(variable, []) for path in paths[source]]
            if len(before) > _MOST_PATHS or any(len(path) > _LONGEST_PATH for path in before):
                return None
            paths[variable] = [[*path, variable] for path in [[], *before]]
    except CycleError:
        return None
    return paths


def _divided_difference(rates: list[Node], step: Node) -> Node:
    """Return the divided difference of ``exp(rate * step)`` over `rates`, which may be equal."""
    rates = [to_float(rate) for rate in rates]
    column = [UNIT if rate is ZERO else maths("exp", multiply(rate, step)) for rate in rates]
    if len(rates) == 1:
        return column[0]
    if len(rates) == 2 and rates[1] is ZERO:
        rates, column = rates[::-1], column[::-1]
    if len(rates) > 2:
        # Once they are sorted, the two ends of any stretch are the farthest apart.
        for i, j in combinations(range(len(rates)), 2):
            swap = compare("greater", rates[i], rates[j])
            for row in (rates, column):
                row[i], row[j] = select(swap, row[j], row[i]), select(swap, row[i], row[j])
    exponentials, (near, terms) = column, _SERIES[len(rates) - 1]
    for order in range(1, len(rates)):
        previous, column = column, []
        for first in range(len(rates) - order):
            gaps = [_gap(rate, rates[first]) for rate in rates[first + 1 : first + order + 1]]
            exponents = [multiply(gap, step) for gap in gaps]
            series = multiply(exponentials[first], _series(exponents, terms))
            for _ in range(order):
                series = multiply(series, step)
            quotient = divide(subtract(previous[first + 1], previous[first]), gaps[-1])
            close = is_small(exponents[-1], near)
            column.append(select(close, series, quotient))
    return column[0]


def _gap(rate: Node, base: Node) -> Node:
    return rate if base is ZERO else subtract(rate, base)


def _series(points: list[Node], terms: int) -> Node:
    """Return the Taylor series of the divided difference of exp over 0 and `points`."""
    if len(points) == 1:
        return polynomial([1 / factorial(m + 1) for m in range(terms)], points[0])
    # `sums[m]` becomes the sum of all products of m of the points, with repeats.
    sums: list[Node] = [UNIT]
    for point in points:
        for degree in range(1, terms):
            product = multiply(point, sums[degree - 1])
            sums[degree : degree + 1] = [total([*sums[degree : degree + 1], product])]
    order = len(points)
    return total([multiply(Literal(1 / factorial(m + order)), x) for m, x in enumerate(sums)])


def _by_matrix_exponential(system: System, step: Node) -> dict[Node, Node]:
    # Each constant term is one more variable, which never changes. It can then differ between
    # elements while the matrix stays the same for all.
    rows: dict[Node, Terms] = {variable: dict(terms) for variable, terms in system.items()}
    start: dict[Node, Node] = {variable: variable for variable in system}
    for number, variable in enumerate(system):
        if UNIT in rows[variable]:
            constant = Symbol(f"constant term {number}")
            start[constant] = rows[variable].pop(UNIT)
            rows[variable][constant], rows[constant] = UNIT, {}
    entries = (multiply(row[x], step) if x in row else ZERO for row in rows.values() for x in rows)
    exponential = MatrixExponential(len(rows), tuple(entries))
    return {
        variable: total(
            [
                multiply(MatrixEntry(row * len(rows) + column, (exponential,)), start[origin])
                for column, origin in enumerate(rows)
            ]
        )
        for row, variable in enumerate(system)
    }
