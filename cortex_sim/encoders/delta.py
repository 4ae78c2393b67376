"""Time series as spikes, by delta modulation."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cortex_sim.data.series_arrays import (
    MAX_CHANNELS,
    Series,
    check_channels,
    check_length,
    check_series,
    filled,
    resampled,
)
from cortex_sim.encoders.base import MAX_WINDOW
from cortex_sim.encoders.pictures import averaging
from cortex_sim.encoders.timed import TimedEncoder

_RATE = 1.2  # spikes in a step, for a usual change
_BAND_SHARE = 0.35  # of that rate: a band's neurons stay active for longer than a part's


class DeltaEncoder(TimedEncoder):
    """An UP neuron fires as the series rises, and a DOWN neuron as it falls.

    Every series spans the whole window. Spikes follow the square root of each step's change,
    relative to the training set's changes at that time, so that peaks do not drown the rest.

    Parameters
    ----------
    bands
        Each channel has an UP and a DOWN neuron for this many bands of values, at even quantiles.
    parts
        It has another pair for each of this many parts of the series' length.
    """

    def __init__(self, window: int = 64, bands: int = 4, parts: int = 24) -> None:
        self.window = window
        self.bands = bands
        self.parts = parts

    def fit(self, X: Any, y: Any = None) -> Self:
        from scipy.ndimage import uniform_filter1d  # slow to import

        self._check_sizes(window=(2, MAX_WINDOW), bands=(1, 100), parts=(1, MAX_WINDOW))
        series = check_series(X)
        if (channels := len(series[0])) > MAX_CHANNELS:
            raise ValueError(f"there are {channels:,} channels; the limit is {MAX_CHANNELS:,}")
        values = np.array(list(self._on_steps(series)))
        changes = np.nan_to_num(np.diff(values))
        if np.abs(changes).max() <= 1e-12 * np.nanmax(np.abs(values)):
            raise ValueError("no series ever changes, so there is nothing to learn from")
        sizes = np.abs(changes).mean(axis=0)
        overall = sizes.mean(axis=1, keepdims=True)
        local = uniform_filter1d(sizes, 1 + 2 * self.window // self.parts) + 0.1 * overall
        self.usual_change_ = np.where(overall > 0, local, 1)
        shares = (np.arange(self.bands) + 0.5) / self.bands
        self.centres_ = np.quantile(np.nan_to_num(values), shares, axis=(0, 2)).T
        self.n_inputs_ = 2 * channels * (self.bands + self.parts)
        if isinstance(series, np.ndarray) and not np.isnan(series[..., -1]).any():
            self.n_features_in_ = series.shape[2]
        return self

    def transform(self, X: Any) -> csr_array:
        series = check_series(X)
        if hasattr(self, "n_features_in_"):
            check_length(series, self.n_features_in_, "DeltaEncoder")
        check_channels(series, len(self.centres_))
        return self._rows(map(self._code, self._on_steps(series)), self.window)

    def _on_steps(self, X: Series) -> Iterator[NDArray[np.floating]]:
        """Each series at the edges of the steps: averaged if it is longer, else interpolated."""
        for number, series in enumerate(X):
            whole = filled(series, number)
            if (length := whole.shape[1]) <= self.window:
                yield resampled(whole, np.linspace(0, length - 1, self.window + 1))
            else:
                first = np.nan_to_num(whole[:, :1])  # or an offset would swamp float32's weights
                yield first + (whole - first) @ averaging(self.window + 1, length).T

    def _code(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        middles, bands = (values[:, 1:] + values[:, :-1]) / 2, np.arange(self.bands)
        band = np.array(
            [np.interp(*pair, bands) for pair in zip(middles, self.centres_, strict=True)]
        )
        changes = np.diff(values) / self.usual_change_
        both = _RATE * np.sqrt(np.maximum([changes, -changes], 0))
        part = np.broadcast_to(np.linspace(0, self.parts - 1, self.window), band.shape)
        tuning = np.dstack([_BAND_SHARE * _tuning(band, self.bands), _tuning(part, self.parts)])
        code = np.nan_to_num(both[..., None] * tuning)
        return np.moveaxis(code, 2, 0).reshape(self.window, -1)


def _tuning(places: NDArray[np.floating], neurons: int) -> NDArray[np.floating]:
    """Shares each place between the two nearest of a row of neurons."""
    return np.maximum(1 - np.abs(places[..., None] - np.arange(neurons)), 0)
