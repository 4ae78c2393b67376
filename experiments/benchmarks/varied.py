"""Twelve networks of other kinds and sizes, in the form of those in `standard`."""

from typing import Any

import numpy as np
from brian2 import (
    Cylinder,
    Hz,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    PopulationRateMonitor,
    Soma,
    SpatialNeuron,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    TimedArray,
    check_units,
    cm,
    implementation,
    linked_var,
    ms,
    mV,
    nA,
    ohm,
    second,
    uF,
    um,
)

from experiments.benchmarks.standard import balanced

SECONDS = {
    "adex_100": 10.0,
    "kuramoto_200": 0.5,
    "gap_junctions_500": 1.0,
    "nmda_1000": 1.0,
    "izhikevich_1000": 5.0,
    "dendrites_1000": 0.5,
    "depression_2000": 2.0,
    "cpp_function_3000": 1.0,
    "bursts_5000": 1.0,
    "noisy_10000": 0.5,
    "inhibitory_stdp_10000": 1.0,
    "delays_100000": 0.2,
}
_LEAKY = {"threshold": "v > 1", "reset": "v = 0"}


def adex_100() -> list[Any]:
    """RK4, a `TimedArray` and a state monitor."""
    current = TimedArray(np.random.default_rng(0).uniform(0.4, 1.2, (200, 100)) * nA, 50 * ms)
    neurons = NeuronGroup(
        100,
        """dv/dt = (30*nS*(-70*mV - v + 2*mV*exp(clip((v + 50*mV)/(2*mV), -50, 6)))
                    + current(t, i) - w) / (281*pF) : volt
        dw/dt = (4*nS*(v + 70*mV) - w) / (144*ms) : amp""",
        threshold="v > -40*mV",
        reset="v = -70*mV\nw += 0.08*nA",
        method="rk4",
        namespace={"current": current},
    )
    neurons.v = -70 * mV
    return [neurons, StateMonitor(neurons, "v", range(5)), SpikeMonitor(neurons)]


def kuramoto_200() -> list[Any]:
    """Oscillators, coupled all to all by a summed sine."""
    equations = "dphase/dt = 2*pi*f + pull : 1\npull : Hz\nf : Hz (constant)"
    units = NeuronGroup(
        200, equations, threshold="phase > 2*pi", reset="phase -= 2*pi", method="euler"
    )
    units.f, units.phase = "(20 + 2*randn()) * Hz", "2*pi*rand()"
    coupling = Synapses(
        units, units, "pull_post = 0.1*Hz * sin(phase_pre - phase_post) : Hz (summed)"
    )
    coupling.connect("i != j")
    return [units, coupling, SpikeMonitor(units)]


def gap_junctions_500() -> list[Any]:
    """A linear summed variable on a ring."""
    equations = "dv/dt = (drive - v + gap) / (10*ms) : 1\ngap : 1\ndrive : 1 (constant)"
    neurons = NeuronGroup(500, equations, method="rk2", **_LEAKY)
    neurons.drive = "1.1 + 0.4*rand()"
    junctions = Synapses(neurons, neurons, "g : 1\ngap_post = g * (v_pre - v_post) : 1 (summed)")
    junctions.connect(j="k % N_post for k in range(i - 20, i + 21) if k != i")
    junctions.g = 0.005
    return [neurons, junctions, SpikeMonitor(neurons)]


def nmda_1000() -> list[Any]:
    """Clock-driven synapses with a voltage-dependent block."""
    inputs = PoissonGroup(500, 10 * Hz)
    equations = "dv/dt = (0.9 - v + nmda / (1 + 0.3*exp(-4*v))) / (20*ms) : 1\nnmda : 1"
    neurons = NeuronGroup(1000, equations, method="euler", **_LEAKY)
    model = """dx/dt = -x / (2*ms) : 1 (clock-driven)
    ds/dt = -s / (100*ms) + 0.5*x*(1 - s) / ms : 1 (clock-driven)
    nmda_post = 0.02 * s : 1 (summed)"""
    synapses = Synapses(inputs, neurons, model, on_pre="x += 1", method="euler")
    synapses.connect(p=0.08)
    return [inputs, neurons, synapses, SpikeMonitor(neurons)]


def izhikevich_1000() -> list[Any]:
    """A delay and a weight for each synapse, and noise on a slower clock."""
    neurons = NeuronGroup(
        1000,
        """dv/dt = (0.04*v**2 + 5*v + 140 - u + noise) / ms : 1
        du/dt = a * (0.2*v - u) / ms : 1
        a : 1 (constant)
        noise : 1""",
        threshold="v > 30",
        reset="v = -65\nu += 4",
        method="euler",
    )
    neurons.v, neurons.u, neurons.a = -65, -13, "0.02 + 0.08*int(i >= 800)"
    neurons.run_regularly("noise = 2 + 5*randn()", dt=1 * ms)
    synapses = Synapses(neurons, neurons, "w : 1", on_pre="v += w")
    synapses.connect(j="k for k in sample(N_post, size=100)")
    synapses.w, synapses.delay = "rand() * (1.5 - 7.5*int(i >= 800))", "(1 + 19*rand()) * ms"
    return [neurons, synapses, SpikeMonitor(neurons)]


def dendrites_1000() -> list[Any]:
    """A `SpatialNeuron` with an excitable membrane."""
    shape = Soma(30 * um)
    shape.axon = Cylinder(diameter=1 * um, length=2000 * um, n=299)
    for name in "abcdefg":
        shape[name] = Cylinder(diameter=2 * um, length=300 * um, n=50)
        shape[name].tip = Cylinder(diameter=1 * um, length=200 * um, n=50)
    neuron = SpatialNeuron(
        shape,
        """Im = (0.3*(10.6*mV - v) + 120*m**3*h*(115*mV - v) + 36*n**4*(-12*mV - v))
            * msiemens/cm**2 : amp/meter**2
        I : amp (point current)
        dm/dt = (1/exprel(2.5 - v/(10*mV)) * (1 - m) - 4*exp(-v/(18*mV)) * m) / ms : 1
        dh/dt = (0.07*exp(-v/(20*mV)) * (1 - h) - h/(exp(3 - v/(10*mV)) + 1)) / ms : 1
        dn/dt = (0.1/exprel(1 - v/(10*mV)) * (1 - n) - 0.125*exp(-v/(80*mV)) * n) / ms : 1""",
        Cm=1 * uF / cm**2,
        Ri=100 * ohm * cm,
        threshold="v > 50*mV",
        refractory="v > 20*mV",
        method="exponential_euler",
        dt=0.025 * ms,
    )
    neuron.h, neuron.n, neuron.I[0] = 0.6, 0.3, 2.5 * nA
    return [neuron, SpikeMonitor(neuron)]


def depression_2000() -> list[Any]:
    """Given spikes, a subgroup, and event-driven short-term plasticity."""
    rng = np.random.default_rng(0)
    steps, sources = np.nonzero(rng.random((5000, 400)) < 0.002)
    inputs = SpikeGeneratorGroup(400, sources, steps * 0.1 * ms, period=0.5 * second)
    equations = "dv/dt = (g - v) / (20*ms) : 1\ndg/dt = -g / (5*ms) : 1"
    neurons = NeuronGroup(2000, equations, method="exact", **_LEAKY)
    model = """dready/dt = (1 - ready) / (300*ms) : 1 (event-driven)
    du/dt = -u / (50*ms) : 1 (event-driven)"""
    release = "u += 0.3 * (1 - u)\ng += 1.5 * u * ready\nready -= u * ready"
    synapses = Synapses(inputs, neurons[500:], model, on_pre=release, delay=1 * ms)
    synapses.connect(p=0.25)
    return [inputs, neurons, synapses, SpikeMonitor(neurons)]


def cpp_function_3000() -> list[Any]:
    """A user's function in C++."""

    @implementation("cpp", "double squash(double x) { return x / (1 + std::abs(x)); }")
    @check_units(x=1, result=1)
    def squash(x: Any) -> Any:
        return x / (1 + abs(x))

    equations = "dv/dt = (1.3 + squash(g) - v) / (20*ms) : 1\ndg/dt = -g / (5*ms) : 1"
    neurons = NeuronGroup(3000, equations, method="rk2", namespace={"squash": squash}, **_LEAKY)
    neurons.v = "rand()"
    return balanced(neurons, "g += 0.02", "g -= 0.1", 100)


def bursts_5000() -> list[Any]:
    """A custom event, a linked variable and three clocks."""
    rhythm = NeuronGroup(
        1,
        "dlevel/dt = (1.3 + 0.3*sin(2*pi*5*Hz*t) - level) / (10*ms) : 1",
        dt=1 * ms,
        method="euler",
    )
    neurons = NeuronGroup(
        5000,
        """dv/dt = (gain*level - v) / (15*ms) : 1 (unless refractory)
        dcalcium/dt = -calcium / (80*ms) : 1
        level : 1 (linked)
        gain : 1""",
        threshold="v > 1",
        reset="v = 0\ncalcium += 1",
        refractory="(2 + calcium) * ms",
        events={"burst": "calcium > 3"},
        method="euler",
    )
    neurons.level, neurons.gain = linked_var(rhythm, "level"), "0.8 + 0.7*rand()"
    neurons.run_on_event("burst", "calcium = 0")
    neurons.run_regularly("gain += 0.01 * (1.5 - calcium)", dt=20 * ms)
    spread = Synapses(neurons, neurons, on_pre="v -= 0.01", on_event="burst")
    spread.connect(p=0.02)
    return [rhythm, neurons, spread, SpikeMonitor(neurons)]


def noisy_10000() -> list[Any]:
    """Multiplicative white noise by Heun's method, and a rate monitor."""
    equations = "dv/dt = (0.95 - v) / (10*ms) + (0.1 + 0.1*v) * xi / sqrt(10*ms) : 1"
    neurons = NeuronGroup(10_000, equations, method="heun", **_LEAKY)
    return [neurons, PopulationRateMonitor(neurons), SpikeMonitor(neurons)]


def inhibitory_stdp_10000() -> list[Any]:
    """Sparse plastic inhibition, after Vogels et al. (2011)."""
    neurons = NeuronGroup(
        10_000,
        """dv/dt = (-40*mV - v - ge*v + gi*(-80*mV - v)) / (20*ms) : volt (unless refractory)
        dge/dt = -ge / (5*ms) : 1
        dgi/dt = -gi / (10*ms) : 1""",
        threshold="v > -50*mV",
        reset="v = -60*mV",
        refractory=5 * ms,
        method="euler",
    )
    neurons.v = "(-60 + 10*rand()) * mV"
    excite = Synapses(neurons[:8000], neurons, on_pre="ge += 0.03")
    inhibit = Synapses(
        neurons[8000:],
        neurons,
        """w : 1
        dx/dt = -x / (20*ms) : 1 (event-driven)
        dy/dt = -y / (20*ms) : 1 (event-driven)""",
        on_pre="x += 1\nw = clip(w + 0.001*(y - 0.4), 0, 10)\ngi += w",
        on_post="y += 1\nw = clip(w + 0.001*x, 0, 10)",
    )
    excite.connect(p=0.02)
    inhibit.connect(p=0.02)
    inhibit.w = 0.2
    return [neurons, excite, inhibit, SpikeMonitor(neurons)]


def delays_100000() -> list[Any]:
    """Ten million synapses with their own delays, and `PoissonInput` in its normal range."""
    equations = "dv/dt = -v / (20*ms) : 1 (unless refractory)"
    neurons = NeuronGroup(100_000, equations, refractory=2 * ms, method="exact", **_LEAKY)
    neurons.v = "rand()"
    objects = balanced(neurons, "v += 0.01", "v -= 0.05", 100)
    for synapses in objects[1:3]:
        synapses.delay = "(0.5 + 2*rand()) * ms"
    return [PoissonInput(neurons, "v", 6000, 10 * Hz, 0.001), *objects]
