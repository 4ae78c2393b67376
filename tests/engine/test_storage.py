"""Arrays that users hold stay valid, and spikes in flight take memory by their number."""

import copy
import gc
import threading
import tracemalloc

import numpy as np
import pytest
from brian2 import (
    Network,
    NeuronGroup,
    PopulationRateMonitor,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    ms,
    second,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cortex_sim.engine.storage.buffers import Buffer


def spiking(size=50):
    equations = "dv/dt = (2 + i / 50 - v) / tau : 1"
    return NeuronGroup(size, equations, threshold="v > 1", reset="v = 0", method="exact")


@pytest.mark.parametrize("ending", ["growth", "restore", "deletion"])
def test_views_of_recordings_keep_their_values(cortex, ending):
    group = spiking()
    spikes, states, rate = (
        SpikeMonitor(group, "v"),
        StateMonitor(group, "v", True),
        PopulationRateMonitor(group),
    )
    network = Network(group, spikes, states, rate)
    network.store("empty")
    network.run(20 * ms, namespace={"tau": 2 * ms})
    network.store("as long")
    network.restore("empty")
    network.run(20 * ms, namespace={"tau": 5 * ms})
    views = [spikes.i[:], spikes.t_[:], spikes.v[:], states.v_, states.t_[:], rate.rate_[:]]
    copies = [view.copy() for view in views]
    if ending == "restore":
        network.restore("as long")
        network.restore("empty")
    if ending == "deletion":
        del group, spikes, states, rate, network
        gc.collect()
    else:
        network.run(500 * ms, namespace={"tau": 1 * ms})
    _litter = [np.full(size, -1.0) for size in 2 ** np.arange(4, 18) for _ in range(4)]
    for view, values in zip(views, copies, strict=True):
        assert len(values)
        assert_array_equal(view, values)


def test_views_of_synapses_and_given_spikes_outlive_new_ones(cortex):
    source = SpikeGeneratorGroup(300, [1, 2], [1, 2] * ms)
    synapses = Synapses(
        source, source, "w : 1\ndx/dt = -x / ms : 1 (event-driven)", on_pre="x += w"
    )
    synapses.connect(i=[3, 4], j=[5, 6])
    synapses.w, synapses.delay = [0.5, 0.25], 1 * ms
    views = (
        synapses.i[:],
        synapses.w[:],
        synapses.delay_[:],
        source.variables["spike_time"].get_value(),
    )
    synapses.connect()
    source.set_spikes([7, 8], [3, 4] * ms)
    assert_allclose(views, [[3, 4], [0.5, 0.25], [1e-3, 1e-3], [1e-3, 2e-3]])


def test_another_thread_only_ever_sees_whole_rows(cortex):
    group = NeuronGroup(200, "x : 1", threshold="i == 7")
    group.run_regularly("x += 1", when="before_start")
    states, spikes = StateMonitor(group, "x", True), SpikeMonitor(group)
    (network := Network(group, states, spikes)).run(0.1 * ms)
    done, lengths, faults = threading.Event(), set(), []

    def watch():
        while not done.is_set():
            values = states.x_
            lengths.add(values.shape[1])
            if np.any(values[:, -1] != values.shape[1]) or np.any(spikes.i[-5:] != 7):
                faults.append(values.shape)

    (watcher := threading.Thread(target=watch)).start()
    network.run(3 * second)
    done.set()
    watcher.join()
    assert not faults
    assert len(lengths) > 3


def test_a_cleared_monitor_starts_again(cortex):
    group = NeuronGroup(2, "", threshold="True")
    (network := Network(group, spikes := SpikeMonitor(group))).run(1 * ms)
    spikes.resize(0)
    network.run(0.2 * ms)
    assert_allclose(spikes.t / ms, [1, 1, 1.1, 1.1])


@pytest.mark.parametrize("delay", ["100 * second", "(1 + j) * second"])
def test_spikes_in_flight_take_no_memory_for_their_delay(cortex, delay):
    source, target = (
        SpikeGeneratorGroup(100, np.arange(100), np.zeros(100) * ms),
        NeuronGroup(100, "when : second\ncount : 1"),
    )
    synapses = Synapses(source, target, on_pre="when = t\ncount += 1")
    synapses.connect()
    synapses.delay = delay
    (network := Network(source, target, synapses)).run(0 * ms)
    tracemalloc.start()
    network.run(1 * ms)
    network.store()
    network.restore()
    network.run(100 * second)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6  # A slot for each of the million steps would take 8 MB.
    assert_allclose(target.when_[:], synapses.delay_[:100])
    assert_array_equal(target.count[:], 100)


def test_spikes_arrive_in_the_order_in_which_they_left(cortex):
    """The first has a delay of several laps of the queue's ring, and the last has none."""
    source = SpikeGeneratorGroup(3, [2, 0, 1], [0, 700, 1000] * ms)
    target = NeuronGroup(1, "digits : 1")
    synapses = Synapses(source, target, on_pre="digits = 10 * digits + i + 1")
    synapses.connect()
    synapses.delay = [300, 0, 1000] * ms
    Network(source, target, synapses).run(1001 * ms)
    assert target.digits[0] == 312


def test_objects_made_on_brian2s_own_device_move_over(on):
    def simulate(second_device):
        with on("runtime"):
            group = spiking(5)
            synapses = Synapses(group, group, "w : 1", on_pre="v += w", delay=3 * ms)
            synapses.connect()
            synapses.w = 0.05
            network = Network(group, synapses, spikes := SpikeMonitor(group))
            network.run(5 * ms, namespace={"tau": 5 * ms})
            with on(second_device):
                network.run(20 * ms, namespace={"tau": 5 * ms})
                return np.r_[spikes.t_[:], group.v[:]]

    assert_allclose(simulate("cortex"), simulate("runtime"))


@settings(max_examples=30)
@given(st.lists(st.integers(0, 40), max_size=8))
def test_a_buffer_acts_as_a_list_and_never_changes_an_old_view(sizes):
    buffer, model, held = Buffer(0, np.int64), [], []
    for number, size in enumerate(sizes, 1):
        known = min(len(model), size)
        buffer.resize(size)
        assert not buffer.contents[known:].any()
        buffer.contents[known:], model = number, model[:size] + [number] * (size - known)
        held.append((buffer.data, list(model)))
        assert copy.deepcopy(buffer).contents.tolist() == model
    assert all(view.tolist() == values for view, values in held)
