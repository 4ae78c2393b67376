"""The networks of `standard`, in NEST. Units are ms, mV, pF, pA and nS."""

import time
from typing import Any

import nest


def balanced(neurons: Any, excite: float, inhibit: float, inputs: int, delay: float = 0.1) -> Any:
    split = len(neurons) * 4 // 5
    rule = {"rule": "pairwise_bernoulli", "p": inputs / len(neurons)}
    for source, weight in ((neurons[:split], excite), (neurons[split:], -inhibit)):
        nest.Connect(source, neurons, rule, {"weight": weight, "delay": delay})
    return neurons


def cuba() -> Any:
    # With a resistance of 1 GOhm, a current in pA is a drive in mV.
    membrane = {
        "C_m": 20.0,
        "tau_m": 20.0,
        "E_L": -49.0,
        "V_th": -50.0,
        "V_reset": -60.0,
        "t_ref": 5.0,
    }
    neurons = nest.Create("iaf_psc_exp", 4000, {**membrane, "tau_syn_ex": 5.0, "tau_syn_in": 10.0})
    neurons.V_m = nest.random.uniform(-60, -50)
    return balanced(neurons, 1.62, 9.0, 80)


def cobahh() -> Any:
    neurons = nest.Create("hh_cond_exp_traub", 4000, {"t_ref": 3.0})  # its defaults are this model
    neurons.V_m = nest.random.normal(-65, 5)
    # The conductances cannot be set, so one volley starts the activity.
    volley = nest.Create("spike_generator", params={"spike_times": [0.1]})
    for low, high in ((0, 80), (-400, 0)):
        nest.Connect(
            volley, neurons, syn_spec={"weight": nest.random.uniform(low, high), "delay": 0.1}
        )
    return balanced(neurons, 6.0, 67.0, 80)


def brunel() -> Any:
    membrane = {"tau_m": 20.0, "E_L": 0.0, "V_m": 0.0, "V_th": 20.0, "V_reset": 10.0, "t_ref": 2.0}
    neurons = nest.Create("iaf_psc_delta", 12_500, membrane)
    drive = nest.Create("poisson_generator", params={"rate": 20_000.0})
    nest.Connect(drive, neurons, syn_spec={"weight": 0.1, "delay": 1.5})
    return balanced(neurons, 0.1, 0.5, 1250, delay=1.5)


def stdp() -> Any:
    inputs = nest.Create("parrot_neuron", 1000)
    nest.Connect(nest.Create("poisson_generator", params={"rate": 15.0}), inputs)
    membrane = {
        "C_m": 10.0,
        "tau_m": 10.0,
        "E_L": -74.0,
        "V_m": -60.0,
        "V_th": -54.0,
        "V_reset": -60.0,
    }
    neurons = nest.Create("iaf_psc_exp", 100, {**membrane, "t_ref": 0.0, "tau_syn_ex": 5.0})
    rule = {
        "synapse_model": "stdp_synapse",
        "lambda": 0.01,
        "alpha": 1.05,
        "mu_plus": 0.0,
        "mu_minus": 0.0,
    }
    weights = {"Wmax": 0.6, "weight": nest.random.uniform(0, 0.6), "delay": 0.1}
    nest.Connect(inputs, neurons, syn_spec={**rule, **weights})
    return neurons


def simulate(name: str, seconds: float) -> tuple[float, float]:
    """The time of the loop, and the mean firing rate."""
    nest.set(resolution=0.1, local_num_threads=1, rng_seed=1)
    neurons, recorder = globals()[name](), nest.Create("spike_recorder")
    nest.Connect(neurons, recorder)
    with nest.RunManager():
        started = time.perf_counter()
        nest.Run(1000 * seconds)
        loop = time.perf_counter() - started
    return loop, recorder.n_events / len(neurons) / seconds
