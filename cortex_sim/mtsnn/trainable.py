"""One network as it learns: with batch normalisation and dropout."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from cortex_sim.mtsnn import spiking
from cortex_sim.mtsnn.architecture import Architecture, Bank
from cortex_sim.mtsnn.forward import encoder_current, propagate
from cortex_sim.mtsnn.recipes import Recipe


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
            values["output"].zero_()
        self.parameters = {name: each.to(device).requires_grad_() for name, each in values.items()}
        self._windows = {
            f"encoder.{bank.name}": _windows(architecture, bank).to(device)
            for bank in architecture.banks
        }
        self._moments: dict[str, tuple[Tensor, Tensor]] = {}

    def loss(self, series: Tensor, labels: Tensor, recipe: Recipe) -> Tensor:
        """The mean loss of a batch."""
        outputs = self.outputs(series, recipe.channel_dropout, recipe.dropout)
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
        if not architecture.spiking_output:
            self._moments["output"] = (mean := counts.mean((0, 1, 2))).detach(), 0 * mean.detach()
            counts = counts - mean
        x = self._average(counts, last.positions, dropout) @ filters["output"].squeeze(2).T
        bias = self.parameters["output.bias"]
        if architecture.spiking_output:
            layer = spiking.Layer(architecture.neuron, last.steps)
            return spiking.fire(layer, x, None, None, bias)[0].mean((1, 2))
        return x.mean((1, 2)) + bias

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
            mean, variance = means.mean(0), variances.mean(0) + means.var(0, correction=0)
            if name == "output":
                folded["output.bias"] = folded["output.bias"] - folded["output"][..., 0] @ mean
                continue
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
