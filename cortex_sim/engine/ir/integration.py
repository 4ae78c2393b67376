"""Brian2's integration methods, applied to the equations as they are written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from cortex_sim.engine.ir.arithmetic import (
    UNIT,
    ZERO,
    add,
    divide,
    maths,
    multiply,
    subtract,
    to_float,
    total,
)
from cortex_sim.engine.ir.factoring import factored
from cortex_sim.engine.ir.linear import Terms, exact_step, has_resting_point, linear_terms
from cortex_sim.engine.ir.nodes import Call, Literal, Node, Random, Symbol, substitute, walk

type State = dict[Node, Node]
"""A value for each state variable."""

TIME = Symbol("the time")
HELD_TIME = Symbol("the time, in a function that is constant during a step")


@dataclass(frozen=True)
class Equations:
    """Differential equations over one time step.

    Attributes
    ----------
    rates
        The rate of change of each variable, in terms of the symbols of the variables, of the
        noise terms, and of `TIME` and `HELD_TIME`.
    noise
        A standard normal number for the symbol of each noise term.
    step
        The length of the step.
    """

    rates: State
    noise: Mapping[Node, Node]
    step: Node

    def at(self, values: State, state: State, later: Node | None = None) -> State:
        """Return `values` for another `state`, at a time that is `later` into the step."""
        symbols = dict(state)
        if later is not None:
            symbols |= {time: add(time, later) for time in (TIME, HELD_TIME)}
        new = substitute(values.values(), symbols)
        return {variable: new[value] for variable, value in values.items()}

    def change(self, state: State, later: Node | None = None) -> State:
        """Return how far each variable would move in one step, at its rate in `state`."""
        rates = self.at(self.rates, state, later)
        return {variable: multiply(self.step, rate) for variable, rate in rates.items()}


def _moved(change: State, share: Node = UNIT) -> State:
    # Factoring a stage here also spares the divisions where it goes into a user's function.
    return {x: add(x, factored(multiply(share, by)).value) for x, by in change.items()}


def _is_steady(value: Node) -> bool:
    """Return whether `value` would stay the same during a step if the variables did."""
    return not any(
        node is TIME
        or isinstance(node, Random)
        or (isinstance(node, Call) and node.function.stateful)
        for node in walk([value])
    )


def exact(equations: Equations, chosen: bool = True) -> State | None:
    """Solve linear equations with constant coefficients.

    Unless the user has `chosen` this method, it leaves equations that have no resting point to
    the next method, as Brian2 does.
    """
    system = {x: linear_terms(rate, equations.rates) for x, rate in equations.rates.items()}
    linear = {variable: terms for variable, terms in system.items() if terms is not None}
    if equations.noise or len(linear) < len(system):
        return None
    if not all(map(_is_steady, equations.rates.values())):
        return None
    return exact_step(linear, equations.step) if chosen or has_resting_point(linear) else None


def exponential_euler(equations: Equations) -> State | None:
    """Solve each equation exactly, with the other variables held, if it is then linear."""
    result: State = {}
    for variable, rate in equations.rates.items():
        terms = linear_terms(rate, [variable])
        if terms is None or equations.noise:
            return None
        result |= exact_step({variable: terms}, equations.step)
    return result


def rk2(equations: Equations) -> State | None:
    """Take the rates at the midpoint of the step."""
    if equations.noise:
        return None
    half = Literal(0.5)
    midpoint = _moved(equations.change({}), half)
    return _moved(equations.change(midpoint, multiply(half, equations.step)))


def rk4(equations: Equations) -> State | None:
    """Take the classical Runge-Kutta step."""
    if equations.noise:
        return None
    half = Literal(0.5)
    k1 = equations.change({})
    k2 = equations.change(_moved(k1, half), multiply(half, equations.step))
    k3 = equations.change(_moved(k2, half), multiply(half, equations.step))
    k4 = equations.change(_moved(k3), equations.step)
    sums = {x: total([k1[x], multiply(Literal(2.0), add(k2[x], k3[x])), k4[x]]) for x in k1}
    return _moved(sums, Literal(1 / 6))


@dataclass(frozen=True)
class _Stochastic:
    """Equations as a drift, and for each noise term its increment and its effect on variables."""

    drift: State
    diffusion: list[tuple[Node, State]]

    @classmethod
    def of(cls, equations: Equations) -> "_Stochastic | None":
        rows: dict[Node, Terms] = {}
        for variable, rate in equations.rates.items():
            if (terms := linear_terms(rate, equations.noise)) is None:
                return None
            rows[variable] = terms
        root = maths("sqrt", equations.step)
        return cls(
            {x: multiply(equations.step, terms.get(UNIT, ZERO)) for x, terms in rows.items()},
            [
                (multiply(root, normal), {x: to_float(y[xi]) for x, y in rows.items() if xi in y})
                for xi, normal in equations.noise.items()
            ],
        )

    def step(self, effect: Callable[[Node, State], State]) -> State:
        """Return the state after the drift and the `effect` of each noise term."""
        effects = [effect(increment, sizes) for increment, sizes in self.diffusion]
        return {
            x: total([x, drift, *(by[x] for by in effects if x in by)])
            for x, drift in self.drift.items()
        }


def _kicks(increment: Node, sizes: State) -> State:
    return {variable: multiply(size, increment) for variable, size in sizes.items()}


def euler(equations: Equations) -> State | None:
    """Take Euler's step, which with additive noise is that of Euler and Maruyama."""
    if (parts := _Stochastic.of(equations)) is None:
        return None
    sizes = [size for _, effects in parts.diffusion for size in effects.values()]
    additive = all(map(_is_steady, sizes)) and not equations.rates.keys() & walk(sizes)
    return parts.step(_kicks) if additive else None


def heun(equations: Equations) -> State | None:
    """Take the stochastic Heun step, for multiplicative noise in Stratonovich's sense."""

    def effect(increment: Node, sizes: State) -> State:
        after = equations.at(sizes, _moved(_kicks(increment, sizes)))
        means = {x: multiply(Literal(0.5), add(size, after[x])) for x, size in sizes.items()}
        return _kicks(increment, means)

    parts = _Stochastic.of(equations)
    return parts.step(effect) if parts else None


def milstein(equations: Equations) -> State | None:
    """Take Milstein's step without derivatives, if no noise term is shared or has a rival."""
    if (parts := _Stochastic.of(equations)) is None:
        return None
    noisy = [variable for _, sizes in parts.diffusion for variable in sizes]
    if len(set(noisy)) < len(noisy) or any(len(sizes) > 1 for _, sizes in parts.diffusion):
        return None
    root, drifted = maths("sqrt", equations.step), _moved(parts.drift)

    def effect(increment: Node, sizes: State) -> State:
        support = drifted | {x: add(drifted[x], kick) for x, kick in _kicks(root, sizes).items()}
        after = equations.at(sizes, support)
        scale = divide(increment, multiply(Literal(2.0), root))
        corrected = {x: add(g, multiply(subtract(after[x], g), scale)) for x, g in sizes.items()}
        return _kicks(increment, corrected)

    return parts.step(effect)


METHODS: dict[str, Callable[[Equations], State | None]] = {
    "linear": exact,
    **{
        method.__name__: method
        for method in (exact, exponential_euler, euler, rk2, rk4, heun, milstein)
    },
}
"""Each method gives the state after one step, or None for equations that it cannot solve."""
