"""Operators, functions and solvers against NumPy, SciPy and stock Brian2."""

import numpy as np
import pytest
from brian2 import (
    Cylinder,
    Network,
    NeuronGroup,
    Soma,
    SpatialNeuron,
    SpikeGeneratorGroup,
    StateMonitor,
    Synapses,
    check_units,
    cm,
    implementation,
    ms,
    nA,
    ohm,
    second,
    uF,
    um,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm
from scipy.special import exprel

X = np.r_[np.random.default_rng(0).normal(0, 3, 200), 0, 1e-20, 0.0799, -0.0801, 1e-7]
K = np.random.default_rng(1).integers(-9, 10, len(X))
EXPECTED = {
    "x % 1.5": X % 1.5,
    "x // -0.7": X // -0.7,
    "k % 4": K % 4,
    "k // -4": K // -4,
    "k / 7": K / 7,
    "int(k != 0) * (12 // k)": np.where(K != 0, 12 // np.where(K, K, 1), 0),
    "x ** 3 + k ** 2": X**3 + K**2,
    "abs(x) ** 0.3": abs(X) ** 0.3,
    "exp(x) ** 0.25": np.exp(X) ** 0.25,
    "exprel(x)": exprel(X),
    "clip(x, -1, inf) + clip(k, -2, 3)": np.clip(X, -1, None) + np.clip(K, -2, 3),
    "int(x) + sign(x) + floor(x) * ceil(x)": np.trunc(X) + np.sign(X) + np.floor(X) * np.ceil(X),
    "int(x > 0 and not (k > 0 or k < -5))": (X > 0) & ~((K > 0) | (K < -5)),
    "sin(x) * cos(x) + tanh(x) + log(1 + x*x)": np.sin(X) * np.cos(X)
    + np.tanh(X)
    + np.log(1 + X * X),
    "int(timestep(x*ms, dt) >= k)": np.trunc(10 * X + 1e-3) >= K,
}


def test_operators_and_functions(cortex):
    names = [f"y{n}" for n in range(len(EXPECTED))]
    group = NeuronGroup(len(X), "x : 1\nk : integer\n" + "\n".join(f"{y} : 1" for y in names))
    group.x, group.k = X, K
    group.run_regularly("\n".join(f"{y} = {code}" for y, code in zip(names, EXPECTED, strict=True)))
    Network(group).run(0.1 * ms, namespace={})
    for name, (code, expected) in zip(names, EXPECTED.items(), strict=True):
        assert_allclose(getattr(group, name)[:], expected, rtol=1e-13, atol=1e-15, err_msg=code)


def test_names_that_mean_something_in_cpp_are_safe(cortex):
    group = NeuronGroup(1, "cx : 1\nerrno : 1\nloop : 1\nM_PI : 1", name="main")
    group.run_regularly("cx = y1\nerrno = cx + 1\nloop = errno + 1\nM_PI = loop + 1  # */ \\")
    Network(group).run(0.1 * ms, namespace={"y1": 1})
    assert group.M_PI[0] == 4


def test_nan_is_reported_and_numpy_keeps_its_denormals(cortex, monkeypatch):
    found = []
    monkeypatch.setattr(
        NeuronGroup, "_check_for_invalid_values", lambda _, name, v: found.append(np.isnan(v).any())
    )
    group = NeuronGroup(70, "dv/dt = log(v - 1) / ms : 1", method="euler")
    Network(group).run(0.2 * ms, namespace={})
    assert found == [True]
    assert np.float64(1e-300) * 1e-10 > 0


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_feedforward_solutions_match_the_matrix_exponential(on, seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 5)
    matrix = np.tril(
        rng.normal(size=(size + 1, size + 1)) * (rng.random((size + 1, size + 1)) < 0.7), -1
    )
    matrix -= np.diag(np.r_[0, rng.permutation(size) + rng.uniform(0.5, 1, size)])
    names = ["1", *rng.permutation(list("pqrs"))[:size]]
    constants = {f"a{i}{j}": matrix[i, j] for i, j in zip(*np.nonzero(matrix), strict=True)}
    sums = [
        " + ".join(f"a{i}{j} * {names[j]}" for j in np.flatnonzero(matrix[i]))
        for i in range(size + 1)
    ]
    start = np.r_[1, rng.normal(size=size)]
    with on("cortex"):
        group = NeuronGroup(
            1,
            "\n".join(f"d{names[i]}/dt = ({sums[i]}) / ms : 1" for i in range(1, size + 1)),
            method="exact",
        )
        group.set_states(dict(zip(names[1:], start[1:], strict=True)))
        Network(group).run(2 * ms, namespace=constants)
        assert_allclose(
            [getattr(group, name)[0] for name in names[1:]],
            (expm(2 * matrix) @ start)[1:],
            atol=1e-10,
        )


@pytest.mark.parametrize(
    "equations",
    [
        "dv/dt = (g - v) / (5*ms) : 1\ndg/dt = -g / (5*ms) : 1",  # one time constant
        "dv/dt = (g - v) / (5*ms) : 1\ndg/dt = (v - 3*g) / (5*ms) : 1",  # feedback
        "dv/dt = g / ms : 1\ng : 1",  # no leak, so the default is Euler's method
        "dv/dt = (g - v) / (5*ms) : 1 (unless refractory)\n"
        "dg/dt = -g / (9*ms) : 1 (unless refractory)",
        "dv/dt = (3 - v) / (5*ms) : 1 (unless refractory)\ndg/dt = (v - g) / (9*ms) : 1",
    ],
)
def test_the_default_solver_agrees_with_brian2s(on, equations):
    traces = []
    for device in ("cortex", "runtime"):
        with on(device):
            group = NeuronGroup(
                1, equations, threshold="v > 0.5", reset="v = 0.1", refractory=1 * ms
            )
            group.g = 4
            trace = StateMonitor(group, ["v", "g"], 0)
            Network(group, trace).run(10 * ms, namespace={})
            traces.append([trace.v[0].copy(), trace.g[0].copy()])
    assert_allclose(*traces, rtol=1e-10, equal_nan=False)


def test_decay_tables_hold_off_the_grid_and_beyond_their_end(cortex):
    source = SpikeGeneratorGroup(1, [0], [1] * ms)
    synapses = Synapses(
        source, source, "dx/dt = -x / (40*second) : 1 (event-driven)", on_pre="x += 0"
    )
    synapses.connect(n=5)
    synapses.x, synapses.lastupdate = 1, [0, -0.0313, -0.00004, -20, -90] * second
    expected = np.exp(-(0.001 - synapses.lastupdate_[:]) / 40)
    Network(source, synapses).run(2 * ms, namespace={})
    assert_allclose(synapses.x[:], expected, rtol=1e-13)


@pytest.mark.parametrize("seed", range(3))
def test_branched_cables_match_brian2s_solver(on, seed):
    traces = []
    for device in ("cortex", "runtime"):
        rng = np.random.default_rng(seed)
        sections = [Soma(20 * um) if seed else Cylinder(diameter=2 * um, length=50 * um, n=3)]
        for number in range(6):
            branch = Cylinder(
                diameter=rng.uniform(0.5, 3) * um, length=100 * um, n=int(rng.integers(1, 9))
            )
            sections[rng.integers(len(sections))][f"b{number}"] = branch
            sections.append(branch)
        with on(device):
            model = (
                "Im = -v * (1 + v/volt) * msiemens/cm**2 : amp/meter**2\nI : amp (point current)"
            )
            neuron = SpatialNeuron(sections[0], model, Cm=1 * uF / cm**2, Ri=100 * ohm * cm)
            neuron.I[-1] = 0.1 * nA
            trace = StateMonitor(neuron, ["v", "Ic"], True)
            network = Network(neuron, trace)
            network.run(2 * ms, namespace={})
            neuron.Ri *= 3
            network.run(2 * ms, namespace={})
            traces.append([trace.v_[:].copy(), trace.Ic_[:].copy()])
    assert_allclose(*traces, rtol=1e-6, atol=1e-9)


def test_functions_in_cpp_are_compiled_and_others_run_in_python(cortex):
    def adding(amount, code=None):
        @check_units(x=1, result=1)
        def change(x):
            return x + amount

        return implementation("cpp", code)(change) if code else change

    functions = [adding(0, f"double change(double x) {{ return x + {n}; }}") for n in (1, 2)] + [
        adding(3)
    ]
    groups = [
        NeuronGroup(2, "v : 1", namespace={"change": f}, name=f"g{n}")
        for n, f in enumerate(functions)
    ]
    for group in groups:
        group.run_regularly("v = change(v)", name=f"{group.name}_step")
    Network(groups).run(0.3 * ms, namespace={})
    assert_array_equal([group.v[0] for group in groups], [3, 6, 9])
    assert cortex.python_objects == ["g2_step"]


def test_a_function_with_only_a_cython_form_runs_in_cython(cortex):
    @implementation("cython", "cdef double twice(double x):\n    return 2 * x")
    @check_units(x=1, result=1)
    def twice(x):
        raise NotImplementedError

    group = NeuronGroup(2, "v : 1")
    group.v = 1
    group.run_regularly("v = twice(v)")
    Network(group).run(0.3 * ms, namespace={"twice": twice})
    assert group.v[0] == 8


@pytest.mark.parametrize(
    "wiring", [{}, {"condition": "i != j"}, {"condition": "j % 19 != i"}, {"n": 2}, {"p": 0.95}]
)
def test_sums_over_rows_of_synapses(cortex, wiring):
    group = NeuronGroup(70, "v : 1\ninto : 1\nout : 1")
    group.v = "rand()"
    model = "w : 1\ninto_post = w * (v_pre - v_post) * 0.5 + j : 1 (summed)"
    forward = Synapses(group[3:9], group[11:], model + "\nout_pre = w * v_post : 1 (summed)")
    forward.connect(**wiring)
    forward.w = "rand()"
    Network(group, forward).run(0.2 * ms, namespace={})
    v, w, i, j = group.v[:], forward.w[:], forward.i[:] + 3, forward.j[:] + 11
    assert_allclose(group.into[:], np.bincount(j, w * (v[i] - v[j]) * 0.5 + j - 11, 70))
    assert_allclose(group.out[:], np.bincount(i, w * v[j], 70))
