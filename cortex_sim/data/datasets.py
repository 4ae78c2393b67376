"""Reads a data set from a file, in whichever format its contents show."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortex_sim.data.arff import parse_arff
from cortex_sim.data.arrays import is_numpy, parse_arrays
from cortex_sim.data.folders import is_media, read_media
from cortex_sim.data.labels import parse_labels
from cortex_sim.data.sentences import parse_sentences
from cortex_sim.data.series_table import holds_series, parse_table
from cortex_sim.data.source import decode, read_bytes
from cortex_sim.data.table import Column
from cortex_sim.data.ts import parse_ts
from cortex_sim.data.workbook import is_workbook, sheet_text

_DATA = re.compile(r"^[ \t]*@data[ \t]*$", re.IGNORECASE | re.MULTILINE)
_ATTRIBUTE = re.compile(r"^[ \t]*@attribute\s", re.IGNORECASE | re.MULTILINE)


def read_dataset(
    path: str | PathLike[str],
    *,
    text_column: Column = None,
    label_column: Column = None,
    encoding: str = "utf-8",
    length: int | None = None,
    sheet: str | int | None = None,
    transpose: bool = False,
    decimal: str | None = None,
    stills: bool = True,
) -> tuple[Any, NDArray[Any] | None]:
    """Read time series, sentences, images or videos, and their labels.

    Images and videos are in one folder for each class. Series may be in delimited text (UCR's
    ``.tsv`` and ``.txt``, CSV), ``.xlsx``, ``.ts``, ARFF or NumPy files, and sentences in TSV, CSV
    or ``.xlsx``. Those files may be compressed. The delimiter, a header, a title above it and the
    order of the columns are recognised. Where the file leaves a doubt, a ``ValueError`` says what
    would settle it.

    Parameters
    ----------
    text_column, label_column
        A name from the header, or a number counted from 1. For series, a `label_column` of 0
        says that there are no labels.
    length
        The series' length, if known. It settles whether a table has a column of labels.
    sheet
        A workbook's sheet: its name, or its number from 1. By default the one that is not empty.
    transpose
        Whether a table has a series in each column, under its label.
    decimal
        "." or ",": the mark for decimals in a table. The other one then marks thousands.
    stills
        Whether videos keep a few large frames. Only the hybrid uses those.

    Returns
    -------
    X
        The sentences. Or the series, as ``(n, length)``, ``(n, channels, length)`` or, if their
        lengths differ, a list. Missing values are NaN. Or the images, as one array if they are of
        one shape. Or a `Clip` for each video.
    y
        The labels: integers if all are written as such, else text. Floats are the targets of a
        regression file. None if the file has no labels.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    try:
        if is_media(Path(path)):
            return read_media(Path(path), stills)
        content = read_bytes(Path(path))
        if is_numpy(content):
            return parse_arrays(content, label_column, length)
        workbook = is_workbook(content)
        text = sheet_text(content, sheet, decimal) if workbook else decode(content, encoding)
        if text_column is None:
            if data := _DATA.search(text):
                arff = _ATTRIBUTE.search(text, 0, data.start())
                return parse_arff(text, label_column) if arff else parse_ts(text)
            if transpose or holds_series(text):
                return parse_table(text, label_column, length, decimal, transpose)
        sentences, labels = parse_sentences(text, text_column, label_column)
        return np.array(sentences, dtype=object), None if labels is None else parse_labels(labels)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None
