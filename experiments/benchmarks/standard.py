"""The four standard networks, in Brian2. Each function gives its objects, and then its monitor.

CUBA and COBAHH are from Brette et al. (2007), Brunel from Brunel (2000), and STDP from Song,
Miller and Abbott (2000).
"""

from typing import Any

from brian2 import (
    Hz,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    SpikeMonitor,
    Synapses,
    ms,
    mV,
    nS,
    pF,
    uS,
)

SECONDS = {"cuba": 5.0, "cobahh": 1.0, "brunel": 1.0, "stdp": 5.0}
"""The simulated time of each."""


def balanced(
    neurons: NeuronGroup, excite: str, inhibit: str, inputs: int, **options: Any
) -> list[Any]:
    """Random synapses, about `inputs` onto each neuron, of which four in five excite."""
    split = len(neurons) * 4 // 5
    both = [
        Synapses(source, neurons, on_pre=code, **options)
        for source, code in ((neurons[:split], excite), (neurons[split:], inhibit))
    ]
    for synapses in both:
        synapses.connect(p=inputs / len(neurons))
    return [neurons, *both, SpikeMonitor(neurons)]


def cuba(scale: int = 1) -> list[Any]:
    equations = """
    dv/dt = (ge + gi - (v - rest)) / tau : volt (unless refractory)
    dge/dt = -ge / tau_e : volt
    dgi/dt = -gi / tau_i : volt
    """
    neurons = NeuronGroup(
        4000 * scale,
        equations,
        threshold="v > -50*mV",
        reset="v = -60*mV",
        refractory=5 * ms,
        method="exact",
        namespace={"rest": -49 * mV, "tau": 20 * ms, "tau_e": 5 * ms, "tau_i": 10 * ms},
    )
    neurons.v = "(-60 + 10*rand()) * mV"
    return balanced(neurons, "ge += 1.62*mV", "gi -= 9*mV", 80)


def cobahh(scale: int = 1) -> list[Any]:
    equations = """
    dv/dt = (g_leak*(-60*mV - v) - ge*v + gi*(-80*mV - v)
             + g_na*m**3*h*(50*mV - v) + g_k*n**4*(-90*mV - v)) / C : volt
    u = v/mV + 63 : 1
    dm/dt = (1.28/exprel((13 - u)/4) * (1 - m) - 1.4/exprel((u - 40)/5) * m) / ms : 1
    dn/dt = (0.16/exprel((15 - u)/5) * (1 - n) - 0.5*exp((10 - u)/40) * n) / ms : 1
    dh/dt = (0.128*exp((17 - u)/18) * (1 - h) - 4/(1 + exp((40 - u)/5)) * h) / ms : 1
    dge/dt = -ge / (5*ms) : siemens
    dgi/dt = -gi / (10*ms) : siemens
    """
    neurons = NeuronGroup(
        4000 * scale,
        equations,
        threshold="v > -20*mV",
        refractory=3 * ms,
        method="exponential_euler",
        namespace={"C": 200 * pF, "g_leak": 10 * nS, "g_na": 20 * uS, "g_k": 6 * uS},
    )
    neurons.v = "(-65 + 5*randn()) * mV"
    neurons.ge = "80*rand() * nS"
    neurons.gi = "400*rand() * nS"
    return balanced(neurons, "ge += 6*nS", "gi += 67*nS", 80)


def brunel(scale: int = 1) -> list[Any]:
    neurons = NeuronGroup(
        12_500 * scale,
        "dv/dt = -v / (20*ms) : volt (unless refractory)",
        threshold="v > 20*mV",
        reset="v = 10*mV",
        refractory=2 * ms,
        method="exact",
    )
    drive = PoissonInput(neurons, "v", 1000, 20 * Hz, 0.1 * mV)
    return [drive, *balanced(neurons, "v += 0.1*mV", "v -= 0.5*mV", 1250, delay=1.5 * ms)]


def stdp(scale: int = 1) -> list[Any]:
    inputs = PoissonGroup(1000, 15 * Hz)
    neurons = NeuronGroup(
        100 * scale,
        "dv/dt = (ge * 60*mV - 74*mV - v) / (10*ms) : volt\ndge/dt = -ge / (5*ms) : 1",
        threshold="v > -54*mV",
        reset="v = -60*mV",
        method="euler",
    )
    neurons.v = -60 * mV
    synapses = Synapses(
        inputs,
        neurons,
        """w : 1
        dx/dt = -x / tau : 1 (event-driven)
        dy/dt = -y / tau : 1 (event-driven)""",
        on_pre="ge += w\nx += 0.01*w_max\nw = clip(w - y, 0, w_max)",
        on_post="y += 0.0105*w_max\nw = clip(w + x, 0, w_max)",
        namespace={"tau": 20 * ms, "w_max": 0.01},
    )
    synapses.connect()
    synapses.w = "rand() * w_max"
    return [inputs, neurons, synapses, SpikeMonitor(neurons)]
