"""Delimited text as rows of cells, and its columns by name."""

import contextlib
import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

DELIMITERS = "\t;,|"
NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[-+\N{MINUS SIGN}]?[0-9]+)?|nan|\?",
    re.IGNORECASE,
)
TEXT_NAMES = {"text", "sentence", "review", "message", "comment", "content", "phrase", "tweet"}
LABEL_NAMES = {"label", "class", "sentiment", "category", "target", "polarity", "y"}
ID_NAMES = {"id", "index", ""}

Column = str | int | None
"""A name from the header, a number counted from 1, or None to find it."""


class Row(NamedTuple):
    """The cells of one record, without empty ones at its end, and the line where it starts."""

    line: int
    cells: list[str]


def option(name: str) -> str:
    """How an error names an argument of `read_dataset`, for Python and the commands alike."""
    return f"({name}= or --{name.replace('_', '-')})"


def split_rows(text: str, delimiter: str) -> list[Row]:
    """The rows that are not empty. A quote that does not enclose a whole cell is just text."""
    by_line = _filled(_by_line(text, delimiter))
    # Tab-separated files often hold stray quotes, which must not join complete lines.
    first = next((k for k, row in enumerate(by_line) if len(row.cells) > 1), 0)
    if '"' not in text or (delimiter == "\t" and len({len(r.cells) for r in by_line[first:]}) == 1):
        return by_line
    try:
        quoted = _filled(_by_quotes(text, delimiter))
    except csv.Error:
        return by_line
    joined_rows = delimiter == "\t" and any(
        "\t" in cell and "\n" in cell for row in quoted for cell in row.cells
    )
    return by_line if joined_rows else quoted


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line."""
    if '"' in line:
        with contextlib.suppress(csv.Error):
            return next(_by_quotes(line, delimiter)).cells
    return line.split(delimiter)


def pick_column(choice: Column, header: list[str], usual: set[str], width: int) -> int | None:
    """The column that the user chose, or else the one with a usual name."""
    names = [column_name(cell) for cell in header]
    if choice is None:
        found = [k for k, name in enumerate(names) if name in usual]
        if len(found) > 1:
            options = " or ".join(repr(header[k]) for k in found)
            setting = option("text_column" if usual is TEXT_NAMES else "label_column")
            raise ValueError(f"either {options} could be meant: give the column {setting}")
        return found[0] if found else None
    if isinstance(choice, str) and column_name(choice) in names:
        return names.index(column_name(choice))
    if str(choice).isdecimal() and 1 <= int(choice) <= width:
        return int(choice) - 1
    raise ValueError(f"it has no column {choice!r}; its columns are {header or f'1 to {width}'}")


def doubt_about_labels(columns: list[int]) -> ValueError:
    """The error for several `columns` that could hold the labels. -1 is the last."""
    names = ", ".join(str(k + 1) if k >= 0 else "the last" for k in columns[:10])
    return ValueError(
        f"any of columns {names} could hold the labels: give their column {option('label_column')}"
    )


def column_name(cell: str) -> str:
    """A header's cell, as it is compared with the usual names."""
    name = cell.strip().casefold()
    singular = name.removesuffix("s")
    return singular if singular in TEXT_NAMES | LABEL_NAMES else name


def _by_quotes(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    line = 1
    for cells in reader:
        yield Row(line, cells)
        line = reader.line_num + 1


def _by_line(text: str, delimiter: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):  # `splitlines` would split at U+0085
        yield Row(number, split_line(line, delimiter))


def _filled(rows: Iterator[Row]) -> list[Row]:
    kept = []
    for row in rows:
        while row.cells and not row.cells[-1].strip():
            row.cells.pop()
        if row.cells:
            kept.append(row)
    return kept
