import subprocess

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional
from torch.testing import assert_close

from cortex_sim import compiler
from cortex_sim.mtsnn import fusion, spiking
from cortex_sim.mtsnn.architecture import Architecture
from cortex_sim.mtsnn.encoder import Encoder, flat_input
from cortex_sim.mtsnn.folded import GRID, Folded
from cortex_sim.mtsnn.forward import encoder_current, keep_busiest
from cortex_sim.mtsnn.neuron import NEURONS, Neuron
from cortex_sim.mtsnn.prediction import Predictor
from cortex_sim.mtsnn.recipes import RECIPES
from cortex_sim.mtsnn.trainable import Trainable

CPU = torch.device("cpu")
GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")


def random(generator, *shape):
    return torch.randn(shape, generator=generator, dtype=torch.float64).requires_grad_()


def pooled(spikes, size):
    return torch.stack([part.sum(2) for part in spikes.split(size, 2)], 2)


def test_taif_follows_a_table_worked_by_hand():
    # H      1.5    1.25   1.625  2.5     4      The third fires exactly at its threshold,
    # theta  1      1.125  1.625  2.75    4      and so does the fifth.
    # F      0.125  0.25   0.375  0.3125
    currents = torch.tensor([1.5, 0.75, 1.5, 2.5, 1.5]).view(1, 5, 1, 1)
    layer = spiking.Layer(NEURONS["taif"], 5)
    spikes = spiking.fire_frozen(layer, currents, None, None, torch.zeros(1))
    assert spikes.flatten().tolist() == [1, 1, 1, 0, 1]


@pytest.mark.parametrize("route", ["compiled", "tensors", pytest.param("cuda", marks=GPU)])
@pytest.mark.parametrize(
    ("neuron", "steps", "held", "pool", "normalised"),
    [
        (NEURONS["taif"], 5, False, 1, True),
        (NEURONS["taif"], 5, True, 4, True),
        (Neuron(0.1, 0.03), 8, False, 2, False),
        (NEURONS["if"], 3, False, 2, True),
        (NEURONS["lif"], 3, False, 1, True),
        (NEURONS["taif"], 1, False, 3, True),
    ],
)
@settings(max_examples=10)
@given(shape=st.tuples(st.integers(2, 5), st.integers(2, 11), st.integers(1, 37)))
def test_fused_spikes_and_gradients_match_autograd(
    paper, route, neuron, steps, held, pool, normalised, shape
):
    series, positions, channels = shape
    generator = torch.Generator().manual_seed(sum(shape))
    x, shortcut = (
        random(generator, series, 1 if held else steps, positions, channels) for _ in "ab"
    )
    gain, bias = random(generator, channels), random(generator, channels)
    start = (torch.tensor([[0], [1], [0.05]]) + 0.1 * random(generator, 3, channels)).detach()
    leaves = [x, shortcut, bias, start.requires_grad_(), *[gain] * normalised]

    current = x
    if normalised:
        current = functional.batch_norm(x.movedim(3, 1), None, None, gain, None, True).movedim(1, 3)
    current = (current + bias + shortcut).expand(-1, steps, -1, -1)
    expected = pooled(paper.neurons(current, *vars(neuron).values(), *start), pool)

    device = "cuda" if route == "cuda" else "cpu"
    inputs = (x, shortcut, gain if normalised else None, bias, start)
    with pytest.MonkeyPatch.context() as patch:
        if route == "tensors":
            patch.setattr(spiking, "fused", fusion.by_tensors)
        layer = spiking.Layer(neuron, steps, pool)
        found = spiking.fire(layer, *(k if k is None else k.to(device) for k in inputs))[0].cpu()
        assert torch.equal(found, expected)
        weights = random(generator, *expected.shape)
        ours, theirs = (torch.autograd.grad(k, leaves, weights) for k in (found, expected))
    assert_close(ours, theirs, rtol=1e-7, atol=1e-9)


@given(st.integers(0, 1000), st.integers(1, 6), st.integers(1, 6))
def test_masking_selects_as_algorithm_1(paper, seed, steps, keep):
    generator = torch.Generator().manual_seed(seed)
    spikes = torch.randint(2, (4, steps, 2, 2), generator=generator).double()  # ties are common
    spikes.requires_grad_()
    found, expected = keep_busiest(spikes, min(keep, steps)), paper.mask(spikes, keep)
    assert torch.equal(found, expected)
    weights = random(generator, *found.shape)
    assert_close(*(torch.autograd.grad(each, spikes, weights) for each in (found, expected)))


def plain_network(paper, network, series):
    """The whole network from stock PyTorch functions, one step after another."""
    architecture, p = network.architecture, network._filters()

    def convolve(x, name):
        flat = functional.conv1d(x.flatten(0, 1), p[name], padding="same")
        return flat.unflatten(0, x.shape[:2])

    def neurons(x, name, shortcut=0):
        x = functional.batch_norm(
            x.movedim(2, 1), None, None, p[f"{name}.gain"], p[f"{name}.bias"], True
        )
        return paper.neurons(x.movedim(1, 2) + shortcut, 0.125, 0.0625, 0)

    currents, series = [], series[:, 6:] if architecture.first_row else series[:, :6]
    for name, _, widths, box in architecture.banks:
        reach = max(widths) // 2 * box
        x = functional.pad(series, (reach + box // 2, reach + (box - 1) // 2), mode="replicate")
        x = functional.avg_pool1d(x, box, 1)
        currents.append(functional.conv1d(x, p[f"encoder.{name}"], dilation=box))
    x = neurons(torch.cat(currents, 1)[:, None].repeat(1, 5, 1, 1), "encoder")
    for name, inputs, channels, _, pool, _, steps in architecture.blocks:
        x = functional.avg_pool2d(
            paper.mask(x, steps), (1, pool), ceil_mode=True, divisor_override=pool
        )
        shortcut = x if inputs == channels else convolve(x, f"{name}.shortcut")
        x = neurons(convolve(x, f"{name}.first"), f"{name}.first")
        x = neurons(convolve(x, f"{name}.second"), f"{name}.second", shortcut)
    rates, bias = x.mean(3), p["output.bias"]
    if architecture.spiking_output:
        return paper.neurons(rates @ p["output"][..., 0].T + bias, 0.125, 0.0625, 0).mean(1)
    normalised = functional.batch_norm(rates.mT, None, None, training=True, eps=1e-4).mT
    logits = 0.4 * normalised @ p["output"][..., 0].T + bias
    if architecture.positional:
        places = torch.einsum("stcp,kcp->stk", x - x.mean((0, 1)), p["output.places"])
        logits = logits + places / x.shape[3] ** 0.5
    return logits.mean(1)


@pytest.fixture(params=[("default", 0), ("default", 1), ("paper", 0)])
def network(request):
    generator, recipe = torch.Generator().manual_seed(0), RECIPES[request.param[0]]
    architecture = Architecture.of(recipe, (3, 2, 201), 3, (5, 3, 2), "taif")
    architecture = architecture.varied(recipe.member(request.param[1]))
    network = Trainable(architecture, generator, CPU)
    for name, each in network.parameters.items():
        moved = each.double() + (0.2 if "output" in name or each.ndim == 1 else 0) * random(
            generator, *each.shape
        )
        network.parameters[name] = (moved + 0.5 * (name == "output.bias")).detach().requires_grad_()
    return network, random(generator, 4, 12, 201).detach()


def test_the_whole_network_and_its_gradients_match_plain_pytorch(paper, network):
    network, series = network
    found, expected = network.outputs(series), plain_network(paper, network, series)
    assert expected.std() > 0
    assert_close(found, expected)
    leaves = list(network.parameters.values())
    assert_close(*(torch.autograd.grad(k.square().sum(), leaves) for k in (found, expected)))


def test_folding_keeps_the_spikes_and_rounding_barely_moves_a_weight(network, monkeypatch):
    network, series = network
    exact, trained, frozen = network.fold([series]), {}, {}
    fire = network._fire

    def watched(name, layer, *inputs):
        trained[name] = fire(name, layer._replace(pool=1), *inputs)
        return fire(name, layer, *inputs)

    monkeypatch.setattr(network, "_fire", watched)
    outputs = network.outputs(series).detach()
    monkeypatch.setattr(  # no rounding
        Encoder, "by_loop", lambda *_: encoder_current(network.architecture, exact, series) / GRID
    )
    folded = Folded(network.architecture, {name: each.numpy() for name, each in exact.items()})
    logits = Predictor([folded], CPU, torch.float64, frozen.__setitem__).logits(series)
    assert_close({name: frozen[name] for name in trained}, trained, rtol=0, atol=0)
    if network.architecture.spiking_output:
        assert_close(torch.tensor(logits).exp(), outputs, rtol=0, atol=1e-3)
    else:
        assert_close(torch.tensor(logits), outputs)
    for name, weights in Folded.rounded(network.architecture, exact).weights.items():
        assert (torch.tensor(weights) - exact[name]).norm() <= 1e-3 * exact[name].norm()


def test_the_encoders_loop_matches_pytorchs_convolution(network):
    network, series = network
    encoder = Encoder(Folded.rounded(network.architecture, network.fold([series])), CPU)
    found = encoder.by_loop(flat_input(network.architecture, series))
    assert found.std() > 0.5 / GRID
    assert torch.equal(found, encoder.by_tensors(series))


def test_no_tensor_is_left_on_the_cpu_when_training_elsewhere():
    recipe, elsewhere = RECIPES["default"], torch.device("meta")
    architecture = Architecture.of(recipe, (3, 1, 200), 2, (5, 3, 1), "taif")
    member = recipe.member(1)._replace(channel_dropout=0.1)
    network = Trainable(architecture.varied(member), torch.Generator(), elsewhere)
    labels = torch.zeros(4, dtype=torch.int64, device=elsewhere)
    network.loss(torch.zeros(4, 6, 200, device=elsewhere), labels, recipe, member).backward()
    assert all(each.grad.is_meta for each in network.parameters.values())


def test_new_sizes_need_no_compile_and_every_loop_is_vectorised(small, waves, monkeypatch):
    sources = []

    def load(kind, source):
        sources.append(source)
        return compiler.load_library(kind, source)

    monkeypatch.setattr(fusion, "load_library", load)
    fusion._compile.cache_clear()
    small(epochs=1).fit(*waves(length=130)).predict(waves(length=130)[0])
    first = set(sources)
    small(epochs=1).fit(*waves(50, length=777)).predict(waves(2, length=777)[0])
    assert set(sources) == first
    command = ["g++", *compiler.FLAGS, "-fopt-info-vec", "-S", "-o", "-", "-x", "c++", "-"]
    for source in first:
        report = subprocess.run(command, input=source, text=True, capture_output=True).stderr
        assert "loop vectorized" in report, source
