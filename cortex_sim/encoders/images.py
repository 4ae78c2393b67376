"""Pictures of any size as a rate code."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cortex_sim.encoders.pictures import common_shape, on_grid
from cortex_sim.encoders.samples import check_images
from cortex_sim.encoders.values import ValueEncoder


class ImageEncoder(ValueEncoder):
    """`ValueEncoder`, after each image is brought to the training set's usual size and colour.

    Parameters
    ----------
    size
        Larger images are shrunk until their longer side has this many pixels.
    """

    def __init__(self, size: int = 28, window: int = 16, peak_spikes: float = 6.0) -> None:
        super().__init__(window, peak_spikes)
        self.size = size

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_sizes(size=(1, 1024))
        self.shape_ = common_shape(check_images(X), self.size)
        return super().fit(X)

    def _values(self, X: Any) -> NDArray[np.floating]:
        planes = [on_grid(each[None], *self.shape_) for each in check_images(X)]
        return np.moveaxis(np.concatenate(planes), 1, 3)
