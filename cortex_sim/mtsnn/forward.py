"""The way from a series to the last block's spikes, the same in training and prediction.

Spikes and currents have the shape ``(series, steps, positions, channels)``. A layer counts its
spikes in the pools of the block that follows.
"""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.nn import functional

from cortex_sim.mtsnn.architecture import Architecture, Bank
from cortex_sim.mtsnn.spiking import Layer

Fire = Callable[[str, Layer, Tensor, Tensor | None], Tensor]
"""Gives the spike counts of the layer of that name, from its filters' output and any shortcut."""


def propagate(
    architecture: Architecture,
    filters: Mapping[str, Tensor],
    current: Tensor,
    fire: Fire,
    average: Callable[[Tensor, int], Tensor] = lambda x, pool: x.div_(pool) if pool > 1 else x,
) -> Tensor:
    """The last block's spike counts, ``(series, steps, pools, channels)``, for that current.

    `average` divides the counts that reach a block by their pool's size, and may add dropout.
    """
    neuron, blocks = architecture.neuron, architecture.blocks
    pools = [*(block.pool for block in blocks[1:]), architecture.last_pool]
    counts = fire("encoder", Layer(neuron, blocks[0].steps, blocks[0].pool), current, None)
    for block, pool in zip(blocks, pools, strict=True):
        x = average(keep_busiest(counts, block.steps), block.pool)
        first, second = f"{block.name}.first", f"{block.name}.second"
        spikes = fire(first, Layer(neuron, block.steps), _convolve(x, filters[first]), None)
        if block.inputs != block.channels:
            x = _convolve(x, filters[f"{block.name}.shortcut"])
        counts = fire(
            second, Layer(neuron, block.steps, pool), _convolve(spikes, filters[second]), x
        )
    return counts


def busiest_steps(spikes: Tensor, steps: int) -> Tensor:
    """Algorithm 1: each series' `steps` timesteps with most spikes, in order of time.

    Ties go to the earlier step.
    """
    counts = spikes.detach().sum(2).sum(2, dtype=torch.int64)
    return counts.argsort(dim=1, descending=True, stable=True)[:, :steps].sort(1).values


def keep_busiest(spikes: Tensor, steps: int) -> Tensor:
    """Drops the other timesteps, so that they cost nothing later."""
    series, before = spikes.shape[:2]
    if steps == before:
        return spikes
    kept = busiest_steps(spikes, steps)
    rows = kept + torch.arange(0, series * before, before, device=spikes.device)[:, None]
    return spikes.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, (series, steps))


def encoder_current(
    architecture: Architecture, filters: Mapping[str, Tensor], series: Tensor
) -> Tensor:
    """The output of the encoder's filters for ``(series, rows, length)``. It has one step."""
    parts = []
    for bank in architecture.banks:
        x = bank_input(series[:, architecture.rows], bank).mT[:, None].contiguous()
        parts.append(_convolve(x, filters[f"encoder.{bank.name}"], False, bank.dilation))
    return torch.cat(parts, 3)


def bank_input(series: Tensor, bank: Bank) -> Tensor:
    """What the bank's filters see of ``(series, rows, length)``, with the ends repeated."""
    reach, box = max(bank.widths) // 2 * bank.dilation, bank.dilation
    x = functional.pad(series, (reach + box // 2, reach + (box - 1) // 2), mode="replicate")
    for level in range(box.bit_length() - 1):  # a running mean, by doubling its width
        x = (x[..., : -(2**level)] + x[..., 2**level :]) / 2
    return x


def _convolve(x: Tensor, weights: Tensor, padding: bool = True, dilation: int = 1) -> Tensor:
    """As an image of height 1 with its channels last, which PyTorch takes without a copy."""
    series, steps, positions, channels = x.shape
    image = x.reshape(-1, 1, positions, channels).permute(0, 3, 1, 2)
    margin = weights.shape[2] // 2 * padding
    result = functional.conv2d(image, weights.unsqueeze(2), None, 1, (0, margin), (1, dilation))
    return result.permute(0, 2, 3, 1).reshape(series, steps, -1, len(weights))
