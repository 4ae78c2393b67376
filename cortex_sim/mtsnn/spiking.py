"""Batch normalisation, a layer of neurons and pooling, fused into one operation of autograd.

Tensors have the shape ``(series, steps, positions, channels)``. An input with one step is held
for all of the layer's steps, which is the paper's direct encoding.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from cortex_sim.mtsnn.fusion import Pooled, fused
from cortex_sim.mtsnn.neuron import Neuron, State, Step, Value

EPSILON = 1e-5


class Layer(NamedTuple):
    """Neurons that run for `steps`, and whose spikes are counted in pools of positions."""

    neuron: Neuron
    steps: int
    pool: int = 1


def fire(
    layer: Layer,
    x: Tensor,
    shortcut: Tensor | None,
    gain: Tensor | None,
    bias: Tensor,
    start: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The spike counts for the current ``gain * normalised(x) + bias + shortcut``.

    Returns them with each channel's mean and variance of `x`. Without a `gain`, `x` is not
    normalised. `start` holds each channel's first potential, threshold and fatigue; by default
    they are 0, 1 and 0.
    """
    return _Fire.apply(layer, x, shortcut, gain, bias, start)


def fire_frozen(
    layer: Layer,
    x: Tensor,
    shortcut: Tensor | None,
    scale: Tensor | None,
    shift: Tensor,
    start: Tensor | None = None,
) -> Tensor:
    """The spike counts for the current ``scale * x + shift + shortcut``, without gradients."""
    neuron, steps, pool = layer
    state = () if start is None else start
    return fused(_spikes, x, shortcut, scale, shift, neuron, steps, *state, pool=pool)[0]


def affine(gain: Tensor, bias: Tensor, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
    """Batch normalisation as a scale and a shift."""
    scale = gain * torch.rsqrt(variance + EPSILON)
    return scale, torch.addcmul(bias, mean, scale, value=-1)


class _Fire(torch.autograd.Function):
    """Keeps only its inputs: the backward pass runs the neurons again, which is cheaper."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, Tensor, Tensor]:
        ctx.layer, x, shortcut, gain, bias, start = inputs
        if gain is None:
            scale, shift, mean, variance = None, bias, bias * 0, bias * 0 + 1
        else:
            mean, square = torch.stack(fused(_sums, x)).div_(x.shape[:3].numel()).unbind()
            variance = torch.addcmul(square, mean, mean, value=-1).relu_()
            scale, shift = affine(gain, bias, mean, variance)
        ctx.save_for_backward(mean, variance, x, shortcut, scale, shift, start)
        ctx.mark_non_differentiable(mean, variance)
        ctx.set_materialize_grads(False)
        return fire_frozen(ctx.layer, x, shortcut, scale, shift, start), mean, variance

    @staticmethod
    def backward(ctx: Any, d_counts: Tensor, *_: None) -> tuple[Tensor | None, ...]:
        mean, variance, x, shortcut, scale, shift, start = ctx.saved_tensors
        neuron, steps, pool = ctx.layer
        rest = shortcut, scale, shift, neuron, steps, *(() if start is None else start)
        d_current, d_bias, along_x, *d_state = fused(
            _gradients, x, Pooled(d_counts), mean, *rest, pool=pool
        )
        d_x, d_gain = d_current, None
        if scale is not None:
            inverse, share = torch.rsqrt(variance + EPSILON), scale / -x.shape[:3].numel()
            d_gain = along_x * inverse
            [d_x] = fused(
                _normalisation, x, d_current, mean, scale, share, d_bias, d_gain * inverse
            )
        d_shortcut = None if shortcut is None else d_current
        return None, d_x, d_shortcut, d_gain, d_bias, torch.stack(d_state) if d_state else None


def _run(
    x: list[Value],
    shortcut: list[Value] | None,
    scale: Value | None,
    shift: Value,
    neuron: Neuron,
    steps: int,
    *state: Value,
) -> list[Step]:
    currents = [(each if scale is None else each * scale) + shift for each in x]
    if shortcut is not None:
        currents = [a + b for a, b in zip(currents, shortcut, strict=True)]
    zero = shift * 0
    return neuron.forward(currents * (steps // len(x)), State(*(state or (zero, zero + 1, zero))))


def _spikes(*inputs: Any) -> tuple[Pooled]:
    return (Pooled([torch.where(step.fired, 1, 0) for step in _run(*inputs)]),)


def _gradients(x: list[Value], d_spikes: list[Value], mean: Value, *rest: Any) -> tuple[Value, ...]:
    _, _, _, neuron, _, *state = rest
    d_currents, d_state = neuron.backward(_run(x, *rest), d_spikes)
    if len(x) == 1:
        d_currents = [sum(d_currents)]
    along_x = sum(d * (each - mean) for d, each in zip(d_currents, x, strict=True))
    return d_currents, sum(d_currents), along_x, *d_state[: len(state)]


def _sums(x: list[Value]) -> tuple[Value, Value]:
    return sum(x), sum(each * each for each in x)


def _normalisation(x: list[Value], d_currents: list[Value], *channel: Value) -> tuple[list[Value]]:
    """The gradient of `x`, which also moves its batch's mean and variance."""
    mean, scale, share, d_bias, d_spread = channel
    pairs = zip(d_currents, x, strict=True)
    return ([d * scale + share * (d_bias + d_spread * (each - mean)) for d, each in pairs],)
