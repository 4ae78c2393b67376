"""The microcircuit in NEST: ``microcircuit_nest CIRCUIT SECONDS SEED SPIKES``.

Units are ms, mV, pF and pA. The circuit's figures come in a file, since importing them would load
Brian2, whose memory would count as NEST's.
"""

import sys
import time
from typing import Any

import nest
import numpy as np


def simulate(circuit: Any, seconds: float, seed: int) -> tuple[float, Any, Any]:
    """The time of the loop, and the neuron and the time in seconds of each spike."""
    nest.set(resolution=0.1, local_num_threads=1, rng_seed=seed + 1)
    membrane = {"C_m": 250.0, "tau_m": 10.0, "E_L": -65.0, "V_reset": -65.0, "V_th": -50.0}
    timing = {"t_ref": 2.0, "tau_syn_ex": 0.5, "tau_syn_in": 0.5}
    groups = [nest.Create("iaf_psc_exp", int(n), membrane | timing) for n in circuit["neurons"]]
    recorder, weight = nest.Create("spike_recorder"), float(circuit["weight"])
    for k, group in enumerate(groups):
        group.V_m = nest.random.normal(circuit["START_MEAN_MV"][k], circuit["START_SPREAD_MV"][k])
        group.I_e = float(circuit["steady"][k])
        rate = float(circuit["external_inputs"][k] * circuit["EXTERNAL_HZ"])
        background = nest.Create("poisson_generator", params={"rate": rate})
        nest.Connect(background, group, syn_spec={"weight": weight, "delay": 1.5})
        nest.Connect(group, recorder)
    for (target, source), count in np.ndenumerate(circuit["synapses"]):
        mean, delay = (
            weight * circuit["RELATIVE_WEIGHTS"][target, source],
            circuit["DELAYS_MS"][source],
        )
        factor = nest.math.redraw(nest.random.normal(1, circuit["WEIGHT_SPREAD"]), 0, np.inf)
        delays = nest.math.redraw(nest.random.normal(delay, delay / 2), 0.05, np.inf)
        if count:
            rule = {"rule": "fixed_total_number", "N": int(count)}
            values = {"weight": float(mean) * factor, "delay": delays}
            nest.Connect(groups[source], groups[target], rule, values)
    with nest.RunManager():
        started = time.perf_counter()
        nest.Run(1000 * seconds)
        loop = time.perf_counter() - started
    events = recorder.get("events")
    # NEST stamps a spike with the end of its step.
    return loop, np.asarray(events["senders"]) - 1, (np.asarray(events["times"]) - 0.1) / 1000


if __name__ == "__main__":
    loop, i, t = simulate(np.load(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
    np.savez(sys.argv[4], loop=loop, i=i, t=t)
