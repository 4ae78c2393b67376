"""An edit is applied or refused, whether it comes between two runs or within one."""

import numpy as np
import pytest
from brian2 import (
    Equations,
    Network,
    NetworkOperation,
    NeuronGroup,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    TimedArray,
    defaultclock,
    linked_var,
    ms,
    mV,
    second,
)
from numpy.testing import assert_allclose, assert_array_equal


class Circuit:
    def __init__(self):
        self.values = np.linspace(0, 1, 12).reshape(3, 4)
        self.names = {"gain": 1.0, "table": TimedArray(self.values.T[::-1], 3 * ms)}
        self.source = SpikeGeneratorGroup(3, [0, 1, 2, 0, 1], [1, 3, 3.5, 6, 7] * ms, name="source")
        self.cells = NeuronGroup(
            3,
            "dv/dt = (gain * (level + table(t, i)) - v) / (2*ms) : 1",
            threshold="v > 1",
            reset="v = 0",
            method="euler",
            namespace={"level": 1.1},
            name="cells",
        )
        self.links = Synapses(self.source, self.cells, "w : 1", on_pre="v += w + 0.1", name="links")
        self.links.connect(j="i")
        self.links.delay = 2 * ms
        self.held_delays = self.links.delay_[:]
        self.spikes, self.states = SpikeMonitor(self.cells), StateMonitor(self.cells, "v", True)
        self.network = Network(self.source, self.cells, self.links, self.spikes, self.states)

    def results(self):
        return np.r_[self.spikes.t_[:], self.states.v_.ravel()]


EDITS = [
    "links.delay = [3, 0.5, 1] * ms",
    "links.delay[1] = 0 * ms",
    "links.delay['i > 0'] = 'i * 0.2 * ms'",
    "held_delays[:] = 4e-4",
    "links.connect(i=[1, 0], j=[0, 2])",
    "source.set_spikes([2, 1], [4, 5] * ms)",
    "cells.namespace['level'] = 1.6",
    "cells.namespace['level'] = 2",
    "names['gain'] = 1.3",
    "names['table'] = TimedArray(values.T * 2, 3 * ms)",
    "names['table'].values = values.T * 3",
    "values[:] *= 2",
    "links.active = False",
    "source.active = False",
    "cells.active = False",
    "spikes.active = False",
    "states.when = 'end'",
    "cells.event_codes['spike'] = 'v = 0.5'",
    "cells.events['spike'] = 'v > 0.7'",
    "cells.run_regularly('v *= 0.9', dt=1 * ms)",
    "network.remove(spikes)",
]


def apply(edit, circuit):
    exec(edit, {**globals(), **vars(circuit)})


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_within_a_run_acts_as_one_between_two_runs(cortex, edit):
    unedited, between, within = Circuit(), Circuit(), Circuit()
    unedited.network.run(10 * ms, namespace=unedited.names)
    between.network.run(4 * ms, namespace=between.names)
    apply(edit, between)
    between.network.run(6 * ms, namespace=between.names)

    def edit_once(t):
        if abs(t - 4 * ms) < defaultclock.dt / 2:
            apply(edit, within)

    within.network.add(NetworkOperation(edit_once, when="before_start"))
    within.network.run(10 * ms, namespace=within.names)
    assert not np.array_equal(between.results(), unedited.results())
    assert_array_equal(within.results(), between.results())


@pytest.mark.parametrize(
    "edit",
    [
        "cells.state_updater.method_choice = 'rk2'",
        "links.pre.code = 'v += 0.4'",
        "cells.equations = Equations('dv/dt = (3 - v) / ms : 1')",
        "cells.variables.add_constant('gain', 2.0)",
        "cells.variables.indices['v'] = 'reversed'",
        "cells.namespace = {'level': 2.0}",
        "names['table'].dt = 1e-3",
    ],
)
def test_a_change_that_no_list_names_leaves_no_stale_kernel(cortex, edit):
    def results(edited, keep_kernels):
        circuit = Circuit()
        circuit.cells.variables.add_array("reversed", 3, values=[0, 0, 0], dtype=np.int32)
        circuit.network.run(2 * ms, namespace=circuit.names)
        circuit.network.run(2 * ms, namespace=circuit.names)
        assert cortex.reused
        if edited:
            apply(edit, circuit)
        if not keep_kernels:
            cortex.simulations.clear()
        circuit.network.run(6 * ms, namespace=circuit.names)
        return circuit.results()

    expected = results(True, False)
    assert not np.array_equal(expected, results(False, True))
    assert_array_equal(results(True, True), expected)


def test_an_edited_subexpression_is_followed(cortex):
    group = NeuronGroup(1, Equations("x : 1\nu = 1 + x : 1"))
    group.run_regularly("x = u")
    (network := Network(group)).run(0.1 * ms)
    group.variables["u"].expr = "10 + x"
    network.run(0.1 * ms)
    assert group.x[0] == 11


def test_a_new_dt_within_a_run_is_refused(cortex):
    def change():
        defaultclock.dt = 0.2 * ms

    with pytest.raises(NotImplementedError, match="dt of 'defaultclock' cannot change"):
        Network(NetworkOperation(change)).run(1 * ms)


def test_a_generator_that_was_paused_leaves_out_what_it_missed(cortex):
    source = SpikeGeneratorGroup(2, [0, 1, 0], [0.9, 1.5, 2.5] * ms)
    target = NeuronGroup(1, "count : 1")
    (links := Synapses(source, target, on_pre="count += 1")).connect()
    network = Network(source, target, links)
    for active in (True, False, True):
        source.active = active
        network.run(1 * ms)
    assert target.count[0] == 2


def test_an_assignment_reaches_refractory_neurons_and_subgroups(cortex):
    equations = "dv/dt = 0 * mV / ms : volt (unless refractory)"
    group = NeuronGroup(6, equations, threshold="True", refractory=1 * second)
    Network(group).run(1 * ms)
    group.v = "i * mV"
    part = group[2:]
    part.v[1:3] = "(10 + i) * mV"
    with np.printoptions(precision=2):
        group.v["i == 0"] = 1.23456789012345 * mV
    assert_allclose(group.v / mV, [1.23456789012345, 1, 2, 11, 12, 5], rtol=1e-15)


def test_a_linked_index_can_change_within_a_step(cortex):
    other, group = NeuronGroup(3, "x : 1"), NeuronGroup(1, "k : integer\nv : 1\nseen : 1 (linked)")
    other.x, group.seen = [10, 20, 30], linked_var(other, "x", index="k")
    group.run_regularly("k += 1\nv += seen")
    Network(other, group).run(0.2 * ms)
    assert group.v[0] == 50


def test_build_applies_its_run_args(on):
    with on("cortex", build_on_run=False) as device:
        group = NeuronGroup(1, "dv/dt = slope / ms : 1\nslope : 1", method="euler")
        Network(group).run(1 * ms)
        device.build(run_args={group.slope: 3})
        assert group.v[0] == pytest.approx(3)


@pytest.mark.parametrize(
    ("size", "index", "expected"), [(1, None, [5] * 3), (2, [1, 1, 0], [6, 6, 5])]
)
def test_a_spike_monitor_follows_a_link(cortex, size, index, expected):
    other, group = NeuronGroup(size, "x : 1"), NeuronGroup(3, "seen : 1 (linked)", threshold="True")
    other.x, group.seen = "5 + i", linked_var(other, "x", index=index)
    Network(other, group, spikes := SpikeMonitor(group, "seen")).run(0.1 * ms)
    assert_array_equal(spikes.seen[:], expected)
