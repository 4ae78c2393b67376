"""Which input neurons each hidden neuron listens to, as ``(hidden, fan_in)``."""

import numpy as np
from numpy.typing import NDArray

_PAIRS_AT_ONCE = 1 << 20
_SMALLEST, _LARGEST = 0.8, 8.0  # radii, in cells


def random_sources(
    inputs: int, shape: tuple[int, int], rng: np.random.Generator
) -> NDArray[np.int32]:
    """Every input reaches about as many hidden neurons as any other."""
    synapses = shape[0] * shape[1]
    rounds = np.tile(np.arange(inputs, dtype=np.int32), (-(-synapses // inputs), 1))
    return rng.permuted(rounds, axis=1).ravel()[:synapses].reshape(shape)


def local_sources(
    grids: NDArray[np.intp],
    cells: NDArray[np.intp],
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> NDArray[np.int32]:
    """Sources are drawn from a Gaussian around one input, on that input's own grid.

    Coarse grids get more than their share of neurons, since their features move with an object.
    """
    from scipy.spatial.distance import cdist  # slow to import

    hidden, fan_in = shape
    chance = np.bincount(grids)[grids] ** -0.5
    centres = rng.choice(len(grids), hidden, p=chance / chance.sum())
    sources = []
    for part in np.array_split(centres, 1 + hidden * len(grids) // _PAIRS_AT_ONCE):
        radius = _SMALLEST * (_LARGEST / _SMALLEST) ** rng.random((len(part), 1))
        cost = cdist(cells[part], cells, "sqeuclidean") / (2 * radius**2)
        cost += 1e6 * (grids[part, None] != grids) - rng.gumbel(size=cost.shape)
        sources.append(np.argpartition(cost, fan_in - 1)[:, :fan_in])
    return np.concatenate(sources).astype(np.int32)
