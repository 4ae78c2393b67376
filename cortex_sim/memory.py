"""Refuses a job that cannot fit in memory, before it starts."""

import resource
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_memory(needed: float, what: str, remedy: str) -> None:
    """Raise `MemoryError` unless this process can take `needed` bytes."""
    if needed > (free := available()):
        raise MemoryError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are "
            f"available. {remedy}"
        )


def available() -> float:
    """Within the machine's memory, a container's, and any limit on this process."""
    used, limits = psutil.Process().memory_info(), [psutil.virtual_memory().available]
    for path in map(Path, _CGROUP_LIMITS):
        with suppress(OSError, ValueError):  # there is none, or it says "max"
            limits.append(int(path.read_text()) - used.rss)
    if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(limit - used.vms)
    return float(min(limits))
