"""Time-to-first-spike coding (section 5.2.3 of the column's paper)."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from cortex_sim.encoders.base import MAX_WINDOW
from cortex_sim.encoders.timed import TimedEncoder
from cortex_sim.encoders.tokens import TokenEncoder


class FirstSpikeEncoder(TokenEncoder, TimedEncoder):
    """Each pixel fires once, from the window's first step for white to its last for black.

    Parameters
    ----------
    bright_first
        As in the paper's figure. False follows its formula, in which black fires first.
    """

    def __init__(self, window: int = 32, bright_first: bool = True) -> None:
        self.window = window
        self.bright_first = bright_first

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_sizes(window=(2, MAX_WINDOW))
        if self._fit_dictionary(X).words_ is not None:
            raise ValueError("time to first spike codes brightness: it takes images, not sentences")
        self.n_inputs_ = self.length_
        return self

    def transform(self, X: Any) -> csr_array:
        brightness = self._brightness(X)
        steps = np.round((1 - brightness if self.bright_first else brightness) * (self.window - 1))
        return self._rows((np.arange(self.window)[:, None] == each for each in steps), self.window)
