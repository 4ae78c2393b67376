"""MT-SNN's architecture on SpikingJelly's multi-step layers.

Two things favour it: its neurons are IF, which is less work than TAIF, and its encoder's filters
run once for all timesteps, as ours do.
"""

import torch
from spikingjelly.activation_based import functional, layer, neuron, surrogate
from torch import Tensor, nn

from cortex_sim.mtsnn.architecture import Architecture, Block


def _neurons() -> nn.Module:
    return neuron.IFNode(v_reset=None, surrogate_function=surrogate.ATan(), detach_reset=True)


def _normalised(inputs: int, channels: int, kernel: int) -> nn.Module:
    convolution = layer.Conv1d(inputs, channels, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, layer.BatchNorm1d(channels))


class Residual(nn.Module):
    def __init__(self, block: Block, dropout: float) -> None:
        super().__init__()
        _, inputs, channels, kernel, pool, _, self.steps = block
        self.pool, self.dropout = pool, dropout
        self.first = _normalised(inputs, channels, kernel)
        self.second = _normalised(channels, channels, kernel)
        self.shortcut = (
            nn.Identity() if inputs == channels else layer.Conv1d(inputs, channels, 1, bias=False)
        )
        self.inner, self.outer = _neurons(), _neurons()

    def forward(self, x: Tensor) -> Tensor:
        if self.pool > 1:
            flat = nn.functional.pad(x.flatten(0, 1), (0, -x.shape[3] % self.pool))
            x = nn.functional.avg_pool1d(flat, self.pool).unflatten(0, x.shape[:2])
        if self.training and self.dropout:
            x = x * nn.functional.dropout(x.new_ones(*x.shape[1:3], 1), self.dropout)
        return self.outer(self.second(self.inner(self.first(x))) + self.shortcut(x))


class Peer(nn.Module):
    """With `gather`, masked steps are dropped. Without, they are zeroed, as in Algorithm 1."""

    def __init__(self, architecture: Architecture, dropout: float, gather: bool) -> None:
        super().__init__()
        self.gather = gather
        self.banks = nn.ModuleList(
            nn.Conv1d(architecture.inputs, filters, max(widths), dilation=dilation, bias=False)
            for _, filters, widths, dilation in architecture.banks
        )
        self.normalise = nn.BatchNorm1d(architecture.blocks[0].inputs)
        self.encoder = _neurons()
        self.blocks = nn.ModuleList(Residual(block, dropout) for block in architecture.blocks)
        self.steps = [block.steps for block in architecture.blocks]
        classes, channels, pools = architecture.filters()["output"]
        self.output, self.positional = nn.Linear(channels * pools, classes), architecture.positional
        functional.set_step_mode(self, "m")

    def forward(self, inputs: list[Tensor]) -> Tensor:
        """Logits, for what each bank sees as ``(series, rows, length)``."""
        functional.reset_net(self)
        current = torch.cat([bank(x) for bank, x in zip(self.banks, inputs, strict=True)], 1)
        x = self.encoder(self.normalise(current).expand(self.steps[0], -1, -1, -1))
        for number, block in enumerate(self.blocks):
            x = block(self._masked(x, self.steps[number]) if number else x)
        return self.output(x.mean(0).flatten(1) if self.positional else x.mean((0, 3)))

    def _masked(self, x: Tensor, steps: int) -> Tensor:
        counts = x.detach().sum((2, 3))
        kept = counts.argsort(dim=0, descending=True, stable=True)[:steps].sort(0).values
        if self.gather:
            rows = kept * x.shape[1] + torch.arange(x.shape[1], device=x.device)
            return x.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, kept.shape)
        return x * torch.zeros_like(counts).scatter_(0, kept, 1)[..., None, None]
