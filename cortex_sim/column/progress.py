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
    bar = Progress(*columns, console=Console(stderr=True), disable=not shown, redirect_stdout=False)
    task = bar.add_task("Learning", total=len(labels), score="")

    def update() -> None:
        bar.start()  # not sooner: a failure to compile then leaves nothing but its message
        if done := network.trials_finished:
            right = answered_right(network, labels, max(done - _RECENT, 0))
            bar.update(task, completed=done, score=f"lately {right.mean():.0%} right")

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()
