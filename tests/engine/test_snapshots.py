import pickle
from pathlib import Path

import numpy as np
import pytest
from brian2 import (
    Function,
    Network,
    NeuronGroup,
    PopulationRateMonitor,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    defaultclock,
    ms,
    network_operation,
    restore,
    run,
    seed,
    store,
)
from numpy.testing import assert_allclose, assert_array_equal

SAVED = Path(__file__).parents[1] / "saved"


def circuit(noise=0.0):
    """Its snapshots hold spikes in flight, event-driven variables and each kind of monitor."""
    equations = f"dv/dt = (1.5 + i / 5 - v) / (3*ms) + {noise} * xi / sqrt(ms) : 1"
    cells = NeuronGroup(
        5, equations, threshold="v > 1", reset="v = 0", method="euler", name="cells"
    )
    model = "dx/dt = -x / (5*ms) : 1 (event-driven)"
    links = Synapses(cells, cells, model, on_pre="x += 1\nv += 0.01 * x", name="links")
    links.connect(i=[3, 0, 4, 0, 1, 2], j=[0, 1, 2, 3, 4, 2])
    links.delay = [2, 0.5, 3, 2.5, 0, 4] * ms
    return Network(
        cells,
        links,
        SpikeMonitor(cells, name="spikes"),
        StateMonitor(cells, "v", True, name="states"),
        PopulationRateMonitor(cells, name="rate"),
    )


def results(network):
    arrays = (
        network["spikes"].t_[:],
        network["states"].v_,
        network["rate"].rate_[:],
        network["links"].x[:],
    )
    return np.concatenate([np.ravel(each) for each in arrays])


def unbroken(noise=0.0):
    seed(1)
    (network := circuit(noise)).run(12 * ms)
    return results(network)


@pytest.mark.parametrize("when", ["start", "after_groups", "after_synapses", "after_end"])
def test_a_snapshot_from_within_a_step_goes_on_as_if_unbroken(cortex, tmp_path, when):
    @network_operation(when=when, name="keep")
    def keep(t):
        if abs(t - 5 * ms) < defaultclock.dt / 2:
            network.store(filename=tmp_path / "state")

    expected = unbroken(0.1)
    seed(1)
    (network := circuit(0.1)).add(keep)
    network.run(7 * ms)
    network.restore(filename=tmp_path / "state", restore_random_state=True)
    network.run(7 * ms)
    assert_array_equal(results(network), expected)


@pytest.mark.parametrize("when", ["start", "after_groups", "after_synapses", "after_end"])
def test_a_run_that_an_exception_ended_goes_on_as_if_unbroken(cortex, when):
    failures = [TimeoutError()]

    @network_operation(when=when)
    def fail(t):
        if t > 4.95 * ms and failures:
            raise failures.pop()

    expected = unbroken(0.1)
    seed(1)
    (network := circuit(0.1)).add(fail)
    with pytest.raises(TimeoutError):
        network.run(12 * ms)
    network.store()
    network.run(1 * ms)
    network.restore(restore_random_state=True)
    network.run(7 * ms)
    assert_array_equal(results(network), expected)


def test_restore_within_a_run_goes_back(cortex):
    returns = []

    @network_operation(when="end")
    def back(t):
        if t > 6 * ms and len(returns) < 2:
            returns.append(network.restore())

    (network := circuit()).add(back)
    network.run(4 * ms)
    network.store()
    network.run(8 * ms)
    assert len(returns) == 2
    assert_array_equal(results(network), unbroken())


def test_store_in_an_operation_of_brian2s_own_network(cortex):
    group = NeuronGroup(1, "dv/dt = 1 / ms : 1", method="euler")

    @network_operation(dt=1 * ms)
    def keep(t, *, group=group):
        _itself = keep
        store(f"{t / ms:.0f}")

    run(3 * ms)
    restore("1")
    assert group.v[0] == pytest.approx(1)


def test_a_snapshot_has_event_clocks_and_a_generators_own_spikes(cortex):
    source, group = SpikeGeneratorGroup(2, [0], [1] * ms), NeuronGroup(1, "x : 1")
    group.run_at("x += 1", [0.5, 2.5] * ms)
    (network := Network(source, group, spikes := SpikeMonitor(source))).store()
    source.set_spikes([1], [2] * ms)
    network.run(3 * ms)
    network.restore()
    network.run(3 * ms)
    assert (spikes.i[0], spikes.t[0], group.x[0]) == (0, 1 * ms, 2)


@pytest.mark.parametrize("devices", [("cortex", "runtime"), ("runtime", "cortex")])
def test_a_file_moves_between_devices(on, tmp_path, devices):
    with on(devices[0]):
        (network := circuit()).run(5 * ms)
        network.store(filename=tmp_path / "state")
        network.run(7 * ms)
        expected = results(network)
    with on(devices[1]):
        (network := circuit()).run(0 * ms)  # Brian2's own queue cannot be restored before that.
        network.restore(filename=tmp_path / "state")
        network.run(7 * ms)
        assert_allclose(results(network), expected)
    assert b"cortex_sim" not in (tmp_path / "state").read_bytes()


@pytest.mark.parametrize("name", ["whole", "after an exception"])
@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_file_of_each_format_still_opens(cortex, version, name):
    network = circuit()
    network.restore(name, SAVED / f"format-{version}.store", restore_random_state=True)
    network.run(12 * ms - network.t)
    assert_allclose(results(network), unbroken(), atol=1e-12)


def test_a_failed_store_leaves_the_file_as_it_was(cortex, tmp_path, monkeypatch):
    def cut_short(_, file, **__):
        file.write(b"half")
        raise KeyboardInterrupt

    (network := circuit()).store("first", tmp_path / "state")
    before = (tmp_path / "state").read_bytes()
    monkeypatch.setattr(pickle, "dump", cut_short)
    with pytest.raises(KeyboardInterrupt):
        network.store("second", tmp_path / "state")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_file_of_something_else_is_not_overwritten(cortex, tmp_path):
    (path := tmp_path / "notes").write_text("results of a week")
    with pytest.raises(ValueError, match="not written by store"):
        circuit().store(filename=path)
    assert path.read_text() == "results of a week"


@pytest.mark.parametrize(
    ("size", "other", "message"),
    [(3, "b", r"'b\.\w+' has the shape \(3,\)"), (2, "c", "does not have a stored state")],
)
def test_a_snapshot_that_does_not_fit_changes_nothing(cortex, tmp_path, size, other, message):
    Network([NeuronGroup(2, "v : 1", name=name) for name in "ab"]).store(filename=tmp_path / "s")
    network = Network(NeuronGroup(2, "v : 1", name="a"), NeuronGroup(size, "v : 1", name=other))
    network.run(1 * ms)
    network["a"].v = 5
    with pytest.raises((KeyError, ValueError), match=message):
        network.restore(filename=tmp_path / "s")
    assert (network["a"].v[0], network.t) == (5, 1 * ms)


def test_a_function_that_fails_in_a_pathway_sends_no_spike_twice(cortex):
    failures = [TimeoutError()]

    def flaky(x):
        if failures:
            raise failures.pop()
        return x

    source, target = SpikeGeneratorGroup(1, [0, 0], [0, 1] * ms), NeuronGroup(1, "x : 1")
    names = {"flaky": Function(flaky, arg_units=[1], return_unit=1)}
    synapses = Synapses(source, target, on_pre="x += flaky(1 + i)", delay=1 * ms, namespace=names)
    synapses.connect()
    network = Network(source, target, synapses)
    with pytest.raises(TimeoutError):
        network.run(3 * ms)
    network.run(3 * ms)
    assert target.x[0] == 2
