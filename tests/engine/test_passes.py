"""Each pass: that it does its rewrite, that it leaves alone what it must, and the results."""

import copy
import threading

import numpy as np
import pytest
from brian2 import (
    Cylinder,
    Hz,
    Network,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    Soma,
    SpatialNeuron,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    check_units,
    cm,
    linked_var,
    ms,
    mV,
    nA,
    network_operation,
    ohm,
    prefs,
    second,
    seed,
    set_device,
    uF,
    um,
)
from numpy.testing import assert_allclose, assert_array_equal

from cortex_sim.engine.passes import SWITCHES
from experiments.benchmarks import standard

STDP = {
    "model": """w : 1
    dx/dt = -x / (10*ms) : 1 (event-driven)
    dy/dt = -y / (20*ms) : 1 (event-driven)""",
    "on_pre": "v += w\nx += 1e-3\nw = clip(w - y, 0, 0.02)",
    "on_post": "y += 1e-3\nw = clip(w + x, 0, 0.02)",
}
KINETIC = {
    "model": "ds/dt = -s / (5*ms) : 1 (clock-driven)\nw : 1\ng_post = w * s : 1 (summed)",
    "on_pre": "s += 1",
    "method": "exact",
}


def cells(size=60, name="cells", more="", **options):
    options = {"threshold": "v > 1", "reset": "v = 0", "method": "exact"} | options
    equations = f"dv/dt = (drive + g - v) / (5*ms) : 1\ndrive : 1\ng : 1\n{more}"
    group = NeuronGroup(size, equations, name=name, **options)
    group.v, group.drive = "(i % 7) / 7", "1.2 + i / N"
    return group


def wired(kind, size=60, condition="(i + 2*j) % 3 != 0"):
    group = cells(size)
    synapses = Synapses(group, group, name="synapses", **kind)
    synapses.connect(condition)
    synapses.w = "1e-3 * (1 + (i * j) % 4)"
    return Network(group, synapses), group, synapses


def states(*objects):
    found = (each.get_states(units=False) for each in objects)
    return np.concatenate([np.ravel(x[name]) for x in found for name in sorted(x)])


@pytest.fixture
def agree(on):
    """Runs a script with all passes and on stock Brian2, and returns the engine's report."""

    def run(script, exactly_without=None, rtol=1e-9):
        with on("cortex") as device:
            ours, report = script(), device.explain()
        with on("runtime"):
            assert_allclose(ours, script(), rtol=rtol, atol=1e-13)
        if exactly_without:
            with on("cortex", without=exactly_without):
                assert_array_equal(ours, script())
        return report

    return run


class TestFusion:
    @pytest.mark.parametrize("size", [1, 2, 3, 8, 131])
    def test_update_threshold_and_reset_become_one_pass(self, agree, size):
        def script():
            group = cells(size, more="da/dt = -a / ms : 1", reset="v -= 0.9\na += v", refractory=ms)
            group.run_regularly("g = -a", when="before_groups")
            Network(group, spikes := SpikeMonitor(group)).run(20 * ms)
            assert spikes.num_spikes >= size
            return states(group, spikes)

        report = agree(script, exactly_without="fusion")
        assert "with cells_stateupdater, cells_spike_thresholder, cells_spike_resetter" in report
        assert ("runs as straight code" in report) == (size <= 2)

    def test_a_monitor_between_them_keeps_the_reset_apart(self, agree):
        def script():
            Network(group := cells(), spikes := SpikeMonitor(group, "v", name="peaks")).run(9 * ms)
            assert spikes.v[:].min() > 1
            return states(group, spikes)

        assert "peaks runs between them, and also uses v" in agree(script)

    def test_a_neuron_that_reads_another_is_not_fused(self, agree):
        def script():
            group = cells(more="other : 1 (linked)", threshold="v > 1 and other < 0.8")
            group.other = linked_var(group, "v", index=np.roll(np.arange(60), -1))
            Network(group).run(9 * ms)
            return states(group)

        assert "cells_spike_thresholder" not in agree(script).split("\n\n")[1]

    def test_inputs_keep_their_own_noise(self, on):
        def script(**options):
            with on("cortex", **options) as device:
                seed(3)
                group = cells(more="dh/dt = 0 * h / ms : 1")
                inputs = [PoissonInput(group, "h", 10, 100 * Hz, sign) for sign in (1, -1)]
                Network(group, inputs).run(20 * ms)
                return group.h[:].copy(), device.explain()

        (fused, report), (apart, _) = script(), script(without="fusion")
        assert report.count("fused into cells_stateupdater") == 4
        assert_array_equal(fused, apart)
        assert 5 < fused.std() < 8  # Each input has a variance of 20.

    def test_a_run_can_go_on_from_between_two_fused_operations(self, cortex):
        def fail(t):
            if t > 1 * ms:
                raise LookupError

        network = Network(group := cells(), halt := network_operation(when="after_groups")(fail))
        with pytest.raises(LookupError):
            network.run(5 * ms)
        network.remove(halt)
        network.run(5 * ms - network.t)
        Network(whole := cells(name="whole")).run(5 * ms)
        assert_array_equal(group.v[:], whole.v[:])

    def test_a_profile_still_times_each_object(self, cortex):
        (network := Network(cells())).run(5 * ms, profile=True)
        assert dict(network.profiling_info)["cells_spike_thresholder"] > 0 * second


class TestUniformAndHoisting:
    EQUATIONS = "dv/dt = (drive - v) / tau : 1\ntau : second\ndrive : 1"

    @pytest.mark.parametrize(
        "edit",
        [
            lambda group, _: group.tau.__setitem__(7, 2 * ms),
            lambda group, _: setattr(group, "tau", "(1 + i / N) * ms"),
            lambda group, _: setattr(group, "tau", 3 * ms),
            lambda group, _: group[5:9].tau.__setitem__(slice(None), 3 * ms),
            lambda group, _: group.set_states({"tau": np.arange(1, 9001) * ms}),
            lambda group, _: group.tau_[:].__imul__(np.arange(1, 9001)),
            lambda group, held: (
                held[0].__setitem__(3, 0.5) if held else held.append(group.drive[:])
            ),
        ],
    )
    @pytest.mark.parametrize("within_run", [False, True])
    def test_every_kind_of_edit_is_seen(self, agree, edit, within_run):
        def script():
            group, held = NeuronGroup(9000, self.EQUATIONS, method="exact"), []
            group.tau, group.drive = 5 * ms, 1
            network = Network(group)
            if within_run:
                network.add(network_operation(dt=1.3 * ms)(lambda: edit(group, held)))
            for _ in range(3):
                network.run(1 * ms)
                if not within_run:
                    edit(group, held)
            return states(group)

        agree(script)

    def test_an_equal_parameter_is_not_loaded(self, cortex, compiles):
        network = Network(group := NeuronGroup(300, self.EQUATIONS, method="exact"))
        for value in range(1, 20):
            group.v, group.tau, group.drive = 0, value * ms, "i"
            network.run(1 * ms)
            assert_allclose(group.v[:], -np.arange(300) * np.expm1(-1 / value))
        assert "read once, since equal in all elements: tau\n" in cortex.explain()
        assert compiles() == 1

    def test_an_exponential_of_each_neurons_own_constant_leaves_the_loop(self, agree):
        def script():
            group = NeuronGroup(21, self.EQUATIONS, method="exact")
            group.tau, group.drive = "(1 + i) * ms", 1
            Network(group).run(5 * ms)
            return states(group)

        assert "computed ahead of the run" in agree(script, exactly_without="hoisting")

    def test_what_another_network_writes_is_seen(self, agree):
        def script():
            source = NeuronGroup(300, "dx/dt = i / ms : 1", method="euler", dt=1 * ms)
            reader = NeuronGroup(300, "dv/dt = x / ms : 1\nx : 1 (linked)", method="euler")
            reader.x = linked_var(source, "x")
            first, other = Network(reader), Network(source)
            for network in (first, other, first, other, first):
                network.run(1 * ms)
            return np.array(reader.v)

        agree(script)


class TestSharing:
    @pytest.mark.parametrize(("kind", "shared"), [(KINETIC, "s kept"), (STDP, "the traces x, y")])
    def test_users_see_each_synapse(self, agree, kind, shared):
        def script():
            network, group, synapses = wired(kind)
            trace = StateMonitor(synapses, list(synapses.equations.names), [0, 700])
            network.add(trace)
            network.run(20 * ms)
            return states(group, synapses, trace)

        assert f"shared: {shared}" in agree(script)

    @pytest.mark.parametrize(
        ("change", "cause"),
        [
            ({"on_pre": "s += w"}, "it depends on w"),
            ({"on_pre": "s += 1", "on_post": "s = 0"}, "spikes of the other neuron change it"),
            ({"on_pre": "s += v_post"}, "it depends on v"),
        ],
    )
    def test_state_that_differs_is_not_shared(self, agree, change, cause):
        def script():
            network, group, synapses = wired(KINETIC | change)
            network.run(10 * ms)
            return states(group, synapses)

        assert f"s is not shared: for each source, {cause}" in agree(script)

    def test_state_that_follows_the_sources_state_is_not_shared_by_target(self, agree):
        def script():
            network, group, synapses = wired(KINETIC | {"on_post": "w += 1e-4 * s"})
            synapses.w = 1e-3
            network.run(10 * ms)
            return states(group, synapses)

        assert "w is not shared" in agree(script)

    def test_release_by_chance_is_drawn_for_each_synapse(self, cortex):
        network, _, synapses = wired(KINETIC | {"on_pre": "s += rand()"})
        network.run(10 * ms)
        assert len(np.unique(synapses.s[:])) > len(synapses) / 2

    def test_a_shared_variable_that_the_code_writes_is_read_as_written(self, agree):
        def script():
            network, _, synapses = wired({"model": "w : 1\nx : 1\nk : 1 (shared)"})
            synapses.run_regularly("k += 1\nx += k")
            network.run(1 * ms)
            return states(synapses)

        agree(script)

    @pytest.mark.parametrize("kind", [KINETIC, STDP])
    def test_reading_splitting_and_restoring_change_no_bit(self, cortex, tmp_path, kind):
        network, *whole = wired(kind)
        network.run(30 * ms)
        expected = states(*whole)
        del network, whole
        network, *parts = wired(kind)
        for _ in range(4):
            network.run(5 * ms)
            states(*parts)
        network.store(filename=tmp_path / "state")
        for _ in range(12):
            network.run(10 * ms)
            assert_array_equal(states(*parts), expected)
            network.restore(filename=tmp_path / "state")
        del network, parts
        network, *fresh = wired(kind)
        network.restore(filename=tmp_path / "state")
        network.run(10 * ms)
        assert_array_equal(states(*fresh), expected)

    def test_it_is_given_up_if_python_reads_it_on_every_step(self, agree):
        def script():
            (network, _, synapses), seen = wired(STDP), []
            network.add(network_operation(lambda: seen.append(synapses.x[100])))
            network.run(10 * ms)
            return np.array(seen)

        assert "the script often reads or changes x" in agree(script)

    @pytest.mark.parametrize("argument", ["i", "s"])
    def test_python_functions_see_the_state_and_may_edit_it(self, agree, argument):
        def script():
            (network, group, synapses), calls = wired(KINETIC), []

            @check_units(x=1, result=1)
            def meddle(x):
                calls.append(x.sum())
                synapses.s[5] += len(calls) == 3
                return 1e-4 * x

            owner = group if argument == "i" else synapses
            name = "drive" if argument == "i" else "w"
            network.add(owner.run_regularly(f"{name} += meddle({argument})", dt=2 * ms))
            network.run(9 * ms)
            return np.r_[states(group, synapses), calls] if argument == "i" else calls[:3]

        cause = "its values differ" if argument == "i" else "code that calls a Python function"
        assert f"s is not shared: for each source, {cause}" in agree(script)

    def test_a_view_that_is_held_follows_the_simulation(self, cortex):
        network, _, synapses = wired(KINETIC)
        network.run(5 * ms)
        view = synapses.s[:]
        before = view.copy()
        network.run(5 * ms)
        assert np.all(view != before)
        assert "the script holds a view of s" in cortex.explain()

    def test_a_copy_has_the_values(self, cortex):
        network, _, synapses = wired(KINETIC)
        network.run(10 * ms)
        copied = copy.deepcopy(synapses.variables["s"].device.arrays[synapses.variables["s"]])
        assert copied.contents.min() > 0
        assert_array_equal(copied.contents, synapses.s[:])

    def test_another_thread_may_read(self, cortex):
        def final(read):
            (network, group, synapses), done = wired(KINETIC), threading.Event()

            def keep_reading():
                while read and not done.wait(0.001):
                    synapses.s[3]

            (reader := threading.Thread(target=keep_reading)).start()
            network.run(20 * second)
            done.set()
            reader.join()
            return states(group, synapses)

        assert_array_equal(final(True), final(False))

    def test_a_nan_is_still_reported(self, cortex, caplog):
        network, _, _ = wired(KINETIC | {"on_pre": "s = log(-1 - i)"})
        network.run(10 * ms)
        assert "synapses's variable 's' has NaN" in caplog.text.replace("'synapses'", "synapses")


class TestSums:
    @pytest.mark.parametrize("end", ["pre", "post"])
    @pytest.mark.parametrize(
        ("condition", "form"),
        [
            ("i != j", "a dense matrix"),
            ("abs(i - j) < 9", "a dense matrix"),
            ("(i*i + 31*j*j + i*j) % 29 < 1 + j % 5", "a sparse matrix"),
            ("i == 3 or j == 3", "matrix product"),
        ],
    )
    def test_a_matrix_rounds_as_a_loop_does(self, agree, end, condition, form):
        def script():
            group = cells(150)
            model = f"w : 1\ng_{end} = w * (v_pre**2 - v_post) : 1 (summed)"
            (synapses := Synapses(group[5:], group[2:-9], model)).connect(condition)
            network = Network(group, synapses)
            for weight in ("1e-3 * (i % 3)", "1e-3 * (j % 4)"):
                synapses.w = weight
                network.run(3 * ms)
            return states(group)

        assert form in agree(script, exactly_without=["matrices", "rows"])

    @pytest.mark.parametrize("end", ["pre", "post"])
    @pytest.mark.parametrize("term", ["w * v_pre", "exp(0.001) - 1"])
    @pytest.mark.parametrize("condition", ["i != j", "(i + j) % 2 == 0"])
    def test_weights_that_change_are_taken_in_rows(self, on, end, term, condition):
        def script(device, **options):
            model = f"""dw/dt = 1e-4 * sin(v_pre * v_post) / ms : 1 (clock-driven)
            g_{end} = {term} : 1 (summed)"""
            with on(device, **options) as chosen:
                network, *objects = wired({"model": model, "method": "euler"}, 70, condition)
                network.run(3 * ms)
                assert device == "runtime" or chosen.explain().count("taken in rows") == 2
                return states(*objects)

        assert_allclose(script("cortex", without="matrices"), script("runtime"), rtol=1e-9)

    def test_weights_in_blocks_are_kept_once(self, cortex):
        source, target = NeuronGroup(400, "x : 1"), NeuronGroup(403, "g : 1")
        synapses = Synapses(source, target, "w : 1\ng_post = w * x_pre : 1 (summed)")
        synapses.connect("i != j")
        source.x, network = "rand()", Network(source, target, synapses)
        for weight in ("1 + int(i // 61 == j // 61)", "2 + i // 99 - j // 50", "rand()"):
            synapses.w = weight
            network.run(0.1 * ms)
            terms = synapses.w[:] * source.x[:][synapses.i[:]]
            assert_array_equal(target.g[:], np.bincount(synapses.j[:], terms))
            assert ("a few patterns that repeat: w" in cortex.explain()) == (weight != "rand()")

    def test_a_sum_onto_synapses(self, agree):
        def script():
            network, group, synapses = wired(
                {"model": "w : 1\nbath : 1\ng_post = w * bath : 1 (summed)"}
            )
            glia = Synapses(group, synapses, "bath_post = 0.1 * v_pre : 1 (summed)", name="glia")
            glia.connect("(i + j) % 11 == 0")
            network.add(glia)
            network.run(2 * ms)
            synapses.connect("i == j")
            network.run(2 * ms)
            return states(group, synapses)

        assert "matrix product" in agree(script).split("glia_summed")[1].split("\n\n")[0]

    @pytest.mark.parametrize("without", [(), "matrices", "sharing"])
    @pytest.mark.parametrize(("kind", "condition"), [(KINETIC, "i != j"), (STDP, "(i*j) % 7 < 3")])
    def test_threads_change_no_bit(self, on, kind, condition, without):
        def script(threads):
            with on("cortex", threads=threads, without=without) as device:
                network, *objects = wired(kind, 700, condition)
                objects[1].w = "w / 10"
                network.run(6 * ms)
                assert device.simulations[network].program.loop.shared > 0
                return states(*objects)

        assert_array_equal(script(3), script(1))


class TestInterleaving:
    @pytest.mark.parametrize("without", [(), "interleaving"])
    def test_scattered_synapses_lie_side_by_side(self, on, without):
        with on("cortex", without=without):
            network, _, synapses = wired(STDP, 90)
            synapses.delay = "j % 9 * ms"
            network.run(1 * ms)
            assert synapses.w[:].flags.contiguous == bool(without)

    def test_what_every_step_sweeps_stays_apart(self, cortex):
        model = STDP["model"] + "\ndz/dt = (w - z) / ms : 1 (clock-driven)"
        network, _, synapses = wired(STDP | {"model": model, "method": "euler"}, 90)
        synapses.delay = "j % 9 * ms"
        network.run(1 * ms)
        assert synapses.w[:].flags.contiguous
        assert not synapses.x[:].flags.contiguous


class TestPrecision:
    @pytest.fixture
    def single(self):
        prefs.core.default_float_dtype = np.float32
        yield
        prefs.core.default_float_dtype = np.float64

    @pytest.mark.parametrize("size", [1, 21])
    @pytest.mark.parametrize(("without", "kind"), [((), np.float32), ("precision", np.float64)])
    def test_each_operation_rounds_to_32_bits(self, on, single, size, without, kind):
        with on("cortex", without=without):
            group = NeuronGroup(size, "x : 1\ny : 1")
            group.x = x = np.linspace(0.3, 1, size, dtype=np.float32)
            group.run_regularly("y = (x + 1000) - 1000\nx = 0")
            Network(group).run(0.1 * ms)
            assert_array_equal(group.y[:], (x.astype(kind) + kind(1000)) - kind(1000))

    def test_times_keep_64_bits(self, cortex, single):
        """After an hour, 32 bits could not tell two steps apart."""
        group = NeuronGroup(20, "x : 1", threshold="True", refractory=0.7 * ms)
        group.run_regularly("x = sin(2*pi*100*Hz*t + i) + (t - lastspike) / ms", when="end")
        network = Network(group, spikes := SpikeMonitor(group))
        network.t_ = 3600.0
        network.run(10 * ms)
        assert_allclose(np.diff(spikes.spike_trains()[19]) / ms, 0.7, atol=1e-6)
        assert_allclose(group.x[:], np.sin(2 * np.pi * 0.99 + np.arange(20)) + 0.1, atol=1e-5)

    def test_a_variable_with_64_bits_and_large_indices_keep_them(self, cortex, single):
        group = NeuronGroup(40, "x : 1\nodd : 1", dtype={"x": np.float64})
        group.x = 1
        group.run_regularly("x += 1e-12\nodd = (i + 1e9) % 2")
        Network(group).run(0.1 * ms)
        assert_array_equal(group.x[:], 1 + 1e-12)
        assert_array_equal(group.odd[:], np.arange(40) % 2)

    def test_hodgkin_huxley_fires_at_the_same_rate(self, cortex, request):
        def spikes():
            seed(1)
            Network(objects := standard.cobahh()).run(0.3 * second, namespace={})
            return objects[-1].num_spikes

        double = spikes()
        assert "in single precision" not in cortex.explain()
        request.getfixturevalue("single")
        assert spikes() == pytest.approx(double, rel=0.05)
        assert "in single precision" in cortex.explain()


@pytest.mark.parametrize("lengths", [(1,), (8,), (9, 17), (100, 3, 64, 25, 16)])
def test_a_cable_of_any_sections(agree, lengths):
    def script():
        tip = shape = Soma(20 * um)
        for number, n in enumerate(lengths):
            section = Cylinder(diameter=(1 + number) * um, length=200 * um, n=n)
            (tip if number % 2 else shape)[f"part{'abcde'[number]}"], tip = section, section
        equations = "Im = 3e-4*siemens/cm**2 * (-70*mV - v) : amp/meter**2\nI : amp (point current)"
        neuron = SpatialNeuron(shape, equations, Cm=1 * uF / cm**2, Ri=100 * ohm * cm)
        neuron.v, neuron.I[len(neuron) // 2] = -70 * mV, 0.1 * nA
        Network(neuron).run(2 * ms)
        return np.array(neuron.v_)

    agree(script, rtol=1e-7)


def test_the_report_points_at_each_objects_code(cortex):
    network, group, _ = wired(KINETIC)
    network.add(PoissonGroup(5, 1 * Hz, name="noise"), network_operation(name="look")(lambda: None))
    network.run(0 * ms)
    head, *parts = cortex.explain().split("\n\n")
    with open(head.removeprefix("The C++ is in ")) as file:  # noqa: PTH123
        lines = file.read().splitlines()
    report = {part.split()[0]: part for part in parts}
    assert {group.state_updater.name, "synapses_pre", "noise_spike_thresholder"} < report.keys()
    assert report.pop("look").endswith("runs in Python, for which the compiled loop stops")
    for part in report.values():
        number = int(part.split("from line ")[1].replace(")", " ").split()[0])
        assert lines[number - 1].startswith("namespace kernel")


def test_an_unknown_switch_is_named(cortex):
    with pytest.raises(ValueError, match=f"{SWITCHES[0]}.*but was given 'fuse'"):
        set_device("cortex", without=["fuse"])
