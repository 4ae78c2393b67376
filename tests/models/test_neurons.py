import numpy as np
import pytest
from brian2 import (
    DimensionMismatchError,
    Network,
    NeuronGroup,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    ms,
    mV,
    nA,
)
from numpy.testing import assert_allclose, assert_array_equal

from cortex_sim.models import LIF, TAIF, excitatory, inhibitory


def run(duration, *objects):
    Network(objects).run(duration, namespace={})


def test_lif_with_the_papers_bias_settles_below_threshold(either):
    neuron = LIF().group(1, dt=1 * ms)
    trace = StateMonitor(neuron, "v", record=0)
    run(100 * ms, neuron, trace)
    assert_allclose(trace.v[0] / mV, -67 + 3.5 * (1 - np.exp(-np.arange(100) / 10)), rtol=1e-12)


@pytest.mark.parametrize("current", [6.5, 10, 30])
def test_lif_fires_at_its_closed_form_times(either, current):
    neuron = LIF(bias=current * nA).group(1, dt=0.1 * ms)
    spikes = SpikeMonitor(neuron)
    run(200 * ms, neuron, spikes)
    goal = -67 + 5 * current
    first, later = (np.ceil(100 * np.log((goal - start) / (goal + 37))) for start in (-67, -75))
    assert_array_equal(np.round(spikes.t / (0.1 * ms)), np.arange(first - 1, 2000, later))


@pytest.mark.parametrize(("make", "sign"), [(excitatory, 1), (inhibitory, -1)])
def test_a_synapse_gives_the_closed_form_potential(either, make, sign):
    source = SpikeGeneratorGroup(1, [0], [0] * ms, dt=1 * ms)
    neuron = LIF(bias=0 * nA).group(1, dt=1 * ms)
    synapse = make(source, neuron, 4 * nA)
    synapse.connect()
    synapse.w = 0.5
    trace = StateMonitor(neuron, "v", record=0, when="end")
    run(30 * ms, source, neuron, synapse, trace)
    t = np.arange(30)
    expected = -67 + sign * 5 * 2 * 2 / (10 - 2) * (np.exp(-t / 10) - np.exp(-t / 2))
    assert_allclose(trace.v[0] / mV, expected, rtol=1e-12)


# Algorithm 2 worked out for X = 0.75, gamma = 0.25, delta = 0.125: S, V, F and theta after step t.
TAIF_TABLE = [
    (0, 0.75, 0.0, 1.0),
    (1, 0.5, 0.25, 1.5),
    (0, 1.25, 0.125, 1.875),
    (1, 0.125, 0.375, 3.375),
    (0, 0.875, 0.25, 4.625),
    (0, 1.625, 0.125, 5.375),
    (0, 2.375, 0.0, 5.375),
    (0, 3.125, 0.0, 5.375),
    (0, 3.875, 0.0, 5.375),
    (0, 4.625, 0.0, 5.375),
    (1, 0.0, 0.25, 8.125),  # H equals theta exactly
]


def test_taif_follows_algorithm_2_and_restarts(either):
    model = TAIF(bias=0.75, fatigue_gain=0.25, recovery=0.125)
    neuron = model.group(1, dt=1 * ms)
    neuron.run_regularly(model.restart, dt=11 * ms)
    trace = StateMonitor(neuron, ["v", "fatigue", "theta"], record=0, when="end")
    spikes = SpikeMonitor(neuron)
    run(22 * ms, neuron, trace, spikes)
    fired = np.isin(np.arange(22), np.round(spikes.t / ms))
    table = np.column_stack([fired, trace.v[0], trace.fatigue[0], trace.theta[0]])
    assert_array_equal(table, TAIF_TABLE * 2)


def test_taif_threshold_relaxes_only_if_asked(cortex):
    groups = [TAIF().group(1, dt=1 * ms), TAIF(tau_threshold=10 * ms).group(1, dt=1 * ms)]
    for group in groups:
        group.theta = 3
    run(10 * ms, groups)
    assert_allclose([group.theta[0] for group in groups], [3, 1 + 2 / np.e])


def test_synaptic_input_reaches_taif_on_the_next_step(cortex):
    source, neuron = SpikeGeneratorGroup(1, [0], [2] * ms, dt=1 * ms), TAIF().group(1, dt=1 * ms)
    synapse = excitatory(source, neuron, 0.5)
    synapse.connect()
    synapse.w = 1
    trace = StateMonitor(neuron, "v", record=0, when="end")
    run(5 * ms, source, neuron, synapse, trace)
    assert_array_equal(trace.v[0], [0, 0, 0, 0.5, 0.5])


def test_mistakes_are_named():
    neurons = LIF().group(1)
    with pytest.raises(DimensionMismatchError, match="unit of the target"):
        excitatory(neurons, neurons, 1 * mV)
    with pytest.raises(ValueError, match="negative"):
        inhibitory(neurons, neurons, -1 * nA)
    with pytest.raises(ValueError, match="no variable 'I_syn'"):
        excitatory(neurons, NeuronGroup(1, "v : 1"), 1)
    with pytest.raises(ValueError, match="must differ"):
        LIF(tau=2 * ms)
