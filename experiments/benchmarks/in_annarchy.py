"""The networks of `standard`, in ANNarchy. Units are ms, mV, pF and nS."""

import time
from typing import Any

import ANNarchy as ann


def balanced(
    network: Any, neurons: Any, excite: float, inhibit: float, inputs: int, delay: float = 0.0
) -> Any:
    split = neurons.size * 4 // 5
    for source, kind, weight in (
        (neurons[:split], "exc", excite),
        (neurons[split:], "inh", inhibit),
    ):
        projection = network.connect(source, neurons, kind)
        projection.fixed_probability(
            inputs / neurons.size, weight, delay, allow_self_connections=True
        )
    return neurons


def cuba(network: Any) -> Any:
    equations = """
    20.0 * dv/dt = g_exc - g_inh - 49.0 - v
    5.0 * dg_exc/dt = -g_exc
    10.0 * dg_inh/dt = -g_inh
    """
    model = ann.Neuron(equations=equations, spike="v > -50.0", reset="v = -60.0", refractory=5.0)
    neurons = network.create(4000, model)
    neurons.v = ann.Uniform(-60.0, -50.0)
    return balanced(network, neurons, 1.62, 9.0, 80)


def cobahh(network: Any) -> Any:
    currents = (
        "10.0*(-60.0 - v) - g_exc*v + g_inh*(-80.0 - v)"
        " + 20000.0*m*m*m*h*(50.0 - v) + 6000.0*n*n*n*n*(-90.0 - v)"
    )
    equations = f"""
    before = v
    am = 0.32 * (-50.0 - v) / (exp((-50.0 - v)/4.0) - 1.0)
    bm = 0.28 * (v + 23.0) / (exp((v + 23.0)/5.0) - 1.0)
    an = 0.032 * (-48.0 - v) / (exp((-48.0 - v)/5.0) - 1.0)
    bn = 0.5 * exp((-53.0 - v)/40.0)
    ah = 0.128 * exp((-46.0 - v)/18.0)
    bh = 4.0 / (1.0 + exp((-23.0 - v)/5.0))
    200.0 * dv/dt = {currents} : exponential
    dm/dt = am*(1.0 - m) - bm*m : exponential
    dn/dt = an*(1.0 - n) - bn*n : exponential
    dh/dt = ah*(1.0 - h) - bh*h : exponential
    5.0 * dg_exc/dt = -g_exc : exponential
    10.0 * dg_inh/dt = -g_inh : exponential
    """
    neurons = network.create(
        4000, ann.Neuron(equations=equations, spike="(v > -20.0) and (before <= -20.0)")
    )
    neurons.v = ann.Normal(-65.0, 5.0)
    neurons.g_exc, neurons.g_inh = ann.Uniform(0.0, 80.0), ann.Uniform(0.0, 400.0)
    return balanced(network, neurons, 6.0, 67.0, 80)


def brunel(network: Any) -> Any:
    equations = "v += -v * dt/20.0 + g_exc - g_inh + 0.1 * Binomial(1000, 0.002)"
    model = ann.Neuron(equations=equations, spike="v > 20.0", reset="v = 10.0", refractory=2.0)
    return balanced(network, network.create(12_500, model), 0.1, 0.5, 1250, delay=1.5)


def stdp(network: Any) -> Any:
    inputs = network.create(ann.PoissonPopulation(1000, rates=15.0))
    equations = """
    10.0 * dv/dt = 60.0*g_exc - 74.0 - v : init=-60.0
    5.0 * dg_exc/dt = -g_exc
    """
    neurons = network.create(
        100, ann.Neuron(equations=equations, spike="v > -54.0", reset="v = -60.0")
    )
    rule = ann.STDP(A_plus=0.01, A_minus=0.0105, w_max=0.01)
    network.connect(inputs, neurons, "exc", rule).all_to_all(ann.Uniform(0.0, 0.01))
    return neurons


def simulate(name: str, seconds: float) -> tuple[float, float]:
    """The time of the loop, and the mean firing rate."""
    network = ann.Network(dt=0.1, seed=1)
    neurons = globals()[name](network)
    monitor = network.monitor(neurons, "spike")
    network.compile(silent=True)
    started = time.perf_counter()
    network.simulate(1000 * seconds)
    loop = time.perf_counter() - started
    return loop, sum(map(len, monitor.get("spike").values())) / neurons.size / seconds
