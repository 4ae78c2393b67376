"""One network as it learns: with batch normalisation and dropout."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from cortex_sim.mtsnn import spiking
from cortex_sim.mtsnn.architecture import Architecture, Bank
from cortex_sim.mtsnn.forward import encoder_current, propagate
from cortex_sim.mtsnn.recipes import Member, Recipe

_HEAD_GAIN, _HEAD_EPSILON = 0.4, 1e-4


class Trainable:
    """Random numbers come from `generator` alone, which is on the CPU."""

    def __init__(
        self, architecture: Architecture, generator: torch.Generator, device: torch.device
    ) -> None:
        self.architecture, self._generator = architecture, generator
        values = {}
        for name, (targets, sources, width) in architecture.filters().items():
            uniform = torch.rand((targets, width, sources), generator=generator).transpose(1, 2)
            values[name] = (2 * uniform - 1) / (sources * width) ** 0.5
        for name, channels in architecture.layers().items():
            values[f"{name}.bias"] = torch.zeros(channels)
            if name != "output":
                values[f"{name}.gain"] = torch.ones(channels)
        if not architecture.spiking_output:
            if architecture.positional:
                values["output.places"] = torch.zeros(values["output"].shape)
            values["output"] = torch.zeros(*values["output"].shape[:2], 1)
        self.parameters = {name: each.to(device).requires_grad_() for name, each in values.items()}
        self._windows = {
            f"encoder.{bank.name}": _windows(architecture, bank).to(device)
            for bank in architecture.banks
        }
        self._moments: dict[str, tuple[Tensor, Tensor]] = {}

    def loss(self, series: Tensor, labels: Tensor, recipe: Recipe, member: Member) -> Tensor:
        """The mean loss of a batch."""
        outputs = self.outputs(series, member.channel_dropout, recipe.dropout)
        if self.architecture.spiking_output:
            wanted = functional.one_hot(labels, self.architecture.classes)
            return functional.mse_loss(outputs, wanted.to(outputs.dtype))
        return functional.cross_entropy(outputs, labels, label_smoothing=recipe.label_smoothing)

    def outputs(self, series: Tensor, channel_dropout: float = 0, dropout: float = 0) -> Tensor:
        """``(series, classes)``: the output neurons' rates, or currents if they do not fire."""
        architecture, last = self.architecture, self.architecture.blocks[-1]
        filters = self._filters()
        current = encoder_current(architecture, filters, series)
        average = partial(self._average, dropout=channel_dropout)
        counts = propagate(architecture, filters, current, self._fire, average)
        bias = self.parameters["output.bias"]
        if architecture.spiking_output:
            x = self._average(counts, last.positions, dropout) @ filters["output"].squeeze(2).T
            layer = spiking.Layer(architecture.neuron, last.steps)
            return spiking.fire(layer, x, None, None, bias)[0].mean((1, 2))
        mean, variance = counts.mean((0, 1)), counts.mean(2).var((0, 1), correction=0)
        self._moments["output"] = mean.detach(), variance.detach().expand_as(mean)
        x = self._average(counts - mean, 1, dropout).mean(1).flatten(1)
        return x @ self._head(filters, variance).mT.flatten(1).T + bias

    def _head(self, values: Mapping[str, Tensor], variance: Tensor) -> Tensor:
        """The output's weights. Each channel's rate is normalised by its `variance`.

        Without that, the head could not grow large enough where series differ little.
        """
        positions, pool = self.architecture.blocks[-1].positions, self.architecture.last_pool
        scale = _HEAD_GAIN / positions * torch.rsqrt(variance / pool**2 + _HEAD_EPSILON)
        weights = values["output"] * scale[:, None]
        if self.architecture.positional:
            return weights + values["output.places"] / positions**0.5
        return weights

    @torch.no_grad()
    def fold(self, batches: Iterable[Tensor]) -> dict[str, Tensor]:
        """Filters and biases in float64, with normalisation over all `batches` folded into them."""
        seen = defaultdict(list)
        for batch in batches:
            self.outputs(batch)
            for name, moments in self._moments.items():
                seen[name].append(torch.stack(moments))
        values = {name: each.detach().double().cpu() for name, each in self._filters().items()}
        folded = {name: values[name] for name in self.architecture.filters()}
        folded["output"] = folded["output"] / self.architecture.blocks[-1].positions
        folded["output.bias"] = values["output.bias"]
        for name, stacked in seen.items():
            means, variances = torch.stack(stacked, 1).double().cpu()
            mean, variance = means.mean(0), variances.mean(0)
            if name == "output":
                head = self._head(values, variance[0] + means.mean(1).var(0, correction=0))
                folded[name] = head
                folded["output.bias"] = values["output.bias"] - (head * mean.T).sum((1, 2))
                continue
            variance += means.var(0, correction=0)
            gain, bias = values[f"{name}.gain"], values[f"{name}.bias"]
            scale, folded[f"{name}.bias"] = spiking.affine(gain, bias, mean, variance)
            parts = list(self._windows) if name == "encoder" else [name]
            for part, share in zip(
                parts, scale.split([len(folded[k]) for k in parts]), strict=True
            ):
                folded[part] = folded[part] * share[:, None, None]
        return folded

    def _filters(self) -> dict[str, Tensor]:
        windowed = {name: self.parameters[name] * each for name, each in self._windows.items()}
        return self.parameters | windowed

    def _fire(self, name: str, layer: spiking.Layer, x: Tensor, shortcut: Tensor | None) -> Tensor:
        gain, bias = self.parameters[f"{name}.gain"], self.parameters[f"{name}.bias"]
        counts, mean, variance = spiking.fire(layer, x, shortcut, gain, bias)
        self._moments[name] = mean, variance
        return counts

    def _average(self, counts: Tensor, pool: int, dropout: float) -> Tensor:
        """Dropout takes whole channels of a series."""
        if not dropout:
            return counts / pool
        kept = torch.empty((len(counts), 1, 1, counts.shape[3]))
        kept.bernoulli_(1 - dropout, generator=self._generator).div_((1 - dropout) * pool)
        return counts * kept.to(counts)


def _windows(architecture: Architecture, bank: Bank) -> Tensor:
    """Confines each filter to one of the bank's widths, and to one view of all channels."""
    widest, kinds = max(bank.widths), len(bank.widths)
    windows = torch.zeros(bank.filters, architecture.views, widest)
    for number, window in enumerate(windows):
        width = bank.widths[number % kinds]
        view, margin = number // kinds % architecture.views, (widest - width) // 2
        window[view, margin : margin + width] = (widest / width) ** 0.5
    return windows.repeat_interleave(architecture.inputs // architecture.views, 1)
