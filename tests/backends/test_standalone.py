"""Every test runs on cpp_standalone, on brian2cuda's code in an emulator, and on a GPU."""

import brian2
import numpy as np
import pytest
from brian2 import (
    Hz,
    Network,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    PopulationRateMonitor,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    TimedArray,
    ms,
    mV,
    second,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

import cortex_sim
from cortex_sim import ColumnClassifier
from cortex_sim.backends import use_backend
from experiments.benchmarks import agreement


def circuit(seed, tau, rows, delays):
    """Random inputs, weights and wiring. It has each kind of monitor, on two clocks."""
    rng = np.random.default_rng(seed)
    steps, senders = np.nonzero(rng.random((150, 20)) < 0.1)
    source = SpikeGeneratorGroup(20, senders, (steps + steps // 50 * 50) * 0.1 * ms)
    drive = TimedArray(rng.random((rows, 30)) * mV, 1 * ms)
    neurons = NeuronGroup(
        30,
        "dv/dt = (drive(t, i) - v) / tau : volt (unless refractory)\nticks : integer",
        threshold="v > 1 * mV",
        reset="v = 0 * mV",
        refractory=0.5 * ms,
        method="euler",
        namespace={"tau": tau, "drive": drive},
    )
    neurons.run_regularly("ticks += 1", dt=1 * ms)
    synapses = Synapses(source, neurons, "w : volt", on_pre="v += w", on_post="w *= 0.99")
    synapses.connect(p=0.5)
    synapses.w = "rand() * mV"
    synapses.delay = delays
    monitors = [
        SpikeMonitor(neurons, variables="v"),
        SpikeMonitor(neurons[10:]),
        StateMonitor(neurons, "v", [3, 7], dt=0.3 * ms),
        PopulationRateMonitor(neurons),
    ]
    return Network(source, neurons, synapses, monitors), neurons, synapses, monitors


def history(backend, seed, *settings):
    with use_backend(backend, seed):
        network, neurons, synapses, monitors = circuit(seed, *settings)
        network.run(10 * ms)
        neurons.v[:5] = 0.9 * mV
        network.store()
        network.run(3 * ms)
        network.restore()
        network.run(20 * ms)
        spikes, some, state, rate = monitors
        assert spikes.num_spikes > 200
        arrays = [spikes.i, spikes.t_, spikes.v_, spikes.count, some.i, state.t_, state.v_]
        arrays += [rate.rate_, rate.t_, neurons.v_, neurons.ticks, synapses.w_]
        return [np.array(each[:]) for each in arrays] + [network.t_, neurons.t_[:]]


def test_runs_match_the_engine_and_new_values_need_no_compile(backend, programs):
    for settings in [
        (0, 5 * ms, 30, "j % 7 * dt"),
        (1, 2 * ms, 11, 0.4 * ms),
        (2, 9 * ms, 5, 0 * ms),
    ]:
        for theirs, ours in zip(
            history(backend, *settings), history("cpu", *settings), strict=True
        ):
            assert_allclose(theirs, ours, rtol=1e-9, atol=1e-15)
    assert programs() == 1


def test_random_numbers_follow_the_seed_and_go_on(backend, programs):
    def counts(seed):
        with use_backend(backend, seed):
            inputs, targets = PoissonGroup(200, 500 * Hz), NeuronGroup(200, "x : 1")
            monitor = SpikeMonitor(inputs)
            network = Network(inputs, targets, monitor, PoissonInput(targets, "x", 10, 50 * Hz, 1))
            network.run(20 * ms)
            first = monitor.count[:].copy()
            network.run(20 * ms)
            return np.array([first, monitor.count[:] - first, targets.x[:] / 2])

    one, same, other = counts(1), counts(1), counts(2)
    assert_array_equal(one, same)
    assert np.all(np.mean(one != other, axis=1) > 0.7) and np.mean(one[0] != one[1]) > 0.7
    assert_allclose(one.mean(axis=1), 10, rtol=0.08)
    assert programs() == 1


def test_clocks_still_tick_together_after_hours(backend):
    with use_backend(backend):
        group = NeuronGroup(1, "x : 1\nlate : 1", dt=0.1 * second)
        group.run_regularly("x = t / second", when="start")
        group.run_regularly("late += int(abs(x - t / second) > 0.01)", dt=0.7 * second, when="end")
        group.run_regularly("x = -1", when="after_end")
        shares = []
        Network(group).run(7000 * second, report=lambda _, share, *__: shares.append(share))
        assert group.late[0] == 0
        assert (shares[0], shares[-1]) == (0, 1)


@pytest.mark.parametrize("check", [agreement.same_spikes, agreement.same_statistics])
@pytest.mark.full
def test_standard_networks(backend, check):
    check(backend)


@pytest.mark.full
def test_exported_mtsnn(backend):
    agreement.mtsnn(backend)


@pytest.mark.parametrize("backend", ["cpp_standalone", "gpu"], indirect=True)
def test_column_trains_to_the_engines_accuracy(backend):
    agreement.column(backend, 450, hidden=120, epochs=1)


@pytest.mark.parametrize("backend", ["emulated", "gpu"], indirect=True)
def test_column_in_batches_with_delays(backend, programs, monkeypatch, tmp_path):
    monkeypatch.setattr("cortex_sim.column.trials._SPIKES_IN_BATCH", 3000)
    digits = load_digits(n_class=2)
    for seed, count in ((0, 5), (1, 4)):
        X, y = digits.data[:count], digits.target[:count]
        settings = {"hidden": 30 + seed, "epochs": 1, "presentations": 2, "random_state": seed}
        ours, theirs = (
            ColumnClassifier("delta", backend=each, progress=False, **settings).fit(X, y)
            for each in ("cpu", backend)
        )
        assert ours.design_.longest_delay and ours.weights_.input.std() > 0
        for name, values in vars(ours.weights_).items():
            assert_allclose(getattr(theirs.weights_, name), values, rtol=1e-9)
    assert programs() == 1
    theirs.save(tmp_path / "model")
    assert_allclose(cortex_sim.load(tmp_path / "model").activity(X), ours.activity(X))
    assert cortex_sim.load(tmp_path / "model", "cuda").backend == "cuda"


@pytest.mark.parametrize("backend", ["cpp_standalone"], indirect=True)
class TestRefusals:
    def test_spikes_in_flight(self, backend):
        with use_backend(backend):
            network, *_ = circuit(0, 5 * ms, 30, 1 * ms)
            network.run(10 * ms)  # a silent gap
            network.run(2 * ms)
            with pytest.raises(
                NotImplementedError, match=r"on their way through 'synapses\w*_pre'"
            ):
                network.run(1 * ms)

    def test_python_in_the_loop(self, backend):
        with use_backend(backend), pytest.raises(NotImplementedError, match="'peek' calls Python"):
            Network(brian2.NetworkOperation(lambda: None, name="peek")).run(1 * ms)

    def test_delays_with_a_finer_clock(self, backend):
        with use_backend(backend), pytest.raises(NotImplementedError, match="must be a multiple"):
            network, neurons, *_ = circuit(0, 5 * ms, 30, 1 * ms)
            network.add(StateMonitor(neurons, "v", 0, dt=0.05 * ms))
            network.run(1 * ms)

    def test_an_error_names_the_users_object_and_changes_nothing(self, backend):
        before = brian2.get_device()
        with use_backend(backend), pytest.raises(brian2.BrianObjectException, match="'cells"):
            network = Network(cells := NeuronGroup(1, "dv/dt = 1 / unknown : 1", name="cells"))
            network.run(1 * ms)
        assert (cells.name, network.t_, brian2.get_device()) == ("cells", 0, before)

    def test_an_interrupted_run_changes_nothing(self, backend):
        def interrupt(*_):
            raise KeyboardInterrupt

        with use_backend(backend):
            network, neurons, _, monitors = circuit(0, 5 * ms, 30, 1 * ms)
            with pytest.raises(KeyboardInterrupt):
                network.run(1000 * second, report=interrupt)
            assert (network.t_, neurons.ticks[0], monitors[0].num_spikes) == (0, 0, 0)


def test_equations_are_solved_as_on_the_engine(backend):
    """Brian2's own solutions of these are NaN."""

    def final_state(name):
        with use_backend(name):
            constants = {"p": 100 * Hz, "q": -80 * Hz, "r": -10 * Hz, "none": 0 * ms}
            chain = NeuronGroup(
                2,
                """dv/dt = (g + 1 / exprel(u + 4.0) - v) / (10*ms) : 1 (unless refractory)
                dg/dt = -g / own : 1
                own : second
                u : 1""",
                threshold="v > 0.5",
                reset="v = 0",
                refractory=1 * ms,
            )
            chain.g, chain.u, chain.own = 1, -4, [5, 10] * ms
            spring = NeuronGroup(1, "dx/dt = p * y : 1\ndy/dt = q * x + r * y : 1")
            spring.x = 1
            synapses = Synapses(
                chain, chain, "dz/dt = (1 - z) / none : 1 (event-driven)", on_pre="g += z\nz = 0"
            )
            synapses.connect(j="i")
            Network(chain, spring, synapses).run(10 * ms, namespace=constants)
            return np.r_[chain.v[:], chain.g[:], spring.x[:], spring.y[:]]

    assert_allclose(final_state(backend), final_state("cpu"), rtol=1e-9, equal_nan=False)
