"""The column, the frozen transformer and their hybrid, side by side."""

import numpy as np
from numpy.typing import NDArray

from cortex_sim import HybridClassifier
from cortex_sim.evaluation import Job
from experiments import study
from experiments.sets import SENTENCES, VIDEOS, Split, splits

MODELS = ("Column", "Transformer", "Hybrid")


def accuracies(folds: list[Split], seed: int) -> NDArray[np.float64]:
    """Of each of `MODELS`, over all the held-out samples of a set."""
    model, right = HybridClassifier(random_state=seed, progress=False), []
    for X, X_test, y, y_test in folds:
        logits = model.fit(X, y).half_scores(X_test)["transformer"]
        alone = model.column_.predict(X_test), model.classes_[logits.argmax(axis=1)]
        right.append([answers == y_test for answers in (*alone, model.predict(X_test))])
    return np.asarray(np.hstack(right).mean(axis=1))


def main() -> None:
    chosen = study.options(__doc__, [*VIDEOS, *SENTENCES])
    jobs = {
        (name, seed): Job(accuracies, list(splits(chosen.data, name, seed)), seed=seed)
        for name in chosen.sets
        for seed in chosen.seeds
    }
    results = study.run(chosen, jobs)
    scores = {
        (name, model): [results[name, seed][number] for seed in chosen.seeds]
        for name in chosen.sets
        for number, model in enumerate(MODELS)
    }
    study.write_accuracies(chosen.out / "hybrid", scores)


if __name__ == "__main__":
    main()
