"""Recall and forgetting, as the number of patterns grows from 10 to 1,000.

A pattern is eight random words out of 2,000, with a random label, so it can only be memorised.
Each is shown five times: mixed with the others, or five times in a row and then never again.
"""

import numpy as np
from matplotlib.figure import Figure

from cortex_sim import ColumnClassifier
from cortex_sim.encoders import WordEncoder
from cortex_sim.evaluation import grid
from cortex_sim.plots.style import COLOURS
from experiments import study

PATTERNS = (10, 30, 100, 300, 1000)
WORDS, LENGTH, SHOWINGS, OLDEST = 2000, 8, 5, 10
MEASURES = ("Mixed", "In a row", "In a row, the first ten")


def recall(patterns: int, seed: int) -> list[float]:
    """The share that is right at the end, for each of `MEASURES`."""
    rng = np.random.default_rng(seed)
    X = np.array(
        [" ".join(map(str, each)) for each in rng.integers(WORDS, size=(patterns, LENGTH))]
    )
    y, rows = rng.permutation(patterns) % 2, np.arange(patterns)
    right = []
    for lesson in (np.tile(rows, SHOWINGS), rows.repeat(SHOWINGS)):
        model = ColumnClassifier(WordEncoder(stem=0), random_state=seed, progress=False)
        right.append(model.partial_fit(X[lesson], y[lesson]).predict(X) == y)
    return [right[0].mean(), right[1].mean(), right[1][:OLDEST].mean()]


def main() -> None:
    chosen = study.options(__doc__)
    results = study.run(chosen, grid(recall, {n: n for n in PATTERNS}, {"": {}}, chosen.seeds))
    means = np.reshape(list(results.values()), (-1, len(PATTERNS), len(MEASURES))).mean(axis=0)
    rows = ([f"{n:,}", *(f"{k:.3f}" for k in row)] for n, row in zip(PATTERNS, means, strict=True))
    study.write_table(chosen.out / "forgetting", ["Patterns", *MEASURES], rows)
    figure = Figure((6, 3.5), layout="constrained")
    axes = figure.subplots()
    for curve, name, colour in zip(means.T, MEASURES, COLOURS, strict=False):
        axes.semilogx(PATTERNS, curve, "o-", label=name, color=colour)
    axes.set(xlabel="patterns", ylabel="share recalled (chance is 0.5)", ylim=(0.5, 1.02))
    axes.legend(frameon=False)
    figure.savefig(chosen.out / "forgetting.png", dpi=100)


if __name__ == "__main__":
    main()
