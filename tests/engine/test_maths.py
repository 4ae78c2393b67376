"""The engine's own functions in vectors and alone, on each kind of processor, against mpmath."""

import platform

import mpmath
import numpy as np
import pytest
from brian2 import Network, NeuronGroup, ms, prefs, seed
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

ON_X86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
TARGETS = [
    "",
    pytest.param("-mno-avx512f", marks=ON_X86),
    pytest.param("-march=x86-64", marks=ON_X86),
]


def evaluated(expressions, x):
    group = NeuronGroup(len(x), "\n".join(f"{name} : 1" for name in ["x", *expressions]))
    group.x = x
    group.run_regularly("x *= 1\n" + "\n".join(f"{name} = {y}" for name, y in expressions.items()))
    Network(group).run(0.1 * ms)
    return {name: getattr(group, name)[:] for name in expressions}


@pytest.mark.parametrize("flags", TARGETS)
@pytest.mark.parametrize(("kind", "reach"), [(np.float64, 700), (np.float32, 85)])
def test_exponentials_are_right_to_the_last_bits(on, monkeypatch, flags, kind, reach):
    monkeypatch.setenv("CXXFLAGS", flags)
    monkeypatch.setitem(prefs, "core.default_float_dtype", kind)
    rng, limits = np.random.default_rng(0), np.finfo(kind)
    x = (rng.uniform(-1, 1, 1000) * rng.choice([1e-9, 0.4, 5, reach], 1000)).astype(kind)
    edges = np.array([0, -np.inf, -1e30, 1e30, np.inf, np.nan], kind)
    results = []
    for without in ((), "vectors"):
        with on("cortex", without=without):
            results.append(evaluated({"a": "exp(x)", "b": "exprel(x)"}, np.r_[edges, x]))
    for name in "ab":
        assert_array_equal(results[0][name], results[1][name])
    exp, exprel = results[0].values()
    with mpmath.workdps(30):
        assert_allclose(exp[6:], [float(mpmath.exp(y)) for y in x.tolist()], rtol=1.5 * limits.eps)
        expected = [float(mpmath.expm1(y) / y) for y in x.tolist()]
        assert_allclose(exprel[6:], expected, rtol=5 * limits.eps)
    assert_array_equal(exp[:6], [1, 0, 0, np.inf, np.inf, np.nan])
    assert_allclose(exprel[:6], [1, 0, 1e-30, np.inf, np.inf, np.nan], rtol=1e-6)


@pytest.mark.parametrize("size", [1, 19])
def test_rates_of_channels_have_no_gap_at_zero(cortex, size):
    rates = " + ".join(f"{k} / exprel(x * {k}) + exp(x / {k})" for k in (1, 2, 3))
    group = NeuronGroup(size, f"dx/dt = 0 / ms : 1\ndy/dt = ({rates}) / dt : 1", method="euler")
    group.run_regularly("x += 0")
    network = Network(group)
    for x in (0, 1e-12, -0.2, 3, -900):
        group.x, group.y = x, 0
        network.run(0.1 * ms)
        terms = (k * (x * k / np.expm1(x * k) if x else 1) + np.exp(x / k) for k in (1, 2, 3))
        assert_allclose(group.y[:], sum(terms), rtol=1e-14)


def test_powers_that_become_roots(cortex):
    x, exponents = np.array([0, 1e-200, 0.3, 2, 1e30, -2]), [0.5, -0.5, 0.25, 1.5, -1, -3, 2.75]
    with np.errstate(all="ignore"):
        found = evaluated({f"y{k}": f"x**{power}" for k, power in enumerate(exponents)}, x)
        for power, values in zip(exponents, found.values(), strict=True):
            assert_allclose(values, x**power, rtol=1e-14)


@pytest.mark.parametrize("flags", TARGETS[1:])
def test_normal_numbers_are_normal_and_the_same_on_any_processor(cortex, monkeypatch, flags):
    def draw():
        seed(1)
        return evaluated({"y": "randn()"}, np.zeros(400_000))["y"]

    native = draw()
    monkeypatch.setenv("CXXFLAGS", flags)
    assert_array_equal(draw(), native)
    assert stats.kstest(native, "norm").pvalue > 0.01
    assert np.mean(np.abs(native) > 3) == pytest.approx(0.0027, rel=0.1)
