"""The state of an unfinished fit, in a file named after its data and settings."""

import hashlib
import time
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from cortex_sim.data.model_file import CHECKPOINT, open_model, write_model
from cortex_sim.mtsnn.training import Learner, Lesson

_SECONDS_APART = 5.0


class Checkpoint:
    """A fit with other data or settings has another file, so neither can take the other's.

    `seed` is None if the fit may have any.
    """

    def __init__(self, folder: str | PathLike[str], lesson: Lesson, seed: int | None) -> None:
        settings = version("cortex_sim"), lesson.architecture, lesson.recipe, lesson.epochs, seed
        name = hashlib.sha256(repr(settings).encode())
        for tensor in (lesson.series, lesson.labels):
            name.update(tensor.numpy().data)
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.path = Path(folder, f"{name.hexdigest()[:16]}.checkpoint")
        self._due = time.monotonic() + _SECONDS_APART

    def read(self) -> dict[str, Any] | None:
        """The seed and the learners' states, if an earlier fit left them."""
        if not self.path.exists():
            return None
        with open_model(self.path, [CHECKPOINT]) as (_, contents):
            return contents

    def write(self, seed: int, learners: list[Learner]) -> None:
        """Save now."""
        states = [each.state() for each in learners]
        write_model(self.path, CHECKPOINT, {"seed": seed, "learners": states}, compress=False)
        self._due = time.monotonic() + _SECONDS_APART

    def write_if_due(self, seed: int, learners: list[Learner]) -> None:
        """Save unless that was done in the last few seconds."""
        if time.monotonic() >= self._due:
            self.write(seed, learners)
