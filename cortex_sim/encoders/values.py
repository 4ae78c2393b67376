"""Images and feature rows as the activity of a few neurons for each value."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from sklearn.utils import check_array

from cortex_sim.encoders.base import Encoder

_FEW_VALUES = 16
_VALUES_AT_ONCE = 1 << 20


class ValueEncoder(Encoder):
    """Gives each pixel or feature a few neurons, each tuned to a distance from its mean.

    Usually there are two: ON fires faster the further the value is above the training mean, up
    to two standard deviations, and OFF does so below it. A sample of 16 values or fewer gets five
    for each, at -2 to 2 deviations, so that it is not silent near the mean. The pixels of images
    share one deviation; each column of ``(n, features)`` has its own, as units may differ.
    """

    def __init__(self, window: int = 16, peak_spikes: float = 6.0) -> None:
        self.window = window
        self.peak_spikes = peak_spikes

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_rate()
        values = self._values(X)
        self.mean_ = values.mean(axis=0, dtype=float)
        spread = values.std(axis=0, dtype=float)
        if values.ndim > 2:
            spread[:] = np.sqrt(np.mean(spread**2))
        varies = np.ptp(values, axis=0) > 0
        if not varies.any():
            raise ValueError("every sample is the same, so there is nothing to learn from")
        self.gain_ = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
        few = self.mean_.size <= _FEW_VALUES
        self.centres_, self.width_ = (np.arange(-2.0, 3), 1) if few else (np.array([-2.0, 2]), 2)
        self.n_inputs_ = self.centres_.size * self.mean_.size
        return self

    @property
    def n_features_in_(self) -> int:
        return len(self.mean_)

    def transform(self, X: Any) -> csr_array:
        values = self._values(X)
        if values.ndim == 2 and self.mean_.ndim == 1 and values.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {values.shape[1]} features, but ValueEncoder is expecting "
                f"{self.n_features_in_} features as input"
            )
        if values.shape[1:] != self.mean_.shape:
            raise ValueError(
                f"each sample has shape {values.shape[1:]}, but the model was trained on "
                f"shape {self.mean_.shape}"
            )
        parts = np.array_split(values, min(len(values), 1 + values.size // _VALUES_AT_ONCE))
        return vstack([self._tuned(part) for part in parts], format="csr")

    def _values(self, X: Any) -> NDArray[np.floating]:
        return check_numbers(X)

    def _tuned(self, values: NDArray[np.floating]) -> csr_array:
        deviations = np.clip((values - self.mean_) * self.gain_, -2, 2)
        rates = 1 - np.abs(deviations[..., None] - self.centres_) / self.width_
        return csr_array(np.maximum(rates, 0).reshape(len(values), -1))


def check_numbers(X: Any) -> NDArray[np.floating]:
    """Samples of one shape, with no value missing."""
    values: NDArray[np.floating] = check_array(
        X, allow_nd=True, dtype=[np.float64, np.float32], ensure_all_finite=False
    )
    finite = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    if not finite.all():
        raise ValueError(f"sample {finite.argmin()} holds NaN or infinity")
    return values
