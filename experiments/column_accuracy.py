"""Held-out accuracy of the column at default settings, beside a baseline and a control.

    python -m experiments.column_accuracy [SENTENCE_FILE ...]

Sentences go through ``cortex-sim train``, and digits through ``cortex-sim demo``. With
``--rules``, the reward rules are compared on the rows that no test split holds.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from cortex_sim import ColumnClassifier, read_dataset
from cortex_sim.cli.common import HELD_OUT, hold_out
from cortex_sim.column.rules import RULES
from experiments.measure import run_measured

SEEDS = (0, 1, 2)


def run_command(*arguments: Any) -> tuple[float, float, float]:
    """Accuracy, seconds and peak megabytes of one command, from a cold cache."""
    command = [str(Path(sys.executable).with_name("cortex-sim")), *map(str, arguments), "--json"]
    with tempfile.TemporaryDirectory() as scratch:
        environment = {**os.environ, "CORTEX_SIM_CACHE": scratch}
        output, seconds, megabytes = run_measured(command, cwd=scratch, env=environment)
    return json.loads(output)["accuracy"], seconds, megabytes


def compare(name: str, X: Any, y: Any, command: list[Any], features: Any) -> None:
    """Print one row: the means over the seeds."""
    rows = []
    for seed in SEEDS:
        X_train, X_test, y_train, y_test = hold_out(X, y, HELD_OUT, seed)
        baseline = make_pipeline(features, LogisticRegression(max_iter=1000))
        control = ColumnClassifier(random_state=seed, progress=False)
        control.fit(X_train, np.random.default_rng(seed).permutation(y_train))
        scores = baseline.fit(X_train, y_train).score(X_test, y_test), control.score(X_test, y_test)
        rows.append([*scores, *run_command(*command, "--seed", seed)])
    linear, shuffled, column, seconds, megabytes = np.mean(rows, axis=0)
    each = ", ".join(f"{row[2]:.3f}" for row in rows)
    print(
        f"{name}: column {column:.3f} ({each}), logistic regression {linear:.3f}, "
        f"shuffled reward {shuffled:.3f}, {seconds:.1f} s, {megabytes:.0f} MB"
    )


def compare_rules(name: str, X: Any, y: Any) -> None:
    """Print each rule's four-fold accuracy on the development rows."""
    rows = np.arange(len(y))
    tested = np.concatenate([hold_out(rows, y, HELD_OUT, seed)[1] for seed in SEEDS])
    rows = np.random.default_rng(0).permutation(np.setdiff1d(rows, tested))
    for rule in RULES:
        model = ColumnClassifier(rule=rule, random_state=0, progress=False)
        print(f"{name}, {rule}: {cross_val_score(model, X[rows], y[rows], cv=4).mean():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--rules", action="store_true")
    options = parser.parse_args()
    digits = load_digits()
    pixels = FunctionTransformer(lambda images: images.reshape(len(images), -1) / 16)
    sets: list[Any] = [("digits", digits.images, digits.target, ["demo"], pixels)]
    for path in options.files:
        sets.append((path.name, *read_dataset(path), ["train", path.resolve()], TfidfVectorizer()))
    for name, X, y, command, features in sets:
        if options.rules:
            compare_rules(name, X, y)
        else:
            compare(name, X, y, command, features)


if __name__ == "__main__":
    main()
