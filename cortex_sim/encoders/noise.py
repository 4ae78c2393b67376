"""The random numbers of an encoder: fresh in training, and the same each time in prediction."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray


class Frozen(np.random.Generator):
    """With it, a neuron's `uniform` numbers do not depend on which others are active."""

    def __init__(self, *seed: int) -> None:
        super().__init__(np.random.PCG64(seed))
        self.seed = seed


def uniform(
    rng: np.random.Generator, shape: tuple[int, ...], neurons: NDArray[np.integer]
) -> NDArray[np.float32]:
    """The columns `neurons` of a table of `shape`, with numbers from 0 to 1."""
    if isinstance(rng, Frozen):
        return _table(rng.seed, shape)[..., neurons]
    return rng.random((*shape[:-1], len(neurons)), np.float32)


@lru_cache(4)
def _table(seed: tuple[int, ...], shape: tuple[int, ...]) -> NDArray[np.float32]:
    return np.random.default_rng(seed).random(shape, np.float32)
