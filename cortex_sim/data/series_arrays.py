"""Time series as a classifier is given them: checked, and with their gaps filled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from cortex_sim.data.series import Values, without_padding

MAX_CHANNELS = 1_000

Series = NDArray[np.floating] | list[Values]
"""``(n, channels, length)``, or a list of ``(channels, length)``."""


def check_series(X: Any) -> Series:
    """`X` as an array or, if its lengths differ, a list. An array of floats is not copied."""
    items = X
    if not isinstance(X, list | tuple):
        nested = getattr(X, "dtype", None) == np.dtype(object) and X.ndim == 1
        items = list(X) if nested else []
    if any(isinstance(each, str) for each in items):
        raise ValueError("expected time series, not text. For sentences, use the column")
    options: dict[str, Any] = {"ensure_all_finite": False, "dtype": [np.float64, np.float32]}
    if len({np.shape(each) for each in items}) < 2:
        array = check_array(items or X, allow_nd=True, **options)
        if array.ndim > 3 or not array.size:
            raise ValueError(
                f"expected series of shape (n, length) or (n, channels, length), not {array.shape}"
            )
        return array if array.ndim == 3 else array[:, None]
    series = [np.atleast_2d(np.asarray(each, dtype=float)) for each in items]
    for number, each in enumerate(series):
        if each.ndim > 2 or len(each) != len(series[0]):
            raise ValueError(
                f"series {number} has shape {each.shape}, but series 0 has {series[0].shape}. "
                "Each must be (length,) or (channels, length), with the same channels"
            )
    return series


def check_channels(series: Series, channels: int) -> None:
    """Refuse another number of `channels` than the training set's."""
    if (found := len(series[0])) != channels:
        raise ValueError(f"the series have {found} channels, but the training set had {channels}")


def check_length(series: Series, length: int, model: str) -> None:
    """Refuse an array of another `length`, padding aside. A list may hold any lengths."""
    found = series[0].shape[1]
    if isinstance(series, np.ndarray) and (
        found < length or not np.isnan(series[0][:, length:]).all()
    ):
        raise ValueError(
            f"X has {found} features, but {model} is expecting {length} features as input: "
            "every training series had that length"
        )


def filled(series: NDArray[np.floating], number: int) -> Values:
    """Without trailing NaN, and with straight lines over gaps. An empty channel stays NaN."""
    whole = np.ascontiguousarray(series, dtype=float)
    if whole.size and np.isfinite(whole).all():
        return whole
    if np.isinf(whole).any():
        raise ValueError(f"series {number} holds infinity")
    if not (whole := without_padding(whole)).size:
        raise ValueError(f"series {number} has no values, or only NaN")
    return resampled(whole, np.arange(whole.shape[1]))


def resampled(series: Values, times: Sequence[float] | NDArray[Any]) -> Values:
    """Each channel at `times`, counted in steps, on straight lines between its known values."""
    result = np.full((len(series), len(times)), np.nan)
    for target, channel in zip(result, series, strict=True):
        if len(known := np.flatnonzero(~np.isnan(channel))):
            target[:] = np.interp(times, known, channel[known])
    return result
