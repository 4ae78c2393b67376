"""Delimited text as rows of cells."""

import contextlib
import csv
import io
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

MAX_BYTES = 512 << 20


class Row(NamedTuple):
    """The cells of one record, without empty ones at its end, and the line where it starts."""

    line: int
    cells: list[str]


def read_text(path: str | PathLike[str], encoding: str) -> str:
    """The text of a file, with every line ending as ``\\n``."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        text = Path(path).read_text(encoding=encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"it is not {encoding} text ({error}). Save it as CSV in UTF-8, or give its encoding"
        ) from None
    if "\0" in text:
        raise ValueError(
            f"it is not {encoding} text. Save it as CSV in UTF-8, or give its encoding"
        )
    return text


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


def _by_quotes(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    line = 1
    for cells in reader:
        yield Row(line, cells)
        line = reader.line_num + 1


def _by_line(text: str, delimiter: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):  # `splitlines` would split at U+0085
        cells = line.split(delimiter)
        if '"' in line:
            with contextlib.suppress(csv.Error):
                cells = next(_by_quotes(line, delimiter)).cells
        yield Row(number, cells)


def _filled(rows: Iterator[Row]) -> list[Row]:
    kept = []
    for row in rows:
        while row.cells and not row.cells[-1].strip():
            row.cells.pop()
        if row.cells:
            kept.append(row)
    return kept
