"""Reads one image."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

_FROM_PHONES = {".heic", ".heif"}  # Pillow needs a plugin for these, but they are samples
SUFFIXES = {
    ".bmp",
    ".jpeg",
    ".jfif",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
    *_FROM_PHONES,
}
LONGEST_SIDE = 256

_BACKDROP = (128, 128, 128, 255)  # shows drawings in black and in white alike
_DAMAGE = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)


def read_image(path: Path) -> NDArray[np.uint8]:
    """Upright, as 8-bit grey or colour, and no larger than `LONGEST_SIDE`."""
    try:
        with Image.open(path) as file:
            file.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
            image = ImageOps.exif_transpose(file)
        if image.mode.startswith(("I", "F")):
            image = _eight_bit(np.asarray(image))
        mode = "L" if Image.getmodebase(image.mode) == "L" else "RGB"
        if image.has_transparency_data:
            backdrop = Image.new("RGBA", image.size, _BACKDROP)
            image = Image.alpha_composite(backdrop, image.convert("RGBA"))
        image = image.convert(mode)
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        return np.array(image)
    except _DAMAGE as error:
        remedy = ". Export it as JPEG" * (path.suffix.lower() in _FROM_PHONES)
        raise ValueError(f"the image {path} cannot be decoded ({error}){remedy}") from None


def is_animated(path: Path) -> bool:
    """Whether a GIF has several frames. A damaged one does not."""
    try:
        with Image.open(path) as file:
            return bool(getattr(file, "is_animated", False))
    except _DAMAGE:
        return False


def _eight_bit(values: NDArray[np.number]) -> Image.Image:
    """Deep images seldom fill their range, so each is scaled by its own."""
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    values -= values.min(initial=0)
    return Image.fromarray(np.round(values * (255 / (values.max() or 1))).astype(np.uint8))
