"""Reads a data set from a file."""

from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortex_sim.data.labels import parse_labels
from cortex_sim.data.sentences import parse_sentences
from cortex_sim.data.table import read_text


def read_dataset(
    path: str | PathLike[str],
    *,
    text_column: str | int | None = None,
    label_column: str | int | None = None,
    encoding: str = "utf-8",
) -> tuple[NDArray[np.object_], NDArray[Any] | None]:
    """Read sentences and their labels from a TSV or CSV file.

    The delimiter, a header, a title above it and the order of the columns are recognised.
    Where the file leaves a doubt, a ``ValueError`` says what would settle it.

    Parameters
    ----------
    text_column, label_column
        A name from the header, or a number counted from 1.

    Returns
    -------
    X
        The sentences.
    y
        The labels: integers if all are written as such, else text. None if the file has none.
    """
    try:
        sentences, labels = parse_sentences(read_text(path, encoding), text_column, label_column)
        return np.array(sentences, dtype=object), None if labels is None else parse_labels(labels)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None
