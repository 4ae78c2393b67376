"""The choices of size and training that the paper leaves open, or that we make otherwise."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Member(NamedTuple):
    """How one network of an ensemble differs from the others."""

    deviations: bool
    """Whether it sees how a series departs from the typical one, in place of the series."""
    positional: bool
    """Whether its head also has weights for each position, and not only for their mean."""
    channel_dropout: float


@dataclass(frozen=True)
class Recipe:
    """How to build and train the networks. `dataclasses.replace` makes a variant of one."""

    networks: int = 4
    """Trained apart from different seeds. Their outputs are averaged."""
    differences: bool = True
    """Whether the encoder also sees the series' differences, plain and compressed."""
    fine_widths: tuple[int, ...] = (3, 15)
    """The widths of the encoder's filters at the series' own resolution."""
    coarse_widths: tuple[int, ...] = (15, 31)
    """Those of its filters at the first block's resolution."""
    channels: tuple[int, int, int, int] = (32, 32, 64, 128)
    """Of the encoder and of each block."""
    kernels: tuple[int, int, int] = (5, 5, 3)
    most_positions: int = 96
    """The encoder's spikes are pooled until the first block has at most this many."""
    spiking_output: bool = False
    """Output neurons that fire, with squared error. Else they integrate, with cross-entropy."""
    dropout: float = 0.0
    """Before the output layer."""
    channel_dropout: float = 0.1
    """Of each block's input."""
    label_smoothing: float = 0.1
    batch_size: int = 16
    learning_rate: float = 0.01
    schedule: Literal["cosine", "cyclic"] = "cosine"
    weight_decay: float = 1.0
    """For a fit of `updates` updates. A longer fit spreads the same decay over more."""
    updates: int = 300
    """The fewest in a fit whose epochs are not given."""
    varied: bool = True
    """Whether the networks are of four kinds, which go wrong on different data."""

    def member(self, number: int) -> Member:
        """The kind of the network of that number. Only the first kind has channel dropout."""
        kind = number % 4 * self.varied
        positional = kind == 1 and not self.spiking_output
        return Member(kind % 2 == 1, positional, 0 if kind else self.channel_dropout)

    def epochs(self, series: int) -> int:
        """Enough for a number of updates that grows with the square root of the training set."""
        updates = self.updates * max(1, math.sqrt(series / 30))
        return max(round(updates / self.batches(series)), 3)

    def batches(self, series: int) -> int:
        """In one epoch. They are of nearly equal size, so that none is too small to normalise."""
        return max(round(series / self.batch_size), 1)

    def rate(self, update: int, total: int) -> float:
        """The learning rate of an update, counted from 0."""
        if self.schedule == "cyclic":  # four triangles, from a tenth of the rate
            return self.learning_rate * (1 - 0.9 * abs(8 * (update + 1) / total % 2 - 1))
        warm_up, fall = 10 * (update + 1) / total, (1 + math.cos(math.pi * update / total)) / 2
        return self.learning_rate * min(warm_up, fall)


RECIPES = {
    "default": Recipe(),
    "paper": Recipe(
        networks=1,
        differences=False,
        fine_widths=(15,),
        coarse_widths=(),
        channels=(64, 64, 128, 128),
        most_positions=1024,
        spiking_output=True,
        dropout=0.2,
        channel_dropout=0,
        label_smoothing=0,
        learning_rate=0.001,
        schedule="cyclic",
        weight_decay=0,
        updates=600,
        varied=False,
    ),
}
