"""A progress bar that shows a column learning."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from cortex_sim.column.network import ColumnNetwork

_RECENT = 200


def answered_right(
    network: ColumnNetwork, labels: NDArray[np.integer], first: int = 0
) -> NDArray[np.bool_]:
    """For each finished trial from `first` on, whether the right column won, before its reward."""
    answers = network.shares(first).argmax(axis=1)
    return answers == labels[first : first + len(answers)]


@contextmanager
def learning_bar(
    network: ColumnNetwork, labels: NDArray[np.integer], shown: bool
) -> Iterator[Callable[[], None]]:
    """Gives the function that updates the bar, which is drawn on standard error."""
    columns = (
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[score]}"),
    )
    with Progress(
        *columns, console=Console(stderr=True), disable=not shown, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Learning", total=len(labels), score="")

        def update() -> None:
            done = network.trials_finished
            if done:
                right = answered_right(network, labels, max(done - _RECENT, 0))
                bar.update(task, completed=done, score=f"lately {right.mean():.0%} right")

        yield update
