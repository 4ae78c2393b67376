"""A progress bar that shows a column learning."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import numpy as np
from numpy.typing import NDArray

from cortex_sim.column.network import ColumnNetwork
from cortex_sim.progress import LazyBar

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
    bar = LazyBar(shown, "Learning", len(labels), " trials")

    def update() -> None:
        if shown and (done := network.trials_finished):
            right = answered_right(network, labels, max(done - _RECENT, 0))
            bar.show(done, f"lately {right.mean():.0%} right")

    with closing(bar):
        yield update
