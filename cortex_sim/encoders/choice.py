"""The encoders by name, and the one that suits a data set."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortex_sim.encoders.base import Encoder
from cortex_sim.encoders.delta import DeltaEncoder
from cortex_sim.encoders.first_spike import FirstSpikeEncoder
from cortex_sim.encoders.images import ImageEncoder
from cortex_sim.encoders.poisson import PoissonEncoder
from cortex_sim.encoders.positions import (
    GaussianEncoder,
    PositionEncoder,
    RandomSetEncoder,
    SeparateEncoder,
)
from cortex_sim.encoders.samples import are_bytes, kind_of
from cortex_sim.encoders.values import ValueEncoder
from cortex_sim.encoders.video import FrameDifferenceEncoder, FrameRateEncoder
from cortex_sim.encoders.words import WordEncoder

ENCODERS: dict[str, type[Encoder]] = {
    "words": WordEncoder,
    "values": ValueEncoder,
    "images": ImageEncoder,
    "differences": FrameDifferenceEncoder,
    "frames": FrameRateEncoder,
    "delta": DeltaEncoder,
    "ttfs": FirstSpikeEncoder,
    "poisson": PoissonEncoder,
    "position": PositionEncoder,
    "separate": SeparateEncoder,
    "sets": RandomSetEncoder,
    "gaussian": GaussianEncoder,
}

_BY_KIND = {"sentences": "words", "videos": "differences", "series": "delta", "rows": "values"}
_MOST_VALUES = 32 * 32 * 3  # in an image that is taken as it is
_SHORTEST_CURVE, _SMOOTH, _NARROWEST_IMAGE = 20, 0.7, 6


def choose_encoder(X: Any) -> Encoder:
    """By the kind of sample. Small arrays that need not be pictures are never resized."""
    if (kind := kind_of(X)) == "rows" and _are_curves(np.asarray(X)):
        return DeltaEncoder()
    if kind != "images":
        return ENCODERS[_BY_KIND[kind]]()
    alike = len({np.shape(each) for each in X}) == 1
    plain = alike and np.size(X[0]) <= _MOST_VALUES and not are_bytes(X)
    return ValueEncoder() if plain else ImageEncoder()


def _are_curves(rows: NDArray[Any]) -> bool:
    """Whether each value follows its neighbour, but not one a line away as in a flattened image."""
    if (
        rows.ndim != 2
        or rows.dtype.kind not in "fiu"
        or rows.shape[1] < _SHORTEST_CURVE
        or len(rows) < 2
    ):
        return False
    some, length = np.ma.masked_invalid(rows[:: 1 + len(rows) // 200]), rows.shape[1]
    centred = (some - some.mean(axis=0)).filled(0)
    power = np.abs(np.fft.rfft(centred, 2 * length)) ** 2
    likeness = np.fft.irfft(power.sum(axis=0))  # by lag
    widths = np.arange(_NARROWEST_IMAGE, length // _NARROWEST_IMAGE + 1)
    widths = widths[length % widths == 0]
    lines = likeness[widths] > np.maximum(likeness[widths * 3 // 4], 0.5 * likeness[1])
    return bool(likeness[1] > _SMOOTH * likeness[0] and not lines.any())
