"""The data sets of the experiments, each with its splits into training and test samples.

The data folder holds ``sentiment/`` (the Sentiment Labelled Sentences), ``ucr/NAME/`` (UCR sets)
and ``video/CLASS/PERSON_CLASS.mp4``. Digits and the made-up clips need no files.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from cortex_sim import read_dataset
from cortex_sim.cli.common import HELD_OUT, hold_out
from cortex_sim.data.folders import media_files
from experiments import clips

SENTENCES = {"Amazon": "amazon_cells_labelled.txt", "IMDb": "imdb_labelled.txt"}
SERIES = ("ItalyPowerDemand", "GunPoint")
MADE_UP = {"Sweeps": clips.sweeps, "Flashes": clips.flashes}
VIDEOS = ("Actions", *MADE_UP)

Split = tuple[Any, Any, Any, Any]
"""``X_train, X_test, y_train, y_test``."""

_read = cache(read_dataset)


def read_split(folder: Path, name: str, split: str) -> tuple[Any, Any]:
    """The series and labels of a UCR set's "TRAIN" or "TEST"."""
    for path in sorted((folder / name).glob(f"{name}_{split}.*")):
        return read_dataset(path)
    raise FileNotFoundError(f"{folder / name} has no {name}_{split} file")


def ucr_split(folder: Path, name: str) -> Split:
    """A UCR set, as the archive divides it."""
    (X, y), (X_test, y_test) = (read_split(folder, name, k) for k in ("TRAIN", "TEST"))
    return X, X_test, y, y_test


def whole(folder: Path, name: str) -> tuple[Any, Any]:
    """All of "Digits", or of a set of sentences."""
    if name == "Digits":
        digits = load_digits()
        return digits.images, digits.target
    return _read(folder / "sentiment" / SENTENCES[name])


def splits(folder: Path, name: str, seed: int) -> Iterator[Split]:
    """One split, but for "Actions" one that leaves out each person."""
    if name in SERIES:
        yield ucr_split(folder / "ucr", name)
    elif name in MADE_UP:
        (X, y), (X_test, y_test) = (MADE_UP[name](100, draw) for draw in (0, 1))
        yield X, X_test, y, y_test
    elif name == "Actions":
        X, labels = _read(folder / "video")
        y = np.asarray(labels)
        people = np.array([path.stem.split("_")[0] for path in media_files(folder / "video")])
        for out in people == np.unique(people)[:, None]:
            yield X[~out], X[out], y[~out], y[out]
    else:
        yield hold_out(*whole(folder, name), HELD_OUT, seed)
