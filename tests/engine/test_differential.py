"""Random expressions, assignments and ``connect`` calls mean the same on every path.

The reference is the same text, evaluated by Python with NumPy in floats, or ``cpp_standalone``.
"""

import ast
import itertools
from contextlib import contextmanager

import numpy as np
import pytest
from brian2 import (
    Function,
    Network,
    NeuronGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    ms,
    prefs,
    seed,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import exprel

from cortex_sim.engine import immediate

NUMPY = {
    **{
        name: getattr(np, name) for name in ("sin", "tanh", "exp", "sqrt", "log1p", "floor", "ceil")
    },
    **{"abs": np.abs, "clip": np.clip, "sign": np.sign, "exprel": exprel, "arctan": np.arctan},
    "int": lambda x: np.trunc(1.0 * x),
    "twice": lambda x: 2 * x,
}
TWICE = Function(NUMPY["twice"], arg_units=[1], return_unit=1)  # It has no form in C++.
SIZES = [1, 127, 129, 255, 257, 2047, 2049, 40_000]
"""On both sides of a block, of each size that threads share, and of the interpreter's batch."""


class Writer:
    """Writes random expressions. A step or a comparison only gets operands without rounding."""

    def __init__(self, seed, floats, integers):
        self.rng, self.floats, self.integers = np.random.default_rng(seed), floats, integers

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def fill(self, depth, leaves, forms):
        form = self.pick(forms if depth else leaves)
        parts = {"F": self.real, "I": self.whole, "B": self.test}
        return "".join(parts[x](depth - 1) if x in parts else x for x in form)

    def whole(self, depth):
        forms = ["(I + I)", "(I - I)", "(I * I)", "(I // 3)", "(I // -7)", "(I % 5)", "(I % -4)"]
        forms += [
            "abs(I)",
            "int(B)",
            "sign(I)",
            "clip(I, -2, 9)",
            "int(I / 49)",
            "(I % (abs(I) + 1))",
        ]
        return self.fill(depth, [*self.integers, "2", "49"], forms)

    def test(self, depth):
        if depth <= 0:
            return f"({self.pick(self.floats)} {self.pick('<>')} {self.pick(self.integers)})"
        return self.fill(depth, [], ["(I < I)", "(I == I)", "(I / 49 >= 1)", "both(B, B)", "no(B)"])

    def real(self, depth):
        forms = ["(F + F)", "(F - F)", "(F * F)", "(F / (1 + F**2))", "(-F)", "(I / 7)", "(F * I)"]
        forms += ["sin(tanh(F))", "exp(tanh(F))", "sqrt(abs(F) + 1)", "exprel(tanh(F) + 0.0)"]
        # With only numbers in the exponent, the references would overflow their own integers.
        power = f"2**((I + {self.integers[-1]}) % 70)"
        forms += ["clip(F, -1.5, 2)", "arctan(F)", "(0 * F + F)", power, "floor(I / 3)"]
        forms += ["(I**3 / 10**12)", "(I * 0.5 % 2.5)", "(abs(F) + 1)**0.3", "log1p(F**2)"]
        return self.fill(depth, [*self.floats, "0.1", "2.5", "c"], forms)


def both_languages(text):
    """Return the text for Brian2, which has ``and`` and ``not``, and for NumPy, which has not."""

    class Operators(ast.NodeTransformer):
        def visit_Call(self, node):
            node = self.generic_visit(node)
            if node.func.id == "both":
                return ast.BoolOp(ast.And(), node.args)
            return ast.UnaryOp(ast.Not(), *node.args) if node.func.id == "no" else node

    return ast.unparse(Operators().visit(ast.parse(text))), text


def evaluate(text, **values):
    names = {**NUMPY, "both": np.logical_and, "no": np.logical_not, "c": 1.7}
    return eval(text, names | {name: np.asarray(x, float) for name, x in values.items()})


def assert_close(actual, expected, text, single=False):
    """Sums may cancel, so the tolerance follows the largest value."""
    expected = np.broadcast_to(expected, np.shape(actual))
    tolerance = 1e-6 if single else 1e-10
    with np.errstate(over="ignore"):
        expected = expected.astype(np.float32) if single else expected
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    cancelled = 1e-7 if single else 1e-13  # In single precision, each operation rounds.
    assert_allclose(actual, expected, tolerance, cancelled * scale, err_msg=text)


@contextmanager
def compiling_everything(wanted):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("LARGE_ASSIGNMENT", "LARGE_ASSIGNMENT_IN_TURN", "LARGE_CONNECTION"):
            patch.setattr(immediate, name, 0 if wanted else 10**18)
        yield


@pytest.fixture
def precision(request):
    prefs.core.default_float_dtype = (
        np.float32 if request.node.callspec.params["case"] % 3 == 2 else np.float64
    )
    yield prefs.core.default_float_dtype == np.float32
    prefs.core.default_float_dtype = np.float64


def cases(quick, full):
    slow = [pytest.param(case, marks=pytest.mark.full) for case in range(quick, full)]
    return pytest.mark.parametrize("case", [*range(quick), *slow])


@cases(8, 24)
def test_expressions_on_every_path(on, precision, case):
    writer, size, count = Writer(case, ["x", "y", "r"], ["i", "k"]), SIZES[case % len(SIZES)], 8
    texts = [both_languages(writer.real(4)) for _ in range(count)]
    lines = [f"z{n} = {text}" for n, (text, _) in enumerate(texts)]
    names = {"c": 1.7, "twice": TWICE}
    with on("cortex", threads=2):
        model = "x : 1\ny : 1\nr : 1\nk : integer" + "".join(f"\nz{n} : 1" for n in range(count))
        groups = [NeuronGroup(size, model, threshold="True", namespace=names) for _ in range(5)]
        start = {"x": writer.rng.normal(0, 3, size), "y": writer.rng.random(size)}
        start["k"] = writer.rng.integers(-9, 10, size)
        for group in groups:
            group.set_states(start)
        small, large, looped, in_python, reset = groups
        for group in (small, large):
            seed(case)
            with compiling_everything(group is large):
                group.r = "randn()"
                for n in range(0, count, 3 if group is large else 1):
                    group.state(f"z{n}")[:] = texts[n][0]
        assert_allclose(large.r[:], small.r[:], rtol=1e-6 if precision else 1e-12, atol=1e-14)
        looped.run_regularly("\n".join(["r = randn()", *lines]))
        in_python.run_regularly(
            "\n".join(["r = rand()", *(f"z{n} = twice({x}) / 2" for n, (x, _) in enumerate(texts))])
        )
        reset.run_on_event("spike", "\n".join(["r = poisson(3)", *lines]))
        Network(looped, in_python, reset).run(0.1 * ms, namespace={})
        for group, (n, (text, reference)) in itertools.product(groups, enumerate(texts)):
            if group is not large or n % 3 == 0:
                values = {name: group.state(name)[:] for name in "xyrik"}
                assert_close(
                    group.state(f"z{n}")[:], evaluate(reference, **values), text, precision
                )


@pytest.mark.parametrize("size", [immediate.LARGE_ASSIGNMENT - 1, immediate.LARGE_ASSIGNMENT])
def test_an_assignment_at_the_real_threshold(cortex, size):
    group, i = NeuronGroup(size, "x : 1\ny : 1"), np.arange(size, dtype=float)
    group.x["i * i * i * i > 10**22"] = "i * i * i * i + 2**(i % 80) % 7"
    expected = i**4 + np.array([2**k % 7 for k in range(80)])[np.arange(size) % 80]
    assert_allclose(group.x[:], expected * (i**4 > 1e22), rtol=1e-15)


@pytest.mark.parametrize("extra", [-1, 0])
def test_an_assignment_in_turn_at_the_real_threshold(cortex, extra):
    group, count = NeuronGroup(3, "v : 1"), immediate.LARGE_ASSIGNMENT_IN_TURN + extra
    (synapses := Synapses(group, group)).connect(
        i=np.arange(count) % 3, j=np.arange(count) // 2 % 3
    )
    synapses.v_post = "v_pre / 2 + j"
    expected = [0.0] * 3
    for i, j in zip(synapses.i[:], synapses.j[:], strict=True):
        expected[j] = expected[i] / 2 + j
    assert_array_equal(group.v[:], expected)


def test_connect_at_the_real_threshold(cortex):
    found = []
    for targets in (5999, 6000):
        seed(1)
        synapses = Synapses(
            NeuronGroup(immediate.LARGE_CONNECTION // 6000, ""), NeuronGroup(targets, "")
        )
        synapses.connect(j="k for k in sample(5999, p=0.3) if rand() < 0.9 and i * k**2 > 10**9")
        found.append([synapses.i[:], synapses.j[:]])
    assert len(found[0][0]) > 1 << 21  # The kernel has had to hand over its partners on the way.
    assert_array_equal(*found)


@cases(9, 27)
def test_connect_on_every_path(cortex, precision, case):
    writer = Writer(case, ["x_pre", "x_post"], ["i", "j"])
    whole = NeuronGroup(40, "x : 1")
    whole.x = writer.rng.normal(5, 9, 40)
    source, target = (writer.pick([whole, whole[3:], whole[:17], whole[9:30]]) for _ in range(2))
    (condition, reference), copies = (
        both_languages(writer.test(3)),
        both_languages(f"{writer.whole(2)} % 3"),
    )
    own, other = writer.pick(["ij", "ji"])
    bounds = writer.pick(["-5, 6", "7, -9, -2", "0, 45, 3", "3, 3"])
    how = {other: f"{own} + q for q in range({bounds}) if {condition}", "skip_if_invalid": True}
    groups = {"i": source, "j": target}
    pairs = [(a, a + q) for a in range(len(groups[own])) for q in eval(f"range({bounds})")]
    if case % 3 == 0:
        own, other, how = "i", "j", {"condition": condition}
        pairs = itertools.product(range(len(source)), range(len(target)))
    expected = []
    for pair in (x for x in pairs if 0 <= x[1] < len(groups[other])):
        ends = dict(zip((own, other), pair, strict=True))
        values = {**ends, "x_pre": source.x[ends["i"]], "x_post": target.x[ends["j"]]}
        if evaluate(reference, **values):
            expected += [(ends["i"], ends["j"])] * int(evaluate(copies[1], **values))

    sample = writer.pick(["p=0.3", "size=4", "p=i / 30", "size=i % 5"])
    noisy = {
        "j": f"q for q in sample(N_post - 1, -1, -1, {sample}) if rand() < 0.7",
        "n": "poisson(1.5)",
    }
    drawn = []
    for compiled in (False, True):
        fixed, random = Synapses(source, target), Synapses(source, target)
        seed(case)
        with compiling_everything(compiled):
            fixed.connect(**how, n=copies[0], namespace={})
            random.connect(**noisy, namespace={})
        assert list(zip(fixed.i[:], fixed.j[:], strict=True)) == expected, (how, copies)
        drawn.append([random.i[:], random.j[:]])
    assert len(drawn[0][0]) > 10
    assert_array_equal(*drawn)


@cases(3, 9)
def test_random_equations_and_pathways_match_standalone_mode(on, precision, tmp_path, case):
    def simulate(name, **options):
        writer = Writer(case, ["v", "u", "x"], ["k"])
        rates = [both_languages(f"tanh({writer.real(3)})")[0] for _ in range(3)]
        method, size = writer.pick(["euler", "rk2", "rk4", "heun"]), writer.pick([150, 2100])
        with on(name, **options):
            group = NeuronGroup(
                size,
                f"""dv/dt = (2.5 + {rates[0]} - v) / (2*ms) : 1 (unless refractory)
                du/dt = ({rates[1]} - u) / ms : 1
                x : 1
                k : integer""",
                threshold="v > 1",
                reset="v = 0\nk += 1",
                refractory=0.5 * ms,
                method=method,
            )
            group.x, group.v = writer.rng.normal(size=size), writer.rng.random(size)
            synapses = Synapses(
                group, group, "w : 1", on_pre=f"w = {rates[2].replace('u', 'x')}\nu += w / 50"
            )
            synapses.connect(j="(7 * i + q**2) % N_post for q in range(20)")
            synapses.delay = "(i + j) % 7 * dt"
            spikes, states = SpikeMonitor(group), StateMonitor(group, "u", np.arange(50))
            Network(group, synapses, spikes, states).run(3 * ms, namespace={"c": 1.7})
            return np.array(spikes.count[:]), np.array(states.u)

    ours, theirs = (
        simulate("cortex", threads=2),
        simulate("cpp_standalone", directory=str(tmp_path)),
    )
    assert ours[0].sum() > 100
    # Standalone mode also computes in single precision, which moves the odd spike by a step.
    assert np.mean(ours[0] != theirs[0]) <= (0.02 if precision else 0)
    assert np.mean(np.abs(ours[1] - theirs[1]) > (1e-3 if precision else 1e-9)) <= (
        0.05 if precision else 0
    )


@pytest.mark.parametrize("method", ["euler", "heun", "milstein"])
def test_noise_is_integrated_as_its_scheme_says(on, method):
    """The noise itself is read back from a variable that only sums it."""
    size = "0.3" if method == "euler" else "0.3 * sin(v)"
    with on("cortex", threads=2):
        runs = []
        for equation in (
            f"dv/dt = -v / ms + {size} * xi / sqrt(ms) : 1",
            "dv/dt = xi / sqrt(ms) : 1",
        ):
            seed(1)
            group = NeuronGroup(300, equation, method=method)
            group.v = 1
            Network(group, states := StateMonitor(group, "v", True)).run(2 * ms)
            runs.append(states.v)
    v, kicks, dt = runs[0][:, :-1], np.diff(runs[1]), 0.1
    g = evaluate(size, v=v)
    if method == "heun":
        g = (g + evaluate(size, v=v + g * kicks)) / 2
    elif method == "milstein":
        g = g + (evaluate(size, v=v - v * dt + g * dt**0.5) - g) * kicks / (2 * dt**0.5)
    assert_allclose(runs[0][:, 1:], v - v * dt + g * kicks, atol=1e-12)
    assert kicks.std() == pytest.approx(dt**0.5, rel=0.05)


def test_statements_see_each_other_through_any_name(cortex):
    group = NeuronGroup(2, "v : 1\nrate : 1", threshold="t < dt / 2")
    group.rate = [1, 2]
    model = "rate_post = rate_pre / 4 : 1 (summed)"
    synapses = Synapses(group, group, model, on_pre="v_pre += 1\nv_post += 10\nv += 100")
    synapses.connect(i=[0, 0, 1], j=[0, 1, 1])
    group.run_regularly("v = v + 0 * c + 0.12345678901234567", when="end")
    Network(group, synapses).run(0.1 * ms, namespace={"c": 1.0})
    assert_array_equal(group.v[:], np.array([112, 221]) + 0.12345678901234567)
    assert_array_equal(group.rate[:], [0.25, 0.75])


def test_a_python_function_sees_what_earlier_synapses_wrote(cortex):
    group = NeuronGroup(3, "v : 1", threshold="t < dt / 2")
    (synapses := Synapses(group, group, on_pre="v = twice(v) + i")).connect()
    Network(group, synapses).run(0.1 * ms, namespace={"twice": TWICE})
    assert_array_equal(group.v[:], 4)


@pytest.mark.parametrize("compiled", [False, True])
def test_connect_reads_a_partners_subexpression_only_if_it_exists(cortex, compiled):
    group = NeuronGroup(4, "place = i / 2 : 1")
    synapses = Synapses(group, group)
    with compiling_everything(compiled):
        synapses.connect(j="i + 1 if place_post > 0.5", skip_if_invalid=True)
        synapses.connect(j="10**9 if place_post > 0", skip_if_invalid=True)
    assert_array_equal(synapses.j[:], [2, 3])
