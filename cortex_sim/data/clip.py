"""A video, with the time of each frame."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

USUAL_RATE = 25.0
"""Frames a second, where nothing says otherwise."""
STILLS = 8


def evenly(frames: Any, count: int) -> list[Any]:
    """The middle frame of each of `count` equal parts, or all if there are no more."""
    count = min(count, len(frames))
    return [frames[(2 * k + 1) * len(frames) // (2 * count)] for k in range(count)]


class Clip:
    """Frames and their timestamps. It can be indexed, and converted, like its array of frames.

    Parameters
    ----------
    frames
        ``(frames, height, width)`` or ``(frames, height, width, 3)``.
    times
        When each frame begins, in seconds. By default there are 25 to a second.
    stills
        A few evenly spaced frames in more detail, for a transformer.

    Examples
    --------
    >>> Clip(np.zeros((30, 8, 8)), times=np.arange(30) / 10).duration
    3.0
    """

    def __init__(
        self, frames: ArrayLike, times: ArrayLike | None = None, stills: NDArray[Any] | None = None
    ) -> None:
        self.frames, self.stills = np.asarray(frames), stills
        count = len(self.frames)
        self.times = np.arange(count) / USUAL_RATE if times is None else np.asarray(times, float)
        rising = self.times.shape == (count,) and np.all(np.diff(self.times) > 0)
        if not (rising and np.isfinite(self.times).all()):
            raise ValueError(f"times must be {count} rising numbers, one for each frame")

    @property
    def edges(self) -> NDArray[np.float64]:
        """Seconds from the start to each frame, and to the end of the last."""
        times = self.times - self.times[0]
        return np.append(
            times, times[-1] + (np.median(np.diff(times)) if times[-1] else 1 / USUAL_RATE)
        )

    @property
    def duration(self) -> float:
        """In seconds."""
        return round(float(self.edges[-1]), 9)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.frames.shape

    @property
    def ndim(self) -> int:
        return self.frames.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.frames.dtype

    @property
    def nbytes(self) -> int:
        return self.frames.nbytes + (0 if self.stills is None else self.stills.nbytes)

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, key: Any) -> Any:
        return self.frames[key]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.frames, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"<Clip of shape {self.shape}, {self.duration:.3g} s>"
