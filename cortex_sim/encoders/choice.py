"""The encoder that suits a data set."""

from typing import Any

import numpy as np

from cortex_sim.encoders.base import Encoder
from cortex_sim.encoders.values import ValueEncoder
from cortex_sim.encoders.words import WordEncoder

ENCODERS: dict[str, type[Encoder]] = {"words": WordEncoder, "values": ValueEncoder}


def choose_encoder(X: Any) -> Encoder:
    """`WordEncoder` if `X` is a sequence (or one column) of sentences, else `ValueEncoder`."""
    cells = X
    if not isinstance(X, list | tuple):
        array = np.asarray(X)
        cells = array.ravel() if array.dtype.kind in "OUT" and array.shape[1:] in ((), (1,)) else []
    return WordEncoder() if any(isinstance(cell, str) for cell in cells) else ValueEncoder()
