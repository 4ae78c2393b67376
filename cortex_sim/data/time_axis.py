"""Recognises the times in a table, and turns a table whose time runs downwards."""

import re
from itertools import dropwhile, zip_longest

import numpy as np

from cortex_sim.data.dialect import Dialect
from cortex_sim.data.series import Values, check_padding, to_numbers
from cortex_sim.data.table import ID_NAMES, LABEL_NAMES, NUMBER, column_name

_TIME = re.compile(r"(t|time|timestamp|timestep|step)([\s_]*[(\[/]?\s*(s|ms|sec|min|h)[)\]]?)?")


def time_column(names: list[str]) -> int | None:
    """The place of the only name such as "t" or "Time (ms)"."""
    found = [k for k, name in enumerate(names) if _TIME.fullmatch(column_name(name))]
    return found[0] if len(found) == 1 else None


def is_ramp(values: Values) -> bool:
    """Whether `values` are evenly spaced, as times are."""
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(values)
        return len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], 0.05, 0)


def as_columns(rows: list[list[str]], dialect: Dialect) -> list[tuple[int, list[str]]]:
    """Each column's number and cells, below any title and without the column of times."""
    rows = [row for row in rows if _filled(row)]
    widest = max(map(_filled, rows), default=0)
    rows = list(dropwhile(lambda row: 2 * _filled(row) < widest, rows))
    if len(rows) > 2 and len(set(rows[1][1:])) == 1 and not any(map(NUMBER.fullmatch, rows[1])):
        del rows[1]  # the unit
    check_padding((len(rows), max(map(len, rows), default=0)), sum(map(len, rows)), "its lines")
    numbered = enumerate(map(list, zip_longest(*rows, fillvalue="")), 1)
    columns = [(number, cells) for number, cells in numbered if _filled(cells)]
    tops = [cells[0] for _, cells in columns]
    if (times := time_column(tops)) is not None:
        return columns[:times] + columns[times + 1 :]
    alone = len(tops) > 1 and tops[0] not in tops[1:]  # or it is the label of a class
    return columns[1:] if alone and _are_times(columns[0][1], dialect) else columns


def _filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _are_times(cells: list[str], dialect: Dialect) -> bool:
    """Under a name such as "label", they stay: they are then the header."""
    values, words = to_numbers(dialect.numerals(cells))
    if (name := column_name(cells[0])) in LABEL_NAMES:
        return False
    return name in ID_NAMES or 2 * len(words) > len(cells) or is_ramp(values[1:])
