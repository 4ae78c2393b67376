"""The shape of one network: its layers, their sizes and their timesteps."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from cortex_sim.mtsnn.neuron import NEURONS, Neuron
from cortex_sim.mtsnn.recipes import Member, Recipe

MAX_TIMESTEPS = 32

_FEWEST_TO_POOL = 16  # positions


class Bank(NamedTuple):
    """Filters of the encoder. With a `dilation`, they see means of that many values."""

    name: str
    filters: int
    widths: tuple[int, ...]
    dilation: int


class Block(NamedTuple):
    """A residual block. It pools its input by `pool`, which leaves `positions`."""

    name: str
    inputs: int
    channels: int
    kernel: int
    pool: int
    positions: int
    steps: int


@dataclass(frozen=True)
class Architecture:
    """A spike encoder, three residual blocks and an output layer."""

    views: int
    """Of each of the series' channels."""
    inputs: int
    """Rows of the input: views times channels."""
    length: int
    classes: int
    banks: tuple[Bank, ...]
    blocks: tuple[Block, ...]
    neuron: Neuron
    spiking_output: bool
    first_row: int = 0
    """Of its input, within a prepared series."""
    positional: bool = False

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        shape: tuple[int, int, int],
        classes: int,
        timesteps: tuple[int, ...],
        neuron: str,
    ) -> Self:
        """The network for inputs whose `shape` is ``(views, channels, length)``."""
        views, channels, length = shape
        pool = 2 ** max(math.ceil(math.log2(length / recipe.most_positions)), 0)
        coarse = recipe.channels[0] // 2 if recipe.coarse_widths else 0
        banks = [
            Bank("fine", recipe.channels[0] - coarse, recipe.fine_widths, 1),
            Bank("coarse", coarse, recipe.coarse_widths, pool),
        ]
        blocks, positions = [], length
        for k, (kernel, steps) in enumerate(zip(recipe.kernels, timesteps, strict=True)):
            positions = -(-positions // pool)
            inputs, width = recipe.channels[k : k + 2]
            blocks.append(
                Block(f"block{k + 1}", inputs, width, kernel, pool, positions, int(steps))
            )
            pool = 2 if positions >= _FEWEST_TO_POOL else 1
        return cls(
            views,
            views * channels,
            length,
            classes,
            tuple(bank for bank in banks if bank.filters),
            tuple(blocks),
            NEURONS[neuron],
            recipe.spiking_output,
        )

    def varied(self, member: Member) -> Self:
        """The same network, as that member of an ensemble."""
        if not member.deviations:
            return replace(self, positional=member.positional)
        return replace(
            self,
            views=3,
            inputs=3 * self.inputs // self.views,
            first_row=self.inputs,
            positional=member.positional,
        )

    @property
    def rows(self) -> slice:
        """Those of a prepared series that it sees."""
        return slice(self.first_row, self.first_row + self.inputs)

    @property
    def last_pool(self) -> int:
        """The positions of the last block whose spikes reach the head as one count."""
        return 1 if self.positional else self.blocks[-1].positions

    def layers(self) -> dict[str, int]:
        """The channels of each layer of neurons, in order."""
        inner = {
            f"{block.name}.{part}": block.channels
            for block in self.blocks
            for part in ("first", "second")
        }
        return {"encoder": self.blocks[0].inputs, **inner, "output": self.classes}

    def filters(self) -> dict[str, tuple[int, int, int]]:
        """The shape of each set of weights: ``(targets, sources, width)``."""
        shapes = {
            f"encoder.{bank.name}": (bank.filters, self.inputs, max(bank.widths))
            for bank in self.banks
        }
        for name, inputs, channels, kernel, *_ in self.blocks:
            shapes[f"{name}.first"] = (channels, inputs, kernel)
            shapes[f"{name}.second"] = (channels, channels, kernel)
            if inputs != channels:
                shapes[f"{name}.shortcut"] = (channels, inputs, 1)
        last = self.blocks[-1]
        return {**shapes, "output": (self.classes, last.channels, last.positions // self.last_pool)}


def check_timesteps(timesteps: tuple[int, ...]) -> None:
    """Refuse a schedule that masking cannot follow."""
    whole = all(hasattr(each, "__index__") for each in timesteps)
    if not (
        whole
        and len(timesteps) == 3
        and MAX_TIMESTEPS >= timesteps[0] >= timesteps[1] >= timesteps[2] >= 1
    ):
        raise ValueError(
            f"timesteps must be three whole numbers from {MAX_TIMESTEPS} to 1 that do not rise, "
            f"such as (5, 3, 1), not {timesteps}"
        )
