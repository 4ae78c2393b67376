"""Videos as spikes. Frames enter in order, each at its timestamp."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cortex_sim.data.clip import Clip
from cortex_sim.encoders.base import MAX_WINDOW
from cortex_sim.encoders.pictures import Pixels, grey, on_grid, overlaps, resized
from cortex_sim.encoders.samples import check_videos
from cortex_sim.encoders.timed import TimedEncoder

_SIDE = 32  # pixels, at which frames are compared
_MOST_WINDOWS = 10  # of a longer clip, this many evenly spaced excerpts are shown
_MOST_FRAMES = 2048
_SURVEYED = 16  # clips, for the usual strength of motion
_FAINT = 0.1  # spikes in a step
_MOTION_RATE, _LOOK_RATE = 0.5, 0.15  # spikes in a step, for a usual change and a plain feature
_CLEAR = 6  # times the noise; fainter motion is not amplified to the full rate


class FrameDifferenceEncoder(TimedEncoder):
    """ON and OFF neurons fire where a frame is brighter, or darker, than the one before.

    They lie on three grids, each half as fine as the last. Changes count relative to the clip's
    own contrast and noise. A coarse rate code of the frames themselves shows what stands still.

    Parameters
    ----------
    motion, appearance
        The cells along a side of the finest grid of each code, or 0 to leave the code out.
    duration
        The seconds of video in one presentation. By default, three training clips in four fit.
    """

    def __init__(
        self, motion: int = 12, appearance: int = 6, window: int = 32, duration: float | None = None
    ) -> None:
        self.motion = motion
        self.appearance = appearance
        self.window = window
        self.duration = duration

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_sizes(window=(1, MAX_WINDOW), motion=(0, _SIDE), appearance=(0, _SIDE))
        if not (self.motion or self.appearance):
            raise ValueError("motion and appearance cannot both be 0")
        if self.duration is not None and not 0 < self.duration < np.inf:
            raise ValueError(f"duration must be a positive number of seconds, not {self.duration}")
        clips = list(check_videos(X))
        self.channels_ = max(clip.shape[3] for clip in clips)
        self.duration_ = self.duration or np.quantile([clip.duration for clip in clips], 0.75)
        glimpses = (clip[:: 1 + len(clip) // 6] for clip in clips)
        looks = np.vstack(
            [self._looks(on_grid(each, self.channels_, _SIDE, _SIDE)) for each in glimpses]
        )
        self.mean_ = looks.mean(axis=0)
        self.spread_ = float(np.sqrt(np.mean(looks.var(axis=0)))) if looks.size else 0.0
        some = clips[:: 1 + len(clips) // _SURVEYED]
        self.contrast_ = float(
            np.median([_contrast(self._changes(*self._cut(c))[0]) for c in some])
        )
        self.n_inputs_ = len(self.receptive_fields()[0])
        return self

    def transform(self, X: Any) -> csr_array:
        return self._rows(map(self._code, check_videos(X)), _MOST_WINDOWS * self.window)

    def receptive_fields(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The grids of motion are apart, and all the neurons of appearance share one more."""
        grids = [(2, side) for side in self._motion_grids()] + self._look_grids() * 2
        cells = [np.indices((planes, side, side))[1:].reshape(2, -1).T for planes, side in grids]
        numbers = np.minimum(np.arange(len(grids)), len(self._motion_grids()))
        return numbers.repeat(list(map(len, cells))), np.vstack(cells)

    def _motion_grids(self) -> list[int]:
        return [self.motion // k for k in (1, 2, 4) if self.motion >= k]

    def _look_grids(self) -> list[tuple[int, int]]:
        grids = [(1, self.appearance), (3, self.appearance // 3 * (self.channels_ == 3))]
        return [(planes, side) for planes, side in grids if side]

    def _cut(self, clip: Clip) -> tuple[Pixels, NDArray[np.float64], Pixels]:
        """Small frames, the steps that each lasts, and ``(steps, frames)``: when each is shown."""
        stride, window = 1 + (len(clip) - 1) // _MOST_FRAMES, self.window
        edges = np.append(clip.edges[:-1:stride], clip.duration) * (window / self.duration_)
        if edges[-1] < _MOST_WINDOWS * window:
            starts = np.arange(max(round(edges[-1]), 1), dtype=float)
        else:
            excerpts = np.linspace(0, edges[-1] - window, _MOST_WINDOWS)
            starts = np.add.outer(excerpts, np.arange(window)).ravel()
        frames = on_grid(clip[::stride], self.channels_, _SIDE, _SIDE)
        return frames, np.diff(edges), overlaps(starts, starts + 1, edges)

    def _changes(
        self, frames: Pixels, lasts: NDArray[np.float64], shown: Pixels
    ) -> tuple[Pixels, float]:
        """``(steps, 2, side, side)``: how far each pixel rose, and fell. And the noise's size."""
        steps = np.diff(frames, axis=0, prepend=frames[:1])
        # Noise is what a change does not share with its neighbours.
        grain = np.diff(np.diff(steps[1::2, :, ::2, ::2], axis=2), axis=3)
        noise = float(np.median(np.abs(grain))) / 1.35 if grain.size else 0.0
        floor = 2 * noise + 1e-5 * np.abs(frames[0]).max()
        both = np.stack([np.maximum(sign * steps - floor, 0).mean(axis=1) for sign in (1, -1)], 1)
        return np.tensordot((shown / lasts).astype(np.float32), both, 1), noise

    def _looks(self, frames: Pixels) -> Pixels:
        """``(frames, cells)``: brightness, then colour on a coarser grid."""
        cells = [
            resized(frames if planes == 3 else grey(frames), side, side).reshape(len(frames), -1)
            for planes, side in self._look_grids()
        ]
        return np.hstack([np.zeros((len(frames), 0), np.float32), *cells])

    def _code(self, clip: Clip) -> Pixels:
        frames, lasts, shown = self._cut(clip)
        changes, noise = self._changes(frames, lasts, shown)
        contrast, parts = _contrast(changes), []
        gain = min(3 * contrast / self.contrast_, 1) if self.contrast_ else 1
        for side in self._motion_grids():
            cells = resized(changes, side, side).reshape(len(shown), -1)
            usual = max(_contrast(cells), _CLEAR * noise * side / _SIDE) or 1
            rates = _MOTION_RATE * np.sqrt(cells * (gain / usual))
            parts.append(rates * (rates > _FAINT))
        deviations = shown @ (self._looks(frames) - self.mean_) / (self.spread_ or np.inf)
        parts += [np.clip(sign * deviations / 2, 0, 1) * _LOOK_RATE for sign in (1, -1)]
        return np.hstack(parts)


class FrameRateEncoder(FrameDifferenceEncoder):
    """The rate code alone: ON and OFF neurons for each cell's distance from its training mean."""

    def __init__(
        self, motion: int = 0, appearance: int = 16, window: int = 32, duration: float | None = None
    ) -> None:
        super().__init__(motion, appearance, window, duration)


def _contrast(changes: Pixels) -> float:
    """The usual size of a change where there is one."""
    return float(np.vdot(changes, changes) / (changes.sum() or 1))
