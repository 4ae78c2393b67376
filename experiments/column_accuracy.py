"""Held-out accuracy of the column at default settings, beside a baseline and a control.

    python -m experiments.column_accuracy [SENTENCE_FILE ...]

Sentences go through ``cortex-sim train``, and digits through ``cortex-sim demo``.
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
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from cortex_sim import ColumnClassifier, read_dataset
from cortex_sim.cli.common import HELD_OUT, hold_out
from experiments.measure import run_measured
from experiments.study import SEEDS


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    options = parser.parse_args()
    digits = load_digits()
    pixels = FunctionTransformer(lambda images: images.reshape(len(images), -1) / 16)
    sets: list[Any] = [("digits", digits.images, digits.target, ["demo"], pixels)]
    for path in options.files:
        sets.append((path.name, *read_dataset(path), ["train", path.resolve()], TfidfVectorizer()))
    for name, X, y, command, features in sets:
        compare(name, X, y, command, features)


if __name__ == "__main__":
    main()
