"""Tells the rows of series in a table from its title, its header and damage."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cortex_sim.data.dialect import SAMPLE
from cortex_sim.data.label_column import counts_rows
from cortex_sim.data.series import Values
from cortex_sim.data.table import (
    LABEL_NAMES,
    column_name,
)
from cortex_sim.data.time_axis import is_ramp

_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$)")  # but not a spreadsheet's #DIV/0!
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


@dataclass(frozen=True)
class Row:
    place: str
    """Such as "line 3"."""
    text: str
    width: int
    """Cells, counting empty ones at the end. `values` stops at the last that is filled."""
    values: Values
    words: dict[int, str]


def split_header(rows: list[Row], split: Callable[[str], list[str]]) -> tuple[list[str], list[Row]]:
    """The header, if any, and the rows below it and below any title."""
    sample = rows[:SAMPLE]
    usual = sample[len(sample) // 2 :]
    usual_words = Counter(len(row.words) for row in usual).most_common(1)[0][0]
    shortest, header, start = min(len(row.values) for row in usual), list[str](), 0
    for start, row in enumerate(sample[:-1]):
        cells, below = [cell.strip() for cell in split(row.text)], sample[start + 1 :]
        known = {word for each in below for word in each.words.values()}
        names = [word for word in row.words.values() if word not in known]
        if names and (_COMMENT.match(cells[0]) or _is_title(row, shortest)):
            continue
        if not _is_header(row, names, below, usual_words):
            break
        if not (LABEL_NAMES.intersection(map(column_name, header)) and len(header) >= shortest):
            header = cells[: len(row.values)]  # or else this row has the units
    else:
        start = len(sample) - 1
    above = {row.text for row in rows[:start]}  # joined files repeat their header
    return header, [row for row in rows[start:] if row.text not in above]


def _is_title(row: Row, shortest: int) -> bool:
    return int(np.isfinite(row.values).sum()) < 2 and 2 * len(row.values) <= shortest


def _is_header(row: Row, names: list[str], below: list[Row], usual_words: int) -> bool:
    """Its cells are names, or the positions or evenly spaced times of the values."""
    numbers = row.values[~np.isnan(row.values)]
    if len(row.words) > max(len(numbers), usual_words) or (row.words and not len(numbers)):
        return True
    if any(column_name(word) in LABEL_NAMES for word in names):
        return True
    labelled = row.words and not names  # its words are those of the rows below
    if labelled or len(numbers) < 3 or any(is_ramp(each.values[1:-1]) for each in below):
        return False
    return is_ramp(numbers) and bool(names or np.isnan(row.values[0]) or counts_rows(numbers))


def check_widths(rows: list[Row], header: list[str]) -> None:
    """Series may differ in length, but a rare odd row among equal ones is taken for damage."""
    usual, count = Counter(row.width for row in rows).most_common(1)[0]
    equal = count >= 4 and len(rows) - count <= max(1, len(rows) // 20)
    for row in rows:
        if header and len(row.values) > max(len(header), usual if equal else 0):
            raise ValueError(f"{row.place} has more cells than the header's {len(header)}")
        if equal and usual not in (row.width, len(row.values)):
            raise ValueError(
                f"{row.place} has {row.width} cells, but most have {usual}. If the series "
                "do differ in length, pad the shorter ones with NaN"
            )


def check_for_summary(rows: list[Row]) -> None:
    """A spreadsheet's last row of totals would pass for a series, and a class, of its own."""
    words = Counter(column_name(word) for row in rows for word in row.words.values())
    for word in rows[-1].words.values():
        if column_name(word) in _SUMMARIES and words[column_name(word)] == 1:
            raise ValueError(f"{rows[-1].place} seems to be a summary ({word!r}): remove it")
