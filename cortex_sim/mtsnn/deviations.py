"""How a series departs from the typical one, position by position.

Spectra and outlines are nearly alike in all classes. Filters that slide along them see mostly the
shape that they share.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cortex_sim.data.series import Values

_FLOOR = 0.1  # of the mean spread, added to that of each position


@dataclass(frozen=True)
class Deviations:
    """Three views: the departure, and its differences plain and compressed."""

    typical: Values
    """``(channels, length)``."""
    usual_step: Values
    scales: Values
    """``(views, channels, length)``."""

    @classmethod
    def fit(cls, series: Values) -> Self:
        """From ``(series, channels, length)``, already scaled."""
        typical = series.mean(axis=0)
        usual = usual_step(np.hstack(list(steps(series - typical))))
        draft = cls(typical, usual, np.ones((3, *typical.shape)))
        views = draft.views(series)
        spread = views.std(axis=0)
        spread += _FLOOR * spread.mean(axis=2, keepdims=True)
        spread[2] = 1  # compression has evened it out
        spread = positive(spread)
        return replace(
            draft, scales=spread * positive((views / spread).std(axis=(0, 3)))[..., None]
        )

    def views(self, series: Values) -> Values:
        """``(series, views, channels, length)``."""
        differences = steps(departure := series - self.typical)
        views = [departure, differences, np.arcsinh(differences / self.usual_step)]
        return np.stack(views, axis=1) / self.scales


def steps(series: Values) -> Values:
    """The differences along the last axis, after a first of 0."""
    return np.diff(series, prepend=series[..., :1])


def usual_step(differences: Values) -> Values:
    """For each row, about the median size of its `differences`, and never 0."""
    spread = positive(differences.std(axis=1, keepdims=True))
    return np.asarray(np.median(np.abs(differences), axis=1, keepdims=True) + 0.01 * spread)


def positive(scales: Values) -> Values:
    """With 1 in place of 0, to divide by."""
    return np.where(scales > 0, scales, 1)
