"""Trains the networks side by side, in short rounds that can be saved and resumed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cortex_sim.mtsnn.architecture import Architecture
from cortex_sim.mtsnn.folded import Folded
from cortex_sim.mtsnn.hardware import workers
from cortex_sim.mtsnn.recipes import Recipe
from cortex_sim.mtsnn.trainable import Trainable

_ROUND = 100_000  # positions that a network sees between two looks at the clock and at Ctrl-C
_MOST_IN_ROUND = 25  # updates
_AT_ONCE, _ENOUGH = 1 << 17, 1024  # positions and series, to measure each layer's mean and variance


@dataclass(frozen=True)
class Lesson:
    """Prepared series and their classes, and how to learn them."""

    series: Tensor
    labels: Tensor
    architecture: Architecture
    recipe: Recipe
    epochs: int

    @property
    def updates(self) -> int:
        """Of each network, in the whole fit."""
        return self.epochs * self.recipe.batches(len(self.labels))


class Learner:
    """One network and its optimiser. An update's random numbers follow from its number."""

    def __init__(self, lesson: Lesson, seed: int, number: int, device: torch.device) -> None:
        self.lesson, self._seed, self._device = lesson, [seed, number], device
        self.member = lesson.recipe.member(number)
        self._generator = torch.Generator().manual_seed(int(self._random().integers(2**63)))
        self.network = Trainable(lesson.architecture.varied(self.member), self._generator, device)
        parameters, recipe = self.network.parameters.values(), lesson.recipe
        decay = recipe.weight_decay * min(recipe.updates / lesson.updates, 1)
        groups = [
            {"params": [each for each in parameters if each.ndim > 1], "weight_decay": decay},
            {"params": [each for each in parameters if each.ndim == 1], "weight_decay": 0},
        ]
        self._optimiser = torch.optim.AdamW(groups, fused=True)
        self._batches: tuple[int, tuple[Tensor, ...]] = (-1, ())
        self.losses: list[float] = []

    def update(self) -> None:
        """Learn from the next batch."""
        lesson, done = self.lesson, len(self.losses)
        batches = lesson.recipe.batches(len(lesson.labels))
        epoch, number = divmod(done, batches)
        if epoch != self._batches[0]:
            order = self._random(1, epoch).permutation(len(lesson.labels))
            self._batches = epoch, torch.from_numpy(order).tensor_split(batches)
        rows = self._batches[1][number]
        self._generator.manual_seed(int(self._random(2, done).integers(2**63)))
        for group in self._optimiser.param_groups:
            group["lr"] = lesson.recipe.rate(done, lesson.updates)
        series, labels = lesson.series[rows].to(self._device), lesson.labels[rows].to(self._device)
        loss = self.network.loss(series, labels, lesson.recipe, self.member)
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        self.losses.append(loss.item())

    def fold(self) -> Folded:
        """The network as it predicts, normalised by the training set."""
        lesson = self.lesson
        rows = self._random(3).permutation(len(lesson.labels))[:_ENOUGH]
        size = max(_AT_ONCE // lesson.architecture.length, lesson.recipe.batch_size)
        parts = torch.from_numpy(rows).tensor_split(-(-len(rows) // size))
        exact = self.network.fold(lesson.series[part].to(self._device) for part in parts)
        if not all(each.isfinite().all() for each in exact.values()):
            raise ValueError("training diverged: lower the recipe's learning rate")
        return Folded.rounded(self.network.architecture, exact)

    def state(self) -> dict[str, Any]:
        """All that `resume` needs, as arrays."""
        tensors = {
            name: {"value": each, **self._optimiser.state[each]}
            for name, each in self.network.parameters.items()
        }
        arrays = {
            name: {key: each.detach().cpu().numpy() for key, each in parts.items()}
            for name, parts in tensors.items()
        }
        return {"parameters": arrays, "losses": np.array(self.losses)}

    @torch.no_grad()
    def resume(self, state: dict[str, Any]) -> None:
        """Go on from `state`."""
        for name, parameter in self.network.parameters.items():
            saved = {key: torch.tensor(each) for key, each in state["parameters"][name].items()}
            parameter.copy_(saved.pop("value"))
            # The fused optimiser needs its averages laid out in memory as the parameter is.
            self._optimiser.state[parameter] = {
                key: torch.empty_like(parameter).copy_(each) if each.ndim else each.to(self._device)
                for key, each in saved.items()
            }
        self.losses = state["losses"].tolist()

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([*self._seed, *purpose])


def learn(learners: list[Learner], updates: int, watch: Callable[[], None]) -> None:
    """Train each up to `updates`, calling `watch` between rounds. Ctrl-C cuts no update short.

    One network cannot keep several cores busy, so each gets a thread and a share of the cores.
    """
    lesson = learners[0].lesson
    size = min(
        1 + _ROUND // (lesson.recipe.batch_size * lesson.architecture.length), _MOST_IN_ROUND
    )

    def advance(learner: Learner) -> None:
        for _ in range(min(size, updates - len(learner.losses))):
            learner.update()

    with workers(len(learners)) as pool:
        while any(len(learner.losses) < updates for learner in learners):
            list(pool.map(advance, learners))
            watch()
