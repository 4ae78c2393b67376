"""Pictures of any size and colour, averaged onto one grid."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.float32]

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_VALUES_AT_ONCE = 1 << 18


def overlaps(starts: NDArray[Any], ends: NDArray[Any], edges: NDArray[Any]) -> Pixels:
    """How far each interval, from `starts` to `ends`, overlaps each one between `edges`."""
    lengths = np.minimum.outer(ends, edges[1:]) - np.maximum.outer(starts, edges[:-1])
    return np.maximum(lengths, 0).astype(np.float32)


@lru_cache(64)
def averaging(new: int, old: int) -> Pixels:
    """The matrix that takes `old` pixels to the `new` ones that cover the same length."""
    return overlaps(np.arange(new), np.arange(new) + 1, np.linspace(0, new, old + 1))


def resized(planes: NDArray[Any], height: int, width: int) -> Pixels:
    """The last two axes, each new pixel the mean of what it covers."""
    rows, columns = planes.shape[-2:]
    narrow = planes.reshape(-1, columns) @ averaging(width, columns).T
    return averaging(height, rows) @ narrow.reshape(*planes.shape[:-1], width)


def on_grid(frames: NDArray[Any], channels: int, height: int, width: int) -> Pixels:
    """``(frames, channels, height, width)`` from frames whose last axis is 1 or 3 colours."""
    size = 1 + _VALUES_AT_ONCE // frames[0].size
    parts = (np.moveaxis(frames[k : k + size], 3, 1) for k in range(0, len(frames), size))
    small = np.concatenate([resized(each.astype(np.float32, "C"), height, width) for each in parts])
    return grey(small) if channels == 1 else np.broadcast_to(small, (len(small), 3, height, width))


def grey(planes: Pixels) -> Pixels:
    """``(frames, 1, height, width)``: the brightness."""
    return planes if planes.shape[1] == 1 else np.einsum("fchw,c->fhw", planes, _LUMA)[:, None]


def common_shape(images: Iterable[NDArray[Any]], longest: int) -> list[int]:
    """Channels, height and width: the usual size, shrunk until no side exceeds `longest`."""
    shapes = np.array([each.shape for each in images])
    size = np.median(shapes[:, :2], axis=0)
    size = np.ceil(size * min(longest / size.max(), 1) - 1e-9)
    return [int(each) for each in (shapes[:, 2].max(), *size)]
