"""A progress bar that shows a column learning."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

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
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    bars: list[Any] = []

    def update() -> None:
        if not bars:  # not sooner: a failure to compile then leaves nothing but its message
            options: dict[str, Any] = {"disable": not shown, "mininterval": 0.1 if watched else 30}
            bars.append(tqdm(desc="Learning", total=len(labels), unit=" trials", **options))
        if shown and (done := network.trials_finished):
            right = answered_right(network, labels, max(done - _RECENT, 0))
            bars[0].set_postfix_str(f"lately {right.mean():.0%} right", refresh=False)
            bars[0].update(done - bars[0].n)

    try:
        yield update
    finally:
        for bar in bars:
            bar.close()
