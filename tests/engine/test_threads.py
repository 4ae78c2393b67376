import numpy as np
import pytest
from brian2 import (
    Hz,
    Network,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    SpikeMonitor,
    Synapses,
    ms,
    seed,
    set_device,
)
from numpy.testing import assert_array_equal

from cortex_sim.engine import threads


def simulate(device):
    seed(7)
    inputs = PoissonGroup(600, 100 * Hz)
    neurons = NeuronGroup(
        3001,
        """dv/dt = (0.7 + 0.05*exp(v) + g - v) / (10*ms) + xi/sqrt(second) : 1 (unless refractory)
        dg/dt = -g / (5*ms) : 1""",
        threshold="v > 1",
        reset="v = 0.2*rand()",
        refractory=1 * ms,
        method="euler",
    )
    neurons.v = "rand()"
    recurrent = Synapses(neurons, neurons[100:], on_pre="v -= 0.01 * rand()")
    recurrent.connect(p=0.1)
    recurrent.delay = "int(2*rand()) * ms"
    plastic = Synapses(
        inputs,
        neurons,
        "w : 1\ndx/dt = -x / (9*ms) : 1 (event-driven)",
        on_pre="x += 1\ng += w",
        on_post="w += 1e-5 * x",
    )
    plastic.connect(p=0.3)
    plastic.w = 0.003
    spikes = SpikeMonitor(neurons)
    network = Network(
        inputs, neurons, recurrent, plastic, spikes, PoissonInput(neurons, "v", 100, 20 * Hz, 0.01)
    )
    network.run(60 * ms, namespace={})
    assert device.simulations[network].program.loop.shared > 0
    return [np.array(each) for each in (spikes.i, spikes.t_, neurons.v, plastic.w)]


def test_one_seed_gives_one_result_whatever_the_thread_count(on):
    results = []
    for count in (1, 2, 5, None):
        with on("cortex", threads=count) as device:
            results.append(simulate(device))
            assert count in (None, device.threads_used)
    assert len(results[0][0]) > 3000
    for other in results[1:]:
        for expected, actual in zip(results[0], other, strict=True):
            assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("step_seconds", "shared", "best"),
    [
        ({1: 80e-6, 2: 45e-6, 4: 25e-6, 8: 30e-6}, True, 4),
        ({1: 10e-6, 2: 14e-6}, True, 1),
        ({1: 10e-6}, False, 1),
    ],
)
def test_the_default_settles_on_the_fastest_count(monkeypatch, step_seconds, shared, best):
    monkeypatch.setattr(threads, "available_cores", lambda: 8)
    tuner, steps, seconds = threads.ThreadTuner(None), 0, 0.0
    while seconds < 5:  # of made-up time
        spent = tuner.steps * step_seconds[tuner._size]
        steps, seconds = steps + tuner.steps, seconds + spent
        tuner.record(tuner.steps, spent, shared)
    tuner.close()
    assert tuner.threads == best
    assert seconds / steps < 1.02 * step_seconds[best]


def test_a_bad_thread_count_is_named(cortex):
    with pytest.raises(ValueError, match="threads must be"):
        set_device("cortex", threads=0)
