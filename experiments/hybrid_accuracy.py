"""The column, the frozen transformer and their hybrid, side by side."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cortex_sim import HybridClassifier
from experiments import study
from experiments.sets import SENTENCES, VIDEOS, splits

MODELS = ("Column", "Transformer", "Hybrid")


def accuracies(folder: Path, name: str, seeds: list[int]) -> NDArray[np.float64]:
    """``(seeds, models)``. Within one call, the transformer sees each sample only once."""
    scores = []
    for seed in seeds:
        model, right = HybridClassifier(random_state=seed, progress=False), []
        for X, X_test, y, y_test in splits(folder, name, seed):
            logits = model.fit(X, y).half_scores(X_test)["transformer"]
            alone = model.column_.predict(X_test), model.classes_[logits.argmax(axis=1)]
            right.append([answers == y_test for answers in (*alone, model.predict(X_test))])
        scores.append(np.hstack(right).mean(axis=1))
    return np.array(scores)


def main() -> None:
    chosen = study.options(__doc__, [*VIDEOS, *SENTENCES])
    results = study.in_processes(accuracies, [(chosen.data, k, chosen.seeds) for k in chosen.sets])
    scores = {
        (name, model): each
        for name, result in zip(chosen.sets, results, strict=True)
        for model, each in zip(MODELS, result.T, strict=True)
    }
    study.write_accuracies(chosen.out / "hybrid", scores)


if __name__ == "__main__":
    main()
