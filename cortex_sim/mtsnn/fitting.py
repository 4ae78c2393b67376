"""A whole fit: new or resumed, with its progress bar and checkpoints."""

from contextlib import closing

import numpy as np
import torch
from numpy.typing import NDArray

from cortex_sim.mtsnn.checkpoint import Checkpoint
from cortex_sim.mtsnn.folded import Folded
from cortex_sim.mtsnn.training import Learner, Lesson, learn
from cortex_sim.progress import LazyBar

_RECENT = 25  # updates


def fit_networks(
    lesson: Lesson, seed: int, device: torch.device, checkpoint: Checkpoint | None, progress: bool
) -> tuple[list[Folded], NDArray[np.float64]]:
    """The trained networks, and the mean loss of each epoch."""
    saved = checkpoint.read() if checkpoint else None
    seed = saved["seed"] if saved else seed
    learners = [Learner(lesson, seed, k, device) for k in range(lesson.recipe.networks)]
    for learner, state in zip(learners, saved["learners"] if saved else [], strict=False):
        learner.resume(state)

    def done() -> int:
        return min(len(learner.losses) for learner in learners)

    bar = LazyBar(progress, "Resuming" if saved else "Learning", lesson.updates, " updates")

    def watch() -> None:
        loss = np.mean([np.mean(learner.losses[-_RECENT:]) for learner in learners])
        bar.show(done(), f"loss {loss:.3f}")
        if checkpoint:
            checkpoint.write_if_due(seed, learners)

    try:
        with closing(bar):
            learn(learners, lesson.updates, watch)
        networks = [learner.fold() for learner in learners]
    except KeyboardInterrupt as interruption:
        if checkpoint:
            checkpoint.write(seed, learners)
            interruption.add_note(f"The same fit will resume from {checkpoint.path}")
        raise
    if checkpoint:
        checkpoint.path.unlink(missing_ok=True)
    losses = np.reshape(
        [learner.losses for learner in learners], (len(learners), lesson.epochs, -1)
    )
    return networks, losses.mean(axis=(0, 2))
