"""Finds time series, one to a row, and their labels in delimited text."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice, takewhile

import numpy as np

from cortex_sim.data.label_column import FIRST, LAST, counts_rows, numeric_label_column
from cortex_sim.data.labels import parse_labels
from cortex_sim.data.series import MISSING, Dataset, Values, gather, numbered_lines, to_numbers
from cortex_sim.data.table import (
    DELIMITERS,
    ID_NAMES,
    LABEL_NAMES,
    NUMBER,
    TEXT_NAMES,
    Column,
    column_name,
    pick_column,
    split_line,
)

_SAMPLE = 60  # lines
_TOKEN = re.compile(r"[^\s;|,\"]+")
_TIME_NAMES = {"t", "time", "timestamp", "timestep", "step"}
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
_ROW_NAMES = ID_NAMES | {"unnamed: 0"}
_THOUSANDS = re.compile(r"\s*-?[1-9][0-9]{0,2},[0-9]{3}\s*")


@dataclass(frozen=True)
class _Row:
    line: int
    text: str
    width: int
    """Cells, counting empty ones at the end. `values` stops at the last that is filled."""
    values: Values
    words: dict[int, str]


def holds_series(text: str) -> bool:
    """Whether most rows are mostly numbers, with no header that names a column of sentences."""
    rows = [tokens for line in _sample(text) if (tokens := _TOKEN.findall(line, 0, 2000))]
    if any(TEXT_NAMES.intersection(map(column_name, row)) for row in rows[:1] if len(row) < 12):
        return False
    numeric = []
    for tokens in rows[len(rows) // 2 :]:
        numbers = sum(bool(NUMBER.fullmatch(each.strip("\N{MINUS SIGN}"))) for each in tokens)
        words = sum(each.casefold() not in MISSING and each[0].isalpha() for each in tokens)
        numeric.append(numbers >= 2 * max(words, 1))
    return 2 * sum(numeric) > len(numeric)


def parse_table(text: str, label_column: Column = None, length: int | None = None) -> Dataset:
    """The series, and their labels unless the text has none."""
    split, as_numbers = _dialect(text)
    rows = []
    for number, line in numbered_lines(text):
        cells = split(line)
        if filled := len(cells) - len([*takewhile(lambda cell: not cell.strip(), cells[::-1])]):
            values, words = to_numbers(as_numbers(cells[:filled]))
            rows.append(_Row(number, line, len(cells), values, {k: cells[k] for k in words}))
    header, rows = _split_header(rows, split)
    _check_widths(rows, header)
    _check_for_summary(rows)
    aside = _aside(rows, header)
    label = None
    if str(label_column) != "0":
        label = pick_column(label_column, header, LABEL_NAMES, max(row.width for row in rows))
        label = _guess_label(rows, header, aside, length) if label is None else label
    series, labels = [], []
    for row in rows:
        left_out = {k % len(row.values) if k < 0 else k for k in [*aside, label] if k is not None}
        for k in row.words.keys() - left_out:
            raise ValueError(
                f"line {row.line}: cell {k + 1} is {row.words[k][:40]!r}, not a number"
            )
        series.append(np.delete(row.values, [k for k in left_out if k < len(row.values)]))
        if label is not None:
            cells = split(row.text)[: len(row.values)]
            labels.append(cells[label].strip() if label < len(cells) else "")
    X = gather(series, [f"line {row.line}" for row in rows])
    unlabelled = [row for row, cell in zip(rows, labels, strict=False) if _no_label(cell)]
    if len(unlabelled) == len(labels):
        return X, None
    if unlabelled:
        raise ValueError(f"line {unlabelled[0].line} has no label")
    return X, parse_labels(labels)


def _sample(text: str) -> list[str]:
    return [line for _, line in islice(numbered_lines(text[: 1 << 24]), _SAMPLE)]


def _dialect(text: str) -> tuple[Callable[[str], list[str]], Callable[[list[str]], list[str]]]:
    """How a line splits into cells, and how those become numbers with a decimal point."""
    lines = _sample(text)
    lines = lines[len(lines) // 2 :]

    def splitter(delimiter: str) -> Callable[[str], list[str]]:
        return str.split if delimiter == " " else lambda line: split_line(line, delimiter)

    def fit(delimiter: str) -> float:
        rows = [cells for cells in map(splitter(delimiter), lines) if len(cells) > 1]
        cells = [cell.strip() for row in rows for cell in row[:50] if cell.strip()]
        return len(rows) * sum(map(bool, map(NUMBER.fullmatch, cells))) / max(len(cells), 1)

    delimiter = max([*DELIMITERS, " "], key=fit)
    split = splitter(delimiter)
    commas = [c for line in lines for c in split(line) if "," in c and NUMBER.fullmatch(c.strip())]
    if commas and delimiter != ";" and all(map(_THOUSANDS.fullmatch, commas)):
        raise ValueError(
            f"the comma in {commas[0]!r} could mark decimals or thousands. Save the numbers "
            "with a decimal point, and without separators for thousands"
        )
    if not commas and delimiter != ";":
        return split, lambda cells: cells
    return split, lambda cells: [cell.replace(",", ".") for cell in cells]


def _split_header(
    rows: list[_Row], split: Callable[[str], list[str]]
) -> tuple[list[str], list[_Row]]:
    """The header, if any, and the rows below it and below any title."""
    sample = rows[:_SAMPLE]
    usual = sample[len(sample) // 2 :]
    usual_words = Counter(len(row.words) for row in usual).most_common(1)[0][0]
    shortest, header, start = min(len(row.values) for row in usual), [], 0
    for start, row in enumerate(sample[:-1]):
        cells, below = [cell.strip() for cell in split(row.text)], sample[start + 1 :]
        known = {word for each in below for word in each.words.values()}
        names = [word for word in row.words.values() if word not in known]
        if names and (cells[0].startswith("#") or _is_title(row, shortest)):
            continue
        if not _is_header(row, names, below, usual_words):
            break
        header = cells[: len(row.values)]
    else:
        start = len(sample) - 1
    above = {row.text for row in rows[:start]}  # joined files repeat their header
    return header, [row for row in rows[start:] if row.text not in above]


def _is_title(row: _Row, shortest: int) -> bool:
    return int(np.isfinite(row.values).sum()) < 2 and 2 * len(row.values) <= shortest


def _is_header(row: _Row, names: list[str], below: list[_Row], usual_words: int) -> bool:
    """Its cells are names, or the positions or evenly spaced times of the values."""
    numbers = row.values[~np.isnan(row.values)]
    if len(row.words) > max(len(numbers), usual_words) or (row.words and not len(numbers)):
        return True
    if any(column_name(word) in LABEL_NAMES for word in names):
        return True
    if len(numbers) < 3 or any(_is_ramp(each.values[1:-1]) for each in below):
        return False
    return _is_ramp(numbers) and bool(names or np.isnan(row.values[0]) or counts_rows(numbers))


def _is_ramp(values: Values) -> bool:
    steps = np.diff(values)
    return len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.05)


def _check_widths(rows: list[_Row], header: list[str]) -> None:
    """Series may differ in length, but a rare odd row among equal ones is taken for damage."""
    usual, count = Counter(row.width for row in rows).most_common(1)[0]
    equal = count >= 4 and len(rows) - count <= max(1, len(rows) // 20)
    for row in rows:
        if header and len(row.values) > max(len(header), usual if equal else 0):
            raise ValueError(f"line {row.line} has more cells than the header's {len(header)}")
        if equal and usual not in (row.width, len(row.values)):
            raise ValueError(
                f"line {row.line} has {row.width} cells, but most have {usual}. If the series "
                "do differ in length, pad the shorter ones with NaN"
            )


def _check_for_summary(rows: list[_Row]) -> None:
    """A spreadsheet's last row of totals would pass for a series, and a class, of its own."""
    words = Counter(column_name(word) for row in rows for word in row.words.values())
    for word in rows[-1].words.values():
        if column_name(word) in _SUMMARIES and words[column_name(word)] == 1:
            raise ValueError(f"line {rows[-1].line} seems to be a summary ({word!r}): remove it")


def _aside(rows: list[_Row], header: list[str]) -> list[int]:
    """The columns that are no part of the series: words, and the rows' names or numbers."""
    words = Counter(k for row in rows for k in row.words)
    aside = {k for k, count in words.items() if 2 * count > len(rows)}
    for k, name in enumerate(map(column_name, header)):
        if name in _TIME_NAMES and k not in aside:
            raise ValueError(
                f"its column {header[k]!r} suggests a row for each time step. Save it with one "
                "whole series in each row"
            )
        if name in _ROW_NAMES and (name or k == 0):
            aside.add(k)
    first = np.array([row.values[0] for row in rows])
    if counts_rows(first) or np.isnan(first).all():
        aside.add(0)
    ragged = len({len(row.values) for row in rows}) > 1
    if ragged and 2 * sum(len(row.values) - 1 in row.words for row in rows) > len(rows):
        at_end = Counter(len(row.values) - 1 for row in rows)
        return [*sorted(k for k in aside if k not in at_end), LAST]
    return sorted(aside)


def _guess_label(
    rows: list[_Row], header: list[str], aside: list[int], length: int | None
) -> int | None:
    """The column of words that repeat, or else an outermost column of whole numbers."""
    columns = {k: [row.words.get(k % len(row.values)) for row in rows] for k in aside}
    named = {k for k in aside if 0 <= k < len(header) and column_name(header[k]) in _ROW_NAMES}
    worded = [k for k, cells in columns.items() if any(cells) and k not in named]
    repeating = [k for k in worded if len(set(columns[k])) < len(rows)]
    if len(repeating) > 1:
        numbers = ", ".join(str(k + 1) if k >= 0 else "the last" for k in repeating[:10])
        raise ValueError(f"any of columns {numbers} could hold the labels: give the label column")
    if repeating:
        return repeating[0]
    first = next(k for k in range(len(aside) + 1) if k not in aside)
    width = max(len(row.values) for row in rows)
    inner = [np.delete(row.values, [k for k in aside if k < len(row.values)]) for row in rows]
    edges = [FIRST] if {LAST, width - 1} & set(aside) else [FIRST, LAST]
    edge = None
    if width - len(aside) != length:
        edge = numeric_label_column(inner, edges, expected=length == width - len(aside) - 1)
    if edge is None:
        return next(reversed(worded or [k for k in aside if k not in named]), None)
    if edge == LAST and len({row.width for row in rows}) == 1:
        return width - 1
    return first if edge == FIRST else LAST


def _no_label(cell: str) -> bool:
    return cell.casefold() in ("", "?", "nan")
