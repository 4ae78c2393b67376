"""The folder that keeps compiled code. Processes share it, and it stays within a size."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

DEFAULT_MEGABYTES = 1000
_SHARE_KEPT = 0.8  # Trimming goes below the limit, so that the next entry does not start it again.
_IN_USE_SECONDS = 60  # An entry that was asked for this recently may be about to be opened.
_KEY_LENGTH = 32


def cache_folder() -> Path:
    """Return where compiled code is kept: ``$CORTEX_SIM_CACHE``, or the user's cache folder."""
    return Path(os.environ.get("CORTEX_SIM_CACHE") or user_cache_path("cortex_sim")).absolute()


def size_limit() -> float:
    """Return the bytes that compiled code may take, from ``$CORTEX_SIM_CACHE_MB``."""
    text = os.environ.get("CORTEX_SIM_CACHE_MB") or str(DEFAULT_MEGABYTES)
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e6
    raise ValueError(f"CORTEX_SIM_CACHE_MB must be a number of megabytes, not {text!r}")


def digest(content: bytes) -> str:
    """Return a checksum that can name a file."""
    return hashlib.sha256(content).hexdigest()[:_KEY_LENGTH]


def cached(entry: Path, suffix: str, make: Callable[[Path], None]) -> Path:
    """Return the file in `entry`, which is the folder ``cache_folder() / kind / digest``.

    If there is none, `make` writes it to the path that it is given, while other processes that
    want the same entry wait. The file is named after its own checksum and arrives by a rename, so
    a reader never takes one that is damaged or still being written.
    """
    if found := _find(entry, suffix):
        return found
    limit = size_limit()
    with _lock_of(entry):
        if found := _find(entry, suffix):
            return found
        shutil.rmtree(entry, ignore_errors=True)  # It holds only what a failure left behind.
        (draft := entry / "draft").mkdir(parents=True, exist_ok=True)
        try:
            make(built := draft / "built")
            found = built.replace(entry / f"{digest(built.read_bytes())}{suffix}")
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            _count(entry, limit)
    return found


def _find(entry: Path, suffix: str) -> Path | None:
    with suppress(OSError):  # A cache that others filled may be read-only.
        os.utime(entry)
    for path in entry.glob(f"*{suffix}"):
        with suppress(FileNotFoundError):
            if path.stem == digest(path.read_bytes()):
                return path
    return None


def _lock_of(entry: Path) -> FileLock:
    """Return the entry's lock. Entries share a fixed number of locks, which are never removed."""
    return FileLock(entry.parents[1] / "locks" / entry.name[:2])


def _count(entry: Path, limit: float) -> None:
    """Add a new entry to the running total, which spares most builds a look at all entries."""
    folder = entry.parents[1]
    with FileLock(folder / "locks" / "total"):
        record = folder / "total"
        total, builds = None, 0
        with suppress(OSError, ValueError):
            before, builds = map(int, record.read_text().split())
            total = before + _size(entry)
        # A killed process leaves files that it has not counted, so the total is also renewed.
        if total is None or total > limit or builds >= 100:
            total, builds = _trim(folder, limit), 0
        record.write_text(f"{total} {builds + 1}")


def _trim(folder: Path, limit: float) -> int:
    """Remove unfinished entries, then those unused for longest. Return the bytes that remain."""
    pattern = "[0-9a-f]" * _KEY_LENGTH
    kinds = ("networks", "programs", "support", "layers", "equations")
    entries = [entry for kind in kinds for entry in (folder / kind).glob(pattern)]
    used, sizes = {}, {}
    for entry in entries:
        with suppress(FileNotFoundError):
            used[entry], sizes[entry] = entry.stat().st_mtime, _size(entry)
    total = sum(sizes.values())
    goal = _SHARE_KEPT * limit if total > limit else limit
    for entry in sorted(sizes, key=used.__getitem__):
        unwanted = total > goal or (entry / "draft").exists()
        if unwanted and used[entry] < time.time() - _IN_USE_SECONDS:
            with suppress(Timeout, OSError), _lock_of(entry).acquire(blocking=False):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
                total -= sizes[entry]
    return total


def _size(entry: Path) -> int:
    return sum(path.stat().st_size for path in [entry, *entry.rglob("*")] if path.is_file())
