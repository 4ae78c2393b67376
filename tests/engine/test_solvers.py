"""Integration against closed forms and matrix exponentials, where Brian2's own gives NaN."""

import numpy as np
import pytest
from brian2 import (
    Cylinder,
    ExplicitStateUpdater,
    Network,
    NeuronGroup,
    SpatialNeuron,
    SpikeGeneratorGroup,
    Synapses,
    cm,
    ms,
    mV,
    uF,
    um,
)
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from scipy.special import exprel

from cortex_sim.engine.interpreter.evaluation import Draws, Evaluation
from cortex_sim.engine.ir import arithmetic
from cortex_sim.engine.ir.derivative import derivative
from cortex_sim.engine.ir.nodes import Literal, Symbol
from cortex_sim.engine.randomness import RandomKey

TIME_CONSTANTS = [1e-3, 0.1, 2, 2, 2, 2 + 1e-9, 2 + 1e-5, 2.002, 2.5, 1e5]


def chain(length, feedback, flag=""):
    """Each variable follows the next. The last follows 1, less `feedback` times the first."""
    goals = [*(f"x{k + 1}" for k in range(length - 1)), "1 - 3 * x0" if feedback else "1"]
    lines = [
        f"dx{k}/dt = ({goal} - x{k}) / (tau{k} * ms) : 1 {flag}" for k, goal in enumerate(goals)
    ]
    return "\n".join(lines)


def exact_state(taus, feedback, start, milliseconds):
    matrix = np.zeros((len(taus) + 1,) * 2)
    for k, tau in enumerate(taus):
        matrix[k, k : k + 2] = -1 / tau, 1 / tau
    matrix[-2, 0] -= 3 * feedback / taus[-1]
    # SciPy's shortcut for triangular matrices loses digits for nearly equal rates, so turn it.
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=matrix.shape)).Q
    return (turn.T @ expm(turn @ matrix @ turn.T * milliseconds) @ turn @ np.r_[start, 1])[:-1]


@pytest.mark.parametrize("feedback", [False, True])
@pytest.mark.parametrize("length", [1, 2, 3, 4, 6])
def test_time_constants_of_each_neuron_may_be_equal_or_nearly(cortex, length, feedback):
    rng = np.random.default_rng(length)
    taus, start = rng.choice(TIME_CONSTANTS, (200, length)), rng.normal(size=length)
    parameters = "".join(f"\ntau{k} : 1" for k in range(length))
    group = NeuronGroup(len(taus), chain(length, feedback) + parameters)
    group.set_states({f"x{k}": start[k] for k in range(length)})
    network = Network(group)
    for part in (taus[::-1], taus):  # The second run must forget the first one's exponentials.
        group.set_states({f"tau{k}": part[:, k] for k in range(length)})
        group.set_states({f"x{k}": start[k] for k in range(length)})
        network.run(3 * ms)
    states = np.array([getattr(group, f"x{k}")[:] for k in range(length)]).T
    assert_allclose(states, [exact_state(row, feedback, start, 3) for row in taus], atol=1e-9)


@pytest.mark.parametrize("feedback", [False, True])
def test_event_driven_equations_with_equal_time_constants(cortex, feedback):
    source = SpikeGeneratorGroup(1, [0, 0], [0, 3] * ms)
    synapses = Synapses(source, source, chain(3, feedback, "(event-driven)"), on_pre="x0 += 0")
    synapses.connect()
    synapses.x2 = 2
    Network(source, synapses).run(4 * ms, namespace={f"tau{k}": 2.0 for k in range(3)})
    expected = exact_state([2, 2, 2], feedback, [0, 0, 2], 3)
    assert_allclose([synapses.x0[0], synapses.x1[0], synapses.x2[0]], expected, atol=1e-12)


@pytest.mark.parametrize("method", ["exact", "exponential_euler"])
def test_a_leak_of_zero_and_a_time_constant_of_zero(cortex, method):
    equations = "dv/dt = (1 - g * v) / tau : 1\ng : 1\ntau : second"
    group = NeuronGroup(4, equations, method=method)
    group.g, group.tau = [0, 1e-14, 2, 2], [1, 1, 1, 0] * ms
    Network(group).run(1 * ms)
    assert_allclose(group.v[:], [1, 1, (1 - np.exp(-2)) / 2, 0.5], rtol=1e-12)


def test_an_undamped_oscillator_keeps_its_energy_by_default(cortex):
    group = NeuronGroup(1, "dx/dt = y / ms : 1\ndy/dt = -x / ms : 1")
    group.x = 1
    Network(group).run(100 * ms)
    assert_allclose([group.x[0], group.y[0]], [np.cos(100), -np.sin(100)], atol=1e-11)


@pytest.mark.parametrize(
    "method",
    [
        "exact",
        "euler",
        "rk4",
        "exponential_euler",
        "heun",
        ExplicitStateUpdater("x_new = x + dt * f(x, t)"),
    ],
)
def test_exprel_is_whole_under_every_method(cortex, method):
    group = NeuronGroup(3, "dv/dt = 1 / exprel((u + 4.0) / 0.5) / ms : 1\nu : 1", method=method)
    group.u = [-4, -4 + 1e-13, -3]
    Network(group).run(1 * ms)
    assert_allclose(group.v[:], 1 / exprel(2 * (group.u[:] + 4)), rtol=1e-12)


def test_a_step_in_an_equation_falls_where_it_is_written(cortex):
    """Multiplying by 1 / 49 in place of the division would move both."""
    group = NeuronGroup(50, "dv/dt = (int(i / n) + int(i / n >= 1)) / ms : 1", method="euler")
    Network(group).run(1 * ms, namespace={"n": 49})
    assert_allclose(group.v[48:], [0, 2])


def test_a_cable_with_a_current_that_has_a_removable_singularity(cortex):
    model = "Im = (1 / exprel(v / (25.0 * mV)) - 2) * 0.1 * amp / meter**2 : amp / meter**2"
    neuron = SpatialNeuron(
        Cylinder(diameter=um, length=10 * um, n=3), model, Cm=uF / cm**2, dt=0.002 * ms
    )
    Network(neuron).run(2 * ms)
    reference = solve_ivp(lambda _, v: 10 * (1 / exprel(v / 25) - 2), (0, 2), [0.0], rtol=1e-9)
    assert_allclose(neuron.v / mV, reference.y[0, -1], rtol=1e-3)


@pytest.mark.parametrize(
    "name", [*arithmetic.MATHS, "absolute", "divide", "power", "minimum", "maximum"]
)
def test_derivatives_match_finite_differences(name):
    x, points = Symbol("x"), np.array([0.03, 0.31, 0.83])
    square = arithmetic.add(arithmetic.multiply(x, x), Literal(0.1))
    if name in arithmetic.MATHS:
        value = arithmetic.maths(name, x)
    else:
        value = getattr(arithmetic, name)(*[x, square][: 1 if name == "absolute" else 2])

    def at(node, where):
        return Evaluation(Draws(RandomKey(0)), {x: where})[node]

    slope = (at(value, points + 1e-6) - at(value, points - 1e-6)) / 2e-6
    assert_allclose(at(derivative(value, x), points), slope, rtol=1e-6, atol=1e-9)
