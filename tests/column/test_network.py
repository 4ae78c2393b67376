import numpy as np
import pytest
from brian2 import SpikeMonitor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

from cortex_sim import ColumnClassifier
from cortex_sim.column import trials
from cortex_sim.column.network import ColumnNetwork


def train(count=12, batches=1, **parameters):
    digits = load_digits(n_class=3)
    model = ColumnClassifier(hidden=95, column_size=4, epochs=1, random_state=1, **parameters)
    plan = model.plan(digits.images[:count], digits.target[:count])
    network = ColumnNetwork(plan.design, plan.weights, plan.lesson)
    monitors = [SpikeMonitor(group) for group in (network.hidden, network.columns)]
    network.network.add(monitors)
    inputs = list(plan.trials)
    for first in range(0, count, count // batches):
        batch = inputs[first : first + count // batches]
        trials.load(network, batch)
        network.run(len(batch))
    spikes = [np.array([monitor.i[:], monitor.t_[:]]) for monitor in monitors]
    return spikes, network.weights(), network.tally("votes")


def assert_same(ours, theirs):
    for mine, other in zip(ours[0], theirs[0], strict=True):
        assert mine.shape[1] > 1000
        assert_array_equal(mine, other)
    for name, values in vars(ours[1]).items():
        assert_allclose(values, getattr(theirs[1], name), rtol=1e-9, atol=1e-9)
    assert_array_equal(ours[2], theirs[2])


@pytest.mark.parametrize(
    ("reference", "settings"),
    [("runtime", {}), ("cpp_standalone", {}), ("runtime", {"neuron": "taif", "encoder": "ttfs"})],
)
def test_training_gives_stock_brian2s_spikes(on, tmp_path, reference, settings):
    with on("cortex") as device:
        ours = train(**settings)
        assert device.python_objects == []
    with on(reference, **({"directory": str(tmp_path)} if reference != "runtime" else {})):
        assert_same(ours, train(**settings))
    weights = ours[1]
    assert min(weights.input.std(), weights.readout.std(), weights.thresholds.max()) > 1e-3


def test_batches_do_not_change_the_result(cortex):
    whole = train()
    assert_same(whole, train(batches=4))


def test_weight_sums_stay_constant(cortex):
    weights = train()[1]
    assert_allclose(weights.input.mean(axis=1), 1, atol=0.01)
    assert_allclose(weights.readout.mean(axis=0), 1, atol=0.01)


def test_without_stdp_the_hidden_weights_stay(cortex):
    assert np.all(train(stdp=False)[1].input == 1)
