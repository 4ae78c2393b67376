"""What the readers of time series share: cells as numbers, and series as one data set."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Series = Values | list[Values]
"""``(n, length)`` or ``(n, channels, length)``, or a list if the lengths differ."""
Dataset = tuple[Series, NDArray[Any] | None]

MISSING = {"", "?", "-", "na", "n/a", "#n/a", "nan", "none", "null"}
_MOST_PADDING = 100


def numbered_lines(text: str, comments: tuple[str, ...] = ()) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments, each with its number."""
    for number, line in enumerate(text.split("\n"), 1):
        if line and not line.isspace() and not line.lstrip().startswith(comments):
            yield number, line


def to_numbers(cells: Sequence[str]) -> tuple[Values, dict[int, str]]:
    """The cells' values, NaN where missing, and by position the cells that are not numbers."""
    values: list[float] = []
    words, rest = {}, iter(cells)
    while len(values) < len(cells):
        try:
            values.extend(map(float, rest))  # it keeps those before a failure
        except ValueError:
            cell = cells[len(values)].strip()
            try:
                values.append(float(cell.replace("\N{MINUS SIGN}", "-")))
            except ValueError:
                if cell.casefold() not in MISSING:
                    words[len(values)] = cell
                values.append(np.nan)
    return np.array(values), words


def only_numbers(cells: Sequence[str], line: int) -> Values:
    """The cells' values. Each must be a number or be marked as missing."""
    values, words = to_numbers(cells)
    for position, word in words.items():
        raise ValueError(f"line {line}: value {position + 1} is {word[:40]!r}, not a number")
    return values


def check_padding(shape: tuple[int, int], values: int, what: str) -> None:
    """Refuse to spread a few `values` over a far larger `shape`."""
    if shape[0] * shape[1] > _MOST_PADDING * values:
        raise ValueError(
            f"{what} differ so much in length that padding them would take more than the limit of "
            f"{_MOST_PADDING} times their size"
        )


def stack_channels(channels: Sequence[Values]) -> Values:
    """One series from its channels. The end of a short channel counts as missing."""
    shape = len(channels), max(map(len, channels))
    check_padding(shape, sum(map(len, channels)), "the channels of a series")
    series = np.full(shape, np.nan)
    for row, channel in zip(series, channels, strict=True):
        row[: len(channel)] = channel
    return series


def without_padding(series: Values) -> Values:
    """`series` up to its last step that has a value in some channel."""
    present = np.flatnonzero(~np.isnan(np.atleast_2d(series)).all(axis=0))
    return series[..., : present[-1] + 1 if len(present) else 0]


def gather(series: Sequence[Values], places: Sequence[str], padded: bool = True) -> Series:
    """Check each series, and join them. `places` name them in errors, such as "line 3"."""
    if not len(series):
        raise ValueError("it holds no series")
    kept = []
    for each, place in zip(map(np.atleast_2d, series), places, strict=True):
        if len(each) != (channels := len(np.atleast_2d(series[0]))):
            raise ValueError(f"{place} has {len(each)} channels, but {places[0]} has {channels}")
        if np.isinf(each).any():
            raise ValueError(f"{place} holds an infinite value")
        if np.isnan(each).all():
            raise ValueError(f"{place} has no values")
        each = without_padding(each) if padded else each
        kept.append(each if channels > 1 else each[0])
    return np.stack(kept) if len({each.shape for each in kept}) == 1 else kept
