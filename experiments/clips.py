"""Made-up videos whose classes differ only in the order of their frames."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.uint8]

SIDE = 32


def sweeps(count: int, seed: int) -> tuple[list[Frames], NDArray[np.str_]]:
    """A square crosses the picture. The "left" clips are "right" clips played backwards.

    Its size, row, start and speed vary. No single frame, and no average of frames, tells the class.
    """

    def clip(rng: np.random.Generator) -> NDArray[np.floating]:
        size, frames = rng.integers(4, 9), np.zeros((16, SIDE, SIDE))
        row, start, speed = rng.integers(SIDE - size), rng.integers(SIDE), rng.uniform(1, 2)
        for time, frame in enumerate(frames):
            frame[row : row + size, (round(start + speed * time) + np.arange(size)) % SIDE] = 1
        return frames

    return _both_ways(clip, count, seed, ("right", "left"))


def flashes(count: int, seed: int) -> tuple[list[Frames], NDArray[np.str_]]:
    """Two squares flash, with three to six blank frames between them. Which side came first?

    Both classes have the same frames and the same differences between frames, and the pair may
    come early or late. Only a memory across the gap tells them apart.
    """

    def clip(rng: np.random.Generator) -> NDArray[np.floating]:
        frames, gap = np.zeros((24, SIDE, SIDE)), rng.integers(3, 7)
        first = rng.integers(1, len(frames) - gap - 4)
        for time, column in ((first, 2), (first + 2 + gap, 18)):
            top, left = rng.integers(8, 17), column + rng.integers(5)
            frames[time : time + 2, top : top + 8, left : left + 8] = 1
        return frames

    return _both_ways(clip, count, seed, ("left first", "right first"))


def _both_ways(
    clip: Callable[[np.random.Generator], NDArray[np.floating]],
    count: int,
    seed: int,
    names: tuple[str, str],
) -> tuple[list[Frames], NDArray[np.str_]]:
    rng, clips = np.random.default_rng(seed), []
    for number in range(count):
        frames = clip(rng)[:: -1 if number % 2 else 1]
        levels = (
            rng.uniform(20, 80) + rng.uniform(80, 160) * frames + rng.normal(0, 4, frames.shape)
        )
        clips.append(np.clip(levels, 0, 255).astype(np.uint8))
    return clips, np.array(names)[np.arange(count) % 2]
