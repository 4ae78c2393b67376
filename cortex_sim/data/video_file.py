"""Reads one video, a frame at a time. What is kept is bounded, whatever its size and length."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortex_sim.data.clip import STILLS, USUAL_RATE, Clip, evenly
from cortex_sim.extras import require

SUFFIXES = {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"}
SUFFIXES |= {".mts", ".ogv", ".webm", ".wmv"}
LONGEST_SIDE, MOST_FRAMES = 64, 1024
STILL_SIDE = 320


class _Thinned:
    """Keeps every frame until it has too many, then every second, and so on."""

    def __init__(self, most: int, side: int) -> None:
        self._most, self._side, self._stride, self._seen = most, side, 1, 0
        self._size: dict[str, int] = {}
        self.frames: list[NDArray[np.uint8]] = []
        self.times: list[float] = []

    def offer(self, frame: Any, time: float, reformatter: Any) -> None:
        if self._seen % self._stride == 0:
            if len(self.frames) == self._most:
                self.frames, self.times = self.frames[::2], self.times[::2]
                self._stride *= 2
            self._size = self._size or _fitted(frame, self._side)
            small = reformatter.reformat(frame, **self._size, format="rgb24", interpolation="AREA")
            self.frames.append(np.rot90(small.to_ndarray(), round(frame.rotation / 90)).copy())
            self.times.append(time)
        self._seen += 1


def read_video(path: Path, stills: bool = True) -> Clip:
    """Upright and in colour, with up to `MOST_FRAMES` frames of up to `LONGEST_SIDE` pixels."""
    require("reading videos needs PyAV", "video", "av")
    import av

    try:
        # A file can name other files and addresses for FFmpeg to open. None is allowed.
        options = {"protocol_whitelist": "none"}
        with path.open("rb") as file, av.open(file, "r", options=options) as container:
            return _decode(container, stills)
    except (av.FFmpegError, OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise ValueError(f"the video {path} cannot be decoded ({cause})") from None


def _decode(container: Any, stills: bool) -> Clip:
    from av.video.reformatter import VideoReformatter

    if (stream := container.streams.best("video")) is None:
        raise ValueError("it has no pictures")
    small, large = _Thinned(MOST_FRAMES, LONGEST_SIDE), _Thinned(4 * STILLS, STILL_SIDE)
    keepers = {each: VideoReformatter() for each in ([small, large] if stills else [small])}
    gap, time = 1 / float(stream.guessed_rate or USUAL_RATE), None
    for number, frame in enumerate(container.decode(stream), 1):
        if frame.is_corrupt:
            raise ValueError(f"frame {number} is damaged")
        if time is None:
            time = frame.time or 0.0
        else:
            time = frame.time if frame.time is not None and frame.time > time else time + gap
        for keeper, reformatter in keepers.items():
            keeper.offer(frame, time, reformatter)
    if time is None:
        raise ValueError("it has no frames")
    last = float(frame.duration * frame.time_base) if frame.duration else gap
    _check_whole(container, stream, time + last - small.times[0], gap)
    details = np.stack(evenly(large.frames, STILLS)) if stills else None
    return Clip(np.stack(small.frames), small.times, details)


def _check_whole(container: Any, stream: Any, seconds: float, gap: float) -> None:
    """FFmpeg stops without an error where a file was cut short."""
    stated = float((stream.duration or 0) * stream.time_base)
    if not stated and len(container.streams) == 1:
        stated = (container.duration or 0) / 1e6
    if seconds < 0.9 * stated - 2 * gap:
        raise ValueError(f"it ends after {seconds:.1f} of its {stated:.1f} seconds")


def _fitted(frame: Any, side: int) -> dict[str, int]:
    scale = min(side / max(frame.width, frame.height), 1)
    return {name: max(round(getattr(frame, name) * scale), 1) for name in ("width", "height")}
