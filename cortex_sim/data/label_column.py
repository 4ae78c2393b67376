"""Tells a column of numeric class labels from a series' first or last value."""

from collections.abc import Sequence

import numpy as np

from cortex_sim.data.series import Values
from cortex_sim.data.table import option

FIRST, LAST = 0, -1

_FEW = 12  # distinct values
_LEAP = 4  # how much further labels lie from their neighbours than values do


def numeric_label_column(
    rows: Sequence[Values], edges: list[int], expected: bool = False
) -> int | None:
    """Which of the outermost columns, `edges`, holds labels. None if neither seems to.

    `expected` says that the rows are known to be longer than their series.
    """
    if min(map(len, rows)) < 2:
        return None
    columns = {edge: _column(rows, edge) for edge in edges}
    whole = [edge for edge in edges if _whole(columns[edge]) and not np.isnan(columns[edge]).all()]
    found = [edge for edge in whole if _stands_out(rows, edge)]
    if expected:
        found = found or whole[:1]
    if len(found) > 1:  # a series may always start or end at zero
        found = [edge for edge in found if len(np.unique(columns[edge])) > 1] or found[:1]
    if len(found) > 1:  # row numbers
        found = [edge for edge in found if not counts_rows(columns[edge])] or found
    if len(found) > 1:
        raise ValueError(
            "the first or the last column could hold the labels: give their column, or 0 for "
            f"none {option('label_column')}"
        )
    return found[0] if found else None


def counts_rows(column: Values) -> bool:
    """Whether `column` is 0, 1, 2 and so on, or the same from 1."""
    return len(column) > 2 and column[0] in (0, 1) and bool(np.all(np.diff(column) == 1))


def _stands_out(rows: Sequence[Values], edge: int) -> bool:
    """Whether a column of whole numbers is unlike the values next to it."""
    inward = 1 if edge >= 0 else -1
    column, near, far = (_column(rows, edge + inward * k) for k in range(3))
    kinds, near_kinds = (len(np.unique(each[~np.isnan(each)])) for each in (column, near))
    if not _whole(near):
        # Rounded readings are whole now and then, but not for many different values.
        return True
    if 2 * kinds > max(len(rows), _FEW) or kinds == 1:
        return kinds == 1 and near_kinds > 1 and column[0] != 0
    leap, step = (np.nanmean(np.abs(np.append(gap, 0))) for gap in (column - near, near - far))
    return 2 * kinds <= near_kinds or (leap > _LEAP * step and kinds <= len(rows) / 2)


def _column(rows: Sequence[Values], k: int) -> Values:
    return np.array([row[k] if -len(row) <= k < len(row) else np.nan for row in rows])


def _whole(column: Values) -> bool:
    return bool(np.all(np.isnan(column) | (column == np.round(column))))
