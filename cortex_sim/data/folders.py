"""Reads images or videos, with one folder for each class."""

import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortex_sim.data import image_file, video_file
from cortex_sim.data.labels import parse_labels

MAX_BYTES = 8 << 30
"""Of a whole data set, once decoded."""


def is_media(path: Path) -> bool:
    """Whether `path` is a folder, an image or a video."""
    return path.is_dir() or _kind(path) is not None


def media_files(path: Path) -> list[Path]:
    """The files that `read_media` reads, in its order."""
    return _choose(path)[1]


def read_media(path: Path, stills: bool) -> tuple[Any, NDArray[Any] | None]:
    """Samples and labels. A single file, or a folder without class folders, has no labels."""
    kind, files, passed_over = _choose(path)
    if passed_over:
        warnings.warn(
            f"passed over {len(passed_over)} of the images and videos, such as {passed_over[0]}: "
            f"the data set is the {kind}s{' in the class folders' * (files[0].parent != path)}",
            stacklevel=3,
        )
    labelled = path.is_dir() and files[0].parent != path
    labels = parse_labels([file.parent.name for file in files]) if labelled else None
    samples, size = np.empty(len(files), object), 0
    read: Callable[[Path], Any] = (
        partial(video_file.read_video, stills=stills) if kind == "video" else image_file.read_image
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            for number, sample in enumerate(pool.map(read, files)):
                samples[number] = sample
                if (size := size + sample.nbytes) > MAX_BYTES:
                    raise ValueError(f"it decodes to more than the limit of {MAX_BYTES >> 30} GiB")
        finally:
            pool.shutdown(cancel_futures=True)
    alike = kind == "image" and len({each.shape for each in samples}) == 1
    return np.stack(list(samples)) if alike else samples, labels


def _choose(path: Path) -> tuple[str, list[Path], list[Path]]:
    """The kind of sample, its files, and the other images and videos."""
    if not path.is_dir():
        path.stat()
        return _kind(path) or "", [path], []
    folders = {each: dict(_media_in(each)) for each in _visible(path) if each.is_dir()}
    deeper = [
        file
        for folder in folders
        for inner in filter(Path.is_dir, _visible(folder))
        for file, _ in _media_in(inner)
    ]
    for folder in (file.parents[1] for file in deeper):
        if not folders[folder]:
            raise ValueError(
                f"{folder.name} holds folders, not samples. Give a folder that has one folder of "
                "images or videos for each class"
            )
    loose = dict(_media_in(path))
    sorted_in = {file: kind for files in folders.values() for file, kind in files.items()}
    classes = sum(map(bool, folders.values()))
    found = sorted_in if classes > 1 or len(sorted_in) > len(loose) else loose
    if not found:
        raise ValueError("it holds no images or videos")
    # Videos often come with thumbnails, so they win unless they are strays themselves.
    videos = sum(kind == "video" for kind in found.values())
    kind = "video" if 4 * videos > len(found) else "image"
    others = [file for file, its in (loose | sorted_in).items() if its != kind or file not in found]
    return kind, [file for file, its in found.items() if its == kind], others + deeper


def _visible(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if not each.name.startswith((".", "__MACOSX")))


def _media_in(folder: Path) -> Iterator[tuple[Path, str]]:
    return (
        (each, kind) for each in _visible(folder) if not each.is_dir() and (kind := _kind(each))
    )


def _kind(path: Path) -> str | None:
    if (suffix := path.suffix.lower()) == ".gif":
        return "video" if image_file.is_animated(path) else "image"
    if suffix in video_file.SUFFIXES:
        return "video"
    return "image" if suffix in image_file.SUFFIXES else None
