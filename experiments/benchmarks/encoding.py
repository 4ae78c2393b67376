"""The share of a column's fit that goes into encoding, with everything compiled beforehand.

Encoding is the encoder's ``fit`` and ``transform``, and the spikes of every trial.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cortex_sim import ColumnClassifier
from cortex_sim.encoders import choose_encoder
from experiments import study
from experiments.sets import SENTENCES, SERIES, VIDEOS, splits

LARGE = "Digits as 96 x 96 bytes"


def seconds(X: Any, y: Any) -> tuple[float, float]:
    """Of the whole fit, and of its encoding."""
    kind: Any = type(choose_encoder(X))
    spent = []

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = method(*arguments)
            spent.append(time.perf_counter() - started)
            return result

        return call

    ColumnClassifier(random_state=0, progress=False).partial_fit(X, y)
    methods = {name: timed(getattr(kind, name)) for name in ("fit", "transform", "spikes")}
    model = ColumnClassifier(type("Timed", (kind,), methods)(), random_state=0, progress=False)
    started = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - started, sum(spent)


def main() -> None:
    chosen = study.options(__doc__, [*SENTENCES, "Digits", LARGE, *SERIES, *VIDEOS])

    def rows() -> Iterator[list[str]]:
        for name in chosen.sets:
            X, _, y, _ = next(splits(chosen.data, "Digits" if name == LARGE else name, 0))
            if name == LARGE:
                X, y = np.kron(X[:400] * 15, np.ones((12, 12))).astype(np.uint8), y[:400]
            fit, encoding = seconds(X, y)
            yield [name, f"{fit:.1f}", f"{encoding:.2f}", f"{encoding / fit:.1%}"]

    study.write_table(chosen.out / "encoding", ["Set", "Fit, s", "Encoding, s", "Share"], rows())


if __name__ == "__main__":
    main()
