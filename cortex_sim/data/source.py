"""The contents of a data file, which may be compressed."""

import bz2
import gzip
import io
import lzma
import tokenize
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cortex_sim.data.table import option

MAX_BYTES = 512 << 20
MAX_LINES = 10_000_000


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        names = [name for name in names if not name.endswith("/")]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files, not one: unpack it first")
        return archive.open(names[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".bz2": bz2.open,
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}
DAMAGE = (
    *(EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error),
    *(AttributeError, LookupError, OverflowError, SyntaxError, TypeError, tokenize.TokenError),
)
"""What the readers of archives and of NumPy's headers raise for a damaged file."""


def check_size(size: int) -> None:
    """Refuse a file of `size` bytes, once unpacked, if that is too many."""
    if size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")


def unpacked_size(archive: zipfile.ZipFile) -> int:
    """The bytes that its members say they hold."""
    return sum(part.file_size for part in archive.infolist())


def read_bytes(path: Path) -> bytes:
    """The file's contents, unpacked if its suffix says that it is compressed."""
    check_size(path.stat().st_size)
    if (unpack := _UNPACKERS.get(path.suffix.lower())) is None:
        return path.read_bytes()
    try:
        with unpack(path) as file:
            content: bytes = file.read(MAX_BYTES + 1)
    except DAMAGE as error:
        raise ValueError(f"it cannot be unpacked as a {path.suffix} file ({error})") from None
    check_size(len(content))
    return content


def decode(content: bytes, encoding: str) -> str:
    """The text, with every line ending as ``\\n``."""
    remedy = f"Save it as .xlsx or as CSV in UTF-8, or give its encoding {option('encoding')}"
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read().removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it is not {encoding} text ({error}). {remedy}") from None
    if "\0" in text:
        raise ValueError(f"it is not {encoding} text. {remedy}")
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"it has more than the limit of {MAX_LINES:,} lines")
    return text
