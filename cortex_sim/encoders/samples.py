"""What kind of samples `X` holds, and each kind checked and in one form."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from cortex_sim.data.clip import Clip

Kind = Literal["sentences", "videos", "images", "series", "rows"]

_LONG = 8


def kind_of(X: Any) -> Kind:
    """A last axis of 1 or 3 after height and width is colour.

    "series" differ in length, or have channels that are far longer than they are many.
    """
    if issparse(samples := X):
        return "rows"
    if not isinstance(X, list | tuple):
        samples = np.asarray(X)
        if samples.dtype.kind in "OUT" and samples.shape[1:] in ((), (1,)):
            samples = samples.ravel()
        elif samples.ndim < 3:
            return "rows"
    if any(isinstance(each, str) for each in samples):
        return "sentences"
    shapes = {np.shape(each) for each in samples}
    if any(isinstance(each, Clip) for each in samples) or any(map(_is_video, shapes)):
        return "videos"
    if all(len(shape) < 2 for shape in shapes):
        return "series" if len(shapes) > 1 else "rows"
    channels = {shape[:-1] for shape in shapes}
    long = all(len(shape) == 2 and shape[1] >= _LONG * shape[0] for shape in shapes)
    series = len(channels) == 1 and (long or len(shapes) > 1) and not are_bytes(samples)
    return "series" if series else "images"


def are_bytes(X: Any) -> bool:
    """Whether the samples are 8-bit, as pictures from files are."""
    return all(getattr(each, "dtype", None) == np.uint8 for each in X)


def _is_video(shape: tuple[int, ...]) -> bool:
    return len(shape) > 3 or (len(shape) == 3 and shape[0] > 1 and shape[2] not in (1, 3))


def check_images(X: Any) -> Iterator[NDArray[Any]]:
    """Each image, as ``(height, width, 1 or 3)``."""
    for number, each in enumerate(_listed(X, "image")):
        if isinstance(each, Clip):
            raise ValueError(f"expected images, but sample {number} is a video")
        yield _pixels(each, number, "images", "height, width")


def check_videos(X: Any) -> Iterator[Clip]:
    """Each video, with frames of shape ``(frames, height, width, 1 or 3)``."""
    for number, each in enumerate(_listed(X, "video")):
        frames = _pixels(each, number, "videos", "frames, height, width")
        yield Clip(frames, each.times, each.stills) if isinstance(each, Clip) else Clip(frames)


def _listed(X: Any, kind: str) -> Any:
    if isinstance(X, str | Clip) or not len(X):
        raise ValueError(f"expected a list with at least one {kind}")
    return X


def _pixels(sample: Any, number: int, kind: str, axes: str) -> NDArray[Any]:
    pixels, rank = np.asarray(sample), axes.count(",") + 1
    shaped = pixels.ndim == rank or pixels.shape[rank:] in ((1,), (3,))
    if not (shaped and pixels.size and pixels.dtype.kind in "biuf"):
        found = "text" if pixels.dtype.kind in "UT" else f"of shape {pixels.shape}"
        raise ValueError(
            f"expected {kind} of shape ({axes}) or ({axes}, 3), but sample {number} is {found}"
        )
    if pixels.dtype.kind == "f" and not np.isfinite([pixels.min(), pixels.max()]).all():
        raise ValueError(f"sample {number} holds NaN or infinity")
    return pixels[..., None] if pixels.ndim == rank else pixels


def check_sentences(X: Iterable[Any]) -> list[str]:
    """From a sequence, or a table of one column."""
    if isinstance(X, str):
        raise ValueError("expected a list of sentences, not one string: wrap it in [ ]")
    cells = np.asarray(X, dtype=object)
    sentences = cells[:, 0] if cells.ndim == 2 and cells.shape[1] == 1 else cells
    if sentences.ndim == 0 or len(sentences) == 0:
        raise ValueError("expected a list with at least one sentence")
    for number, sentence in enumerate(sentences):
        if not isinstance(sentence, str):
            raise ValueError(f"expected sentences, but sample {number} is {sentence!r:.40}")
    return list(sentences)
