"""Reads time series from NumPy's ``.npy`` and ``.npz`` files. Never a pickle."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortex_sim.data.label_column import FIRST, LAST, numeric_label_column
from cortex_sim.data.series import Dataset, gather
from cortex_sim.data.source import DAMAGE, check_size, unpacked_size
from cortex_sim.data.table import LABEL_NAMES, Column, column_name, pick_column

_SERIES_NAMES = {"x", "data", "series", "arr_0"}


def is_numpy(content: bytes) -> bool:
    """Whether `content` is an array, or an archive of arrays."""
    return content.startswith(b"\x93NUMPY") or (content[:2] == b"PK" and b".npy" in content[:300])


def parse_arrays(content: bytes, label_column: Column, length: int | None) -> Dataset:
    """An archive holds ``X`` and perhaps ``y``. A lone 2-D array may have a column of labels."""
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        X, y = (loaded, None) if isinstance(loaded, np.ndarray) else _from_archive(loaded)
    except (*DAMAGE, MemoryError):
        raise ValueError("it is damaged or cut short") from None
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise ValueError(
            "it holds Python objects, and loading those could run code. Save plain arrays, "
            "with short series padded by NaN and word labels as dtype str"
        ) from None
    if X.dtype.kind not in "biuf" or X.ndim not in (1, 2, 3):
        raise ValueError(
            f"expected numbers of shape (n, length) or (n, channels, length), not {X.dtype} "
            f"of shape {X.shape}"
        )
    X = np.atleast_2d(X.astype(float))
    if isinstance(loaded, np.ndarray) and X.ndim == 2 and X.size and str(label_column) != "0":
        label = pick_column(label_column, [], set(), X.shape[1])
        if label is None and X.shape[1] != length:
            label = numeric_label_column(list(X), [FIRST, LAST], length == X.shape[1] - 1)
        if label is not None:
            X, y = np.delete(X, label, axis=1), X[:, label]
    if y is not None and y.shape not in ((len(X),), (len(X), 1)):
        raise ValueError(f"it holds {len(X)} series, but labels of shape {y.shape}")
    series = gather(list(X), [f"row {number}" for number in range(len(X))])
    return series, None if y is None else _labels(y.ravel())


def _from_archive(archive: Any) -> tuple[NDArray[Any], NDArray[Any] | None]:
    check_size(unpacked_size(archive.zip))
    names = list(archive)
    labels = [name for name in names if column_name(name) in LABEL_NAMES | {"arr_1"}]
    others = [name for name in names if name not in labels]
    series = [name for name in others if column_name(name) in _SERIES_NAMES] or others
    if len(series) != 1 or len(labels) > 1:
        raise ValueError(f"it holds the arrays {names}. Name the series X and the labels y")
    return archive[series[0]], archive[labels[0]] if labels else None


def _labels(y: NDArray[Any]) -> NDArray[Any]:
    if y.dtype.kind == "f" and np.all(np.isfinite(y) & (y == np.round(y))):
        return y.astype(int)
    return y.astype(str).astype(object) if y.dtype.kind in "SU" else y
