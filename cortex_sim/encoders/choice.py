"""The encoders by name, and the one that suits a data set."""

from typing import Any

import numpy as np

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


def choose_encoder(X: Any) -> Encoder:
    """By the kind of sample. Small arrays that need not be pictures are never resized."""
    if (kind := kind_of(X)) != "images":
        return ENCODERS[_BY_KIND[kind]]()
    alike = len({np.shape(each) for each in X}) == 1
    plain = alike and np.size(X[0]) <= _MOST_VALUES and not are_bytes(X)
    return ValueEncoder() if plain else ImageEncoder()
