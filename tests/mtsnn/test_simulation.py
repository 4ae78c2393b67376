import brian2
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.nn import functional

from cortex_sim import MTSNNClassifier, plots, read_dataset
from cortex_sim.data.series_arrays import check_series
from cortex_sim.mtsnn import simulation, stages
from cortex_sim.mtsnn.prediction import Predictor


def spikes_in_pytorch(model, X, dtype, network=0):
    seen = {}
    predictor = Predictor(
        model.networks_[network : network + 1],
        torch.device("cpu"),
        dtype,
        lambda name, spikes: seen.setdefault(name, []).append(spikes.numpy()),
    )
    predictor.scores(model.preparation_, check_series(X))
    return {name: np.concatenate(parts) for name, parts in seen.items()}


def assert_same_spikes(model, X, network=0):
    found = model.to_network().record(X, network).spikes
    for dtype in (torch.float64, torch.float32):
        expected = spikes_in_pytorch(model, X, dtype, network)
        assert list(found) == list(expected)
        for name, spikes in expected.items():
            assert spikes.any()
            assert_array_equal(found[name], spikes, err_msg=name)


def test_gunpoint_is_learned_and_the_simulator_gives_the_same_spikes(shared):
    folder = shared / "ucr" / "GunPoint"
    X, y = read_dataset(folder / "GunPoint_TEST.tsv.xz")
    model = MTSNNClassifier(random_state=0, device="cpu", progress=False)
    model.fit(*read_dataset(folder / "GunPoint_TRAIN.tsv.xz"))
    assert model.score(X, y) > 0.95
    for network in range(4):
        assert_same_spikes(model, X, network)
    result = model.to_network().run(X)
    assert_array_equal(result.predictions, model.predict(X))
    assert_array_equal(result.probabilities, model.predict_proba(X))


@pytest.mark.parametrize(
    "settings",
    [
        {"recipe": "paper", "epochs": 150, "timesteps": (3, 2, 2)},
        {"neuron": "lif", "timesteps": (4, 4, 3)},
        {"neuron": "if", "timesteps": (1, 1, 1)},
    ],
)
def test_other_neurons_schedules_and_shapes_across_batches(small, waves, settings, monkeypatch):
    X, y = waves(12, length=101)
    X = [np.stack([row, row[::-1]])[:, : 101 - k] for k, row in enumerate(X)]
    model = small(**settings).fit(X, y)
    monkeypatch.setattr(simulation, "_POSITIONS_AT_ONCE", 450)
    assert_same_spikes(model, X)
    assert_allclose(model.to_network().run(X).probabilities, model.predict_proba(X), atol=1e-12)


def test_the_stages_run_on_stock_brian2(on, fitted, waves):
    X = waves(2)[0]
    expected = fitted.to_network().record(X)
    with on("runtime"):
        encoder, block, *_ = fitted.to_network().stages()
        assert isinstance(block.network, brian2.Network)
        [prepared] = fitted.preparation_.batches(check_series(X))
        spikes = block.run(encoder.run(prepared)["encoder"])
    assert_array_equal(spikes["block1.second"], expected.spikes["block1.second"])


def test_synaptic_operations_are_the_kept_spikes_times_their_synapses(paper, fitted, waves):
    X = waves(4, seed=3)[0]
    operations, count = np.zeros(4), np.zeros(4)
    for number, network in enumerate(fitted.networks_):
        spikes = spikes_in_pytorch(fitted, X, torch.float64, number)
        count += sum(each.sum((1, 2, 3)) for each in spikes.values())
        spikes = {name: torch.tensor(each).mT for name, each in spikes.items()}
        present = {name: torch.tensor(each != 0).double() for name, each in network.weights.items()}
        x = spikes["encoder"]
        for name, inputs, _, _, pool, _, steps in network.architecture.blocks:
            x = functional.avg_pool2d(
                paper.mask(x, steps), (1, pool), ceil_mode=True, divisor_override=1
            )
            shortcut = present.get(f"{name}.shortcut", torch.eye(inputs).double()[..., None])
            for sent, wires in [
                (x, present[f"{name}.first"]),
                (x, shortcut),
                (spikes[f"{name}.first"], present[f"{name}.second"]),
            ]:
                operations += (
                    functional.conv1d(sent.sum(1), wires, padding="same").sum((1, 2)).numpy()
                )
            x = spikes[f"{name}.second"]
        operations += functional.conv1d(x.sum(1), present["output"]).sum((1, 2)).numpy()
    result = fitted.to_network().run(X)
    assert_array_equal(result.synaptic_operations, operations)
    assert_array_equal(result.spikes, count)


def test_the_raster_shows_every_spike_and_marks_masked_steps(fitted, waves):
    recording = fitted.to_network().record(waves(2)[0])
    axes = plots.mtsnn_raster(recording, series=1).axes
    expected = [step.sum() for spikes in recording.spikes.values() for step in spikes[1]]
    assert [len(each.lines[0].get_xdata()) for each in axes] == expected
    assert sum("masked" in each.get_title() for each in axes) == 4


def test_too_many_synapses_are_refused(fitted, waves, monkeypatch):
    monkeypatch.setattr(stages, "MAX_SYNAPSES", 1000)
    with pytest.raises(ValueError, match="the simulator's limit is 1,000"):
        fitted.to_network().run(waves(2)[0])
