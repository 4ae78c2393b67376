import gc
import signal
import weakref

import numpy as np
import pytest
from brian2 import (
    BrianObjectException,
    CythonCodeObject,
    Network,
    NeuronGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    ms,
    mV,
    network_operation,
    run,
    second,
    stop,
)
from numpy.testing import assert_allclose, assert_array_equal


def counter():
    group = NeuronGroup(1, "steps : 1")
    group.run_regularly("steps += 1")
    return group


def test_twenty_values_of_a_constant_reuse_one_compile(cortex, compiles):
    group = NeuronGroup(1, "dv/dt = -v / tau : 1", method="exact")
    network = Network(group)
    for value in range(1, 21):
        group.v = 1
        network.run(1 * ms, namespace={"tau": value * ms})
        assert group.v[0] == pytest.approx(np.exp(-1 / value))
        assert cortex.reused == (value > 1)
    assert compiles() == 1
    with pytest.raises(BrianObjectException):
        network.run(1 * ms, namespace={"tau": 1 * mV})


def test_other_sizes_names_and_literals_need_no_compile(cortex, compiles):
    for size in (20, 50):
        group = NeuronGroup(
            size,
            f"dv/dt = ({size}.5 - v) / ({size}*ms) : 1",
            threshold=f"v > 0.{size}",
            reset="v = 0",
            refractory=size * ms,
            method="euler",
            name=f"g{size}",
        )
        synapses = Synapses(
            group, group, on_pre=f"v += 0.0{size}", delay=size * ms, name=f"g{size}_synapses"
        )
        synapses.connect()
        spikes = SpikeMonitor(group[1:], name=f"m{size}")
        Network(group, synapses, spikes).run(1 * ms, namespace={})
        assert spikes.num_spikes == size - 1
    assert compiles() == 1


def test_repeated_runs_collect_no_garbage_and_keep_nothing_alive(cortex, monkeypatch):
    """A collection takes a fifth of a second once PyTorch is imported."""

    def simulate():
        group = counter()
        run(1 * ms)
        with monkeypatch.context() as patch:
            patch.setattr(gc, "collect", lambda: pytest.fail("a collection"))
            run(1 * ms)
        assert group.steps[0] == 20
        return weakref.ref(group.variables["steps"].get_value())

    memory = simulate()
    gc.collect()
    gc.collect()
    assert memory() is None


def test_python_sees_and_changes_the_state_at_its_slot(cortex):
    group, seen = counter(), []
    trace = StateMonitor(group, "steps", 0, when="end")

    @network_operation(dt=0.5 * ms, when="after_end", name="meddle")
    def meddle(t):
        seen.append((float(t / ms), float(network.t / ms), trace.steps[0][-1]))
        group.steps = 0
        if len(seen) == 3:
            stop()

    network = Network(group, trace, meddle)
    network.run(1 * second, namespace={})
    assert_allclose(seen, [(0, 0, 1), (0.5, 0.5, 5), (1, 1, 5)])
    assert network.t / ms == pytest.approx(1.1)
    assert cortex.python_objects == ["meddle"]


def test_an_error_in_python_reaches_the_caller_and_the_run_can_go_on(cortex):
    group, failures = counter(), [ZeroDivisionError()]

    @network_operation(when="before_start")
    def fail(t):
        if t > 0.45 * ms and failures:
            raise failures.pop()

    network = Network(group, fail)
    with pytest.raises(ZeroDivisionError):
        network.run(1 * ms, namespace={})
    network.run(1 * ms, namespace={})
    assert group.steps[0] == 15


def test_asking_for_cython_is_harmless(cortex):
    group = NeuronGroup(1, "v : 1", threshold="True")
    synapses = Synapses(group, group, on_pre="v += 1", codeobj_class=CythonCodeObject)
    synapses.connect()
    Network(group, synapses).run(1 * ms, namespace={})
    assert (group.v[0], cortex.python_objects) == (10, [])


def test_report_and_profile(cortex):
    group, fractions = counter(), []
    network = Network(group)
    network.run(
        1 * second,
        report=lambda _, done, *__: fractions.append(done),
        report_period=0 * ms,
        profile=True,
        namespace={},
    )
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert len(set(fractions)) > 2
    assert dict(network.profiling_info)[f"{group.name}_run_regularly"] > 0


@pytest.mark.parametrize("gently", [True, False])
def test_ctrl_c_leaves_the_state_usable(python, gently):
    process = python(f"""
        prefs.core.stop_on_keyboard_interrupt = {gently}
        G = NeuronGroup(1, "steps : 1")
        G.run_regularly("steps += 1")
        net = Network(G)
        def report(elapsed, done, *_):
            if done and not said:
                said.append(print("running", flush=True))
        said = []
        try:
            net.run(1e8 * second, report=report, report_period=0.1 * second)
        except KeyboardInterrupt:
            pass
        net.run(1 * ms)
        print(G.steps[0] == round(net.t / defaultclock.dt))
    """)
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[0] == "True\n"


def test_a_run_continues_in_a_new_process_as_if_unbroken(python, tmp_path):
    build = """
        seed(3)
        G = NeuronGroup(50, "dv/dt = (1.2 - v)/(5*ms) + 0.2*xi/sqrt(5*ms) : 1", threshold="v > 1",
                        reset="v = 0", method="euler")
        S = Synapses(G, G, "w : 1\\ndx/dt = -x/(5*ms) : 1 (event-driven)", on_pre="v += w\\nx += 1",
                     on_post="w += 1e-4*x")
        S.connect(p=0.3)
        S.w, S.delay = 0.02, "5*rand()*ms"
        M = SpikeMonitor(G)
        net = Network(G, S, M)
    """
    result = "np.r_[M.i[:], M.t_[:], G.v[:], S.w[:]]"
    restore = "net.restore(filename='state', restore_random_state=True)"
    for script in (
        f"net.run(40*ms); np.save('whole', {result})",
        "net.run(20*ms); net.store(filename='state'); assert S.pre.queue.spikes.pending()[0].size",
        f"{restore}; net.run(20*ms); np.save('parts', {result})",
    ):
        process = python(f"{build}    {script}")
        process.communicate()
        assert process.returncode == 0
    assert_array_equal(np.load(tmp_path / "parts.npy"), np.load(tmp_path / "whole.npy"))


@pytest.mark.parametrize("delay", [-1 * ms, np.nan * ms, 1e5 * second])
def test_an_impossible_delay_is_refused(cortex, delay):
    group = NeuronGroup(1, "v : 1", threshold="True")
    synapses = Synapses(group, group, on_pre="v += 1", delay=delay)
    synapses.connect()
    with pytest.raises(BrianObjectException) as error:
        Network(group, synapses).run(1 * ms, namespace={})
    assert "delays must be between" in str(error.value.__cause__)


def test_only_large_new_networks_collect_the_old_ones(cortex, monkeypatch):
    def simulate(size):
        group = NeuronGroup(size, "dv/dt = 1 / ms : 1", method="euler")
        Network(group).run(0.1 * ms, namespace={})
        return weakref.ref(group.variables["v"].get_value())

    simulate(1)
    simulate(1)
    with monkeypatch.context() as patch:
        patch.setattr(gc, "collect", lambda: pytest.fail("a collection"))
        simulate(1)
    gc.disable()
    try:
        arrays = [simulate(3_000_000) for _ in range(6)]
        assert sum(each() is not None for each in arrays) <= 2
    finally:
        gc.enable()
