"""Tells the values in a table of series from its labels, names and times."""

import re
from collections import Counter

import numpy as np

from cortex_sim.data.label_column import FIRST, LAST, counts_rows, numeric_label_column
from cortex_sim.data.series import Values
from cortex_sim.data.series_rows import Row
from cortex_sim.data.table import (
    DELIMITERS,
    ID_NAMES,
    column_name,
    doubt_about_labels,
    option,
)
from cortex_sim.data.time_axis import is_ramp, time_column

_NAMES_ROWS = re.compile(
    r".*[ _.-]id|(subject|participant|patient|sample|trial|case|row)"
    r"[ _.-]?(id|no\.?|nr\.?|number)?"
)
_LONG = 10  # rows, which are not evenly spaced by chance
_ROW_NAMES = ID_NAMES | {"unnamed: 0"}


def check_orientation(rows: list[Row], header: list[str], aside: list[int]) -> None:
    """With a series in each column, the values of one moment would pass for a series."""
    margin = min(map(_margin, rows))
    times = time_column(header)
    top = header or [str(each) for each in rows[0].values if each.is_integer()]
    whole = (np.all(row.values[1:] == np.round(row.values[1:])) for row in rows[1:])
    if times is not None and times not in rows[0].words:
        sign = f"its column {header[times]!r}"
    elif len(rows) >= _LONG and margin not in aside and is_ramp(_column(rows, margin)):
        sign = "its evenly spaced first column"
    elif _are_labels(top, len(rows[-1].values) - margin) and (header or not any(whole)):
        sign = "a first row that looks like labels"
    else:
        return
    raise ValueError(
        f"{sign} suggests a row for each time step. If each column is a series, say so "
        f"{option('transpose')}. If each row is a whole series, give the labels' column, or 0 for "
        f"none {option('label_column')}. If series lie below one another, pivot the table first"
    )


def has_length(rows: list[Row], aside: list[int], length: int | None) -> bool:
    """Whether the rows are as long as the series must be, with or without a label."""
    return length is not None and len(rows[-1].values) - len(aside) - length in (0, 1)


def _are_labels(cells: list[str], width: int) -> bool:
    """Whether nearly every column has a name, and the names recur."""
    names = list(filter(None, cells))
    return len(names) >= max(width - 1, 6) and 1 < len(set(names[1:])) <= len(names) / 2


def columns_aside(rows: list[Row], header: list[str]) -> list[int]:
    """The columns that are no part of the series: words, and the rows' names, numbers or times."""
    words = Counter(k for row in rows for k in row.words)
    aside = {k for k, count in words.items() if 2 * count > len(rows)}
    complete = len(header) >= min(len(row.values) for row in rows)  # or it may be a title
    for k, name in enumerate(map(column_name, header)):
        if (name in _ROW_NAMES and (name or k == 0)) or (complete and _NAMES_ROWS.fullmatch(name)):
            aside.add(k)
    if (times := time_column(header)) is not None:
        aside.add(times)
    aside.update(range(margin := min(map(_margin, rows))))
    first = _column(rows, margin)
    if counts_rows(first) or (len(rows) >= _LONG and counts_rows(first - np.round(first[0]))):
        aside.add(margin)
    ragged = len({len(row.values) for row in rows}) > 1
    if ragged and 2 * sum(len(row.values) - 1 in row.words for row in rows) > len(rows):
        at_end = Counter(len(row.values) - 1 for row in rows)
        return [*sorted(k for k in aside if k not in at_end), LAST]
    return sorted(aside)


def _margin(row: Row) -> int:
    """The width of its left margin: one missing value, or any number of empty cells."""
    missing = min([*row.words, *np.flatnonzero(~np.isnan(row.values))[:1].tolist()], default=0)
    return min(missing, max(len(row.text) - len(row.text.lstrip(DELIMITERS + "\0")), 1))


def _column(rows: list[Row], k: int) -> Values:
    return np.array([row.values[k] for row in rows])


def guess_label(
    rows: list[Row], header: list[str], aside: list[int], length: int | None
) -> int | None:
    """The column of words that repeat, or else an outermost column of whole numbers."""
    columns = {k: [row.words.get(k % len(row.values)) for row in rows] for k in aside}
    named = {k for k in aside if 0 <= k < len(header) and column_name(header[k]) in _ROW_NAMES}
    worded = [k for k, cells in columns.items() if any(cells) and k not in named]
    repeating = [k for k in worded if len(set(columns[k])) < len(rows)]
    if len(repeating) > 1:
        raise doubt_about_labels(repeating)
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
