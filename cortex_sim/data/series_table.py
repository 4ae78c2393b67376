"""Finds time series, one to a row, and their labels in delimited text."""

import re
from collections.abc import Callable, Iterable
from itertools import takewhile
from operator import methodcaller

import numpy as np

from cortex_sim.data.dialect import Dialect, first_lines
from cortex_sim.data.labels import parse_labels
from cortex_sim.data.series import MISSING, Dataset, Values, gather, numbered_lines, to_numbers
from cortex_sim.data.series_columns import check_orientation, columns_aside, guess_label, has_length
from cortex_sim.data.series_rows import Row, check_for_summary, check_widths, split_header
from cortex_sim.data.table import (
    LABEL_NAMES,
    NUMBER,
    TEXT_NAMES,
    Column,
    column_name,
    pick_column,
    split_rows,
)
from cortex_sim.data.time_axis import as_columns

_DRESSED = re.compile(r"\([0-9]+[.,][0-9]+\)|[0-9.,]+ ?[-%$€£]|-?[$€£] ?-?[0-9.,]+")
"""A number in a display format. A column of those must not pass for names."""
_TOKEN = re.compile(r"[^\s;|,\"]+")


def holds_series(text: str) -> bool:
    """Whether most rows are mostly numbers, with no header that names a column of sentences."""
    rows = [tokens for line in first_lines(text) if (tokens := _TOKEN.findall(line, 0, 2000))]
    if any(TEXT_NAMES.intersection(map(column_name, row)) for row in rows[:1] if len(row) < 12):
        return False
    numeric = []
    for tokens in rows[len(rows) // 2 :]:
        numbers = sum(bool(NUMBER.fullmatch(each)) for each in tokens)
        words = sum(each.casefold() not in MISSING and each[0].isalpha() for each in tokens)
        numeric.append(numbers >= 2 * max(words, 1))
    return 2 * sum(numeric) > len(numeric)


def parse_table(
    text: str, label_column: Column, length: int | None, decimal: str | None, transpose: bool
) -> Dataset:
    """The series, and their labels unless the text has none."""
    rows, split = _rows(text, Dialect.of(text, decimal), transpose)
    header, rows = split_header(rows, split) if rows else ([], [])
    if not rows:
        raise ValueError("it holds no series")
    check_widths(rows, header)
    check_for_summary(rows)
    aside = columns_aside(rows, header)
    if not transpose and label_column is None and not has_length(rows, aside, length):
        check_orientation(rows, header, aside)
    label = None
    if str(label_column) != "0":
        label = pick_column(label_column, header, LABEL_NAMES, max(row.width for row in rows))
        label = guess_label(rows, header, aside, length) if label is None else label
    series, labels = [], []
    for row in rows:
        series.append(_values(row, aside, label))
        if label is not None:
            cells = split(row.text)[: len(row.values)]
            labels.append(cells[label].strip() if label < len(cells) else "")
    X = gather(series, [row.place for row in rows])
    unlabelled = [row for row, cell in zip(rows, labels, strict=False) if _no_label(cell)]
    if len(unlabelled) == len(labels):
        return X, None
    if unlabelled:
        raise ValueError(f"{unlabelled[0].place} has no label")
    return X, parse_labels(labels)


def _rows(
    text: str, dialect: Dialect, transpose: bool
) -> tuple[list[Row], Callable[[str], list[str]]]:
    """The lines or columns that are not empty, and how to get a row's cells from its text."""
    lines = ((number, line, dialect.split(line)) for number, line in numbered_lines(text))
    split: Callable[[str], list[str]] = dialect.split
    records: Iterable[tuple[int, list[str]]] | None = None
    quoted = dialect.delimiter != " " and '"' in text
    if quoted and any(line.count('"') % 2 for _, line in numbered_lines(text)):
        records = split_rows(text, dialect.delimiter)  # a cell may hold a line break
    if transpose:
        records = as_columns([each[-1] for each in records or lines], dialect)
    if records is not None:
        split = methodcaller("split", "\0")
        lines = ((number, "\0".join(cells), cells) for number, cells in records)
    rows = []
    for number, line, cells in lines:
        if filled := len(cells) - len([*takewhile(lambda cell: not cell.strip(), cells[::-1])]):
            values, words = to_numbers(dialect.numerals(cells[:filled]))
            place = f"{'column' if transpose else 'line'} {number}"
            rows.append(Row(place, line, len(cells), values, {k: cells[k] for k in words}))
    return rows, split


def _values(row: Row, aside: list[int], label: int | None) -> Values:
    """A row's series. Only its label and the columns aside may hold words."""
    labels, others = (
        {k % len(row.values) if k < 0 else k for k in each if k is not None}
        for each in ([label], aside)
    )
    for k, word in row.words.items():
        if k not in labels and (k not in others or _DRESSED.fullmatch(word.strip())):
            raise ValueError(f"{row.place}: cell {k + 1} is {word[:40]!r}, not a number")
    return np.delete(row.values, [k for k in labels | others if k < len(row.values)])


def _no_label(cell: str) -> bool:
    return cell.casefold() in ("", "?", "nan")
