"""Series as they are given, made into the encoder's input: whole, scaled and of one length."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cortex_sim.data.series import Values
from cortex_sim.data.series_arrays import (
    MAX_CHANNELS,
    Series,
    check_channels,
    check_length,
    filled,
    resampled,
)
from cortex_sim.mtsnn.deviations import Deviations, positive, steps, usual_step

MAX_LENGTH = 100_000

_SIGNIFICANT = 0.01
_NEGLIGIBLE = 0.01  # a spread of means or log-deviations, as left by rounding normalised series
_LONGEST = 8  # times the median length; longer series are squeezed
_CLIP = 100.0  # deviations
_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Preparation:
    """What was learned of the training set's scale. Each array has a row for each channel.

    A series loses its own mean, and its own deviation, unless that differs between classes.
    """

    length: int
    fixed_length: bool
    differences: bool
    own_mean: NDArray[np.bool_]
    own_deviation: NDArray[np.bool_]
    mean: Values
    deviation: Values
    usual_step: Values
    """The median size of a difference, above which the third view compresses it."""
    view_scales: Values
    deviations: Deviations | None = None
    """Their views follow the series' own."""

    @classmethod
    def fit(
        cls, series: Series, labels: NDArray[np.intp], differences: bool, deviations: bool
    ) -> Self:
        channels, longest = len(series[0]), max(each.shape[1] for each in series)
        if longest > MAX_LENGTH or channels > MAX_CHANNELS:
            raise ValueError(
                f"the series have up to {longest:,} steps and {channels:,} channels; the limits "
                f"are {MAX_LENGTH:,} and {MAX_CHANNELS:,}"
            )
        whole = [filled(each, number) for number, each in enumerate(series)]
        lengths = [each.shape[1] for each in whole]
        means = np.array([each.mean(axis=1) for each in whole])
        spreads = np.array([each.std(axis=1) for each in whole])
        mean = np.nan_to_num(np.ma.masked_invalid(means).mean(axis=0).filled(0))
        means, spreads = np.where(np.isnan(means), mean, means), np.nan_to_num(spreads)
        within = np.sqrt(np.mean(spreads**2, axis=0))
        overall = np.hypot(within, means.std(axis=0))
        if not overall.any():
            raise ValueError("every value is the same, so there is nothing to learn from")
        usual = positive(np.where(within > 1e-9 * overall, within, overall))
        own_mean = ~_tells_classes_apart((means - mean) / usual, labels)
        own_deviation = ~_tells_classes_apart(np.log(spreads / usual + 1e-6), labels) & own_mean
        ones = np.ones((channels, 1))
        draft = cls(
            min(max(lengths), int(_LONGEST * np.median(lengths))),
            len(set(lengths)) == 1,
            differences,
            own_mean[:, None],
            own_deviation[:, None],
            mean[:, None],
            positive(np.where(own_mean, within, overall))[:, None],
            ones,
            ones,
        )
        some = whole[:: 1 + channels * sum(lengths) // (4 * _VALUES_AT_ONCE)]
        if differences:
            changes = np.hstack([steps(draft._scaled(each)) for each in some])
            usual = usual_step(changes)
            views = (changes, np.arcsinh(changes / usual))
            scales = [positive(each.std(axis=1, keepdims=True)) for each in views]
            draft = replace(draft, usual_step=usual, view_scales=np.stack([ones, *scales]))
        if not deviations:
            return draft
        scaled = np.concatenate([each[:, :channels] for each in draft.batches(some)])
        return replace(draft, deviations=Deviations.fit(scaled))

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of one prepared series, without its deviations: ``(views, channels, length)``."""
        return 3 if self.differences else 1, len(self.mean), self.length

    def check(self, series: Series) -> None:
        """Refuse series of another kind than the training set's."""
        check_channels(series, len(self.mean))
        if self.fixed_length:
            check_length(series, self.length, "MTSNNClassifier")

    def batches(self, series: Series, size: int | None = None) -> Iterator[Values]:
        """The encoder's input, `size` series at a time, as ``(size, rows, length)``."""
        size = size or 1 + _VALUES_AT_ONCE // int(np.prod(self.shape))
        for first in range(0, len(series), size):
            part = series[first : first + size]
            if (
                isinstance(part, np.ndarray)
                and part.shape[2] == self.length
                and np.isfinite(part).all()
            ):
                views = self._views(part.astype(float))
            else:
                views = np.stack([self._one(each, first + k) for k, each in enumerate(part)])
            if self.deviations:
                more = self.deviations.views(views[:, : len(self.mean)]).clip(-_CLIP, _CLIP)
                views = np.concatenate([views, more.reshape(len(part), -1, self.length)], axis=1)
            yield views

    def _one(self, series: NDArray[np.floating], number: int) -> Values:
        whole = filled(series, number)
        if (length := whole.shape[1]) > self.length:
            whole = resampled(whole, np.linspace(0, length - 1, self.length))
        views = self._views(whole)
        return np.pad(views, [(0, 0), (0, self.length - views.shape[1])])

    def _views(self, whole: Values) -> Values:
        views = [self._scaled(whole)]
        if self.differences:
            changes = steps(views[0])
            views += [changes, np.arcsinh(changes / self.usual_step)]
        scaled = np.clip(np.stack(views, axis=-3) / self.view_scales, -_CLIP, _CLIP)
        return scaled.reshape(*whole.shape[:-2], -1, whole.shape[-1])

    def _scaled(self, whole: Values) -> Values:
        mean, deviation = whole.mean(axis=-1, keepdims=True), whole.std(axis=-1, keepdims=True)
        varies = deviation > 1e-12 * np.abs(mean)
        centred = whole - np.where(self.own_mean, mean, self.mean)
        return np.nan_to_num(
            centred / np.where(self.own_deviation & varies, deviation, self.deviation)
        )


def _tells_classes_apart(values: Values, labels: NDArray[np.intp]) -> NDArray[np.bool_]:
    """By analysis of variance. With one series in each class it cannot say, so it says yes."""
    from sklearn.feature_selection import f_classif  # slow to import

    with warnings.catch_warnings(action="ignore"):
        _, chance = f_classif(values, labels)
    return ~(chance > _SIGNIFICANT) & (values.std(axis=0) > _NEGLIGIBLE)
