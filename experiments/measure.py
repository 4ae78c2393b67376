"""The time and memory of a command."""

import resource
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

# A child's peak memory starts at its parent's, so a small process stands in between.
_PARENT = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_RSS_IN_MB = 2**20 if sys.platform == "darwin" else 2**10


def own_megabytes() -> float:
    """The peak memory of this process."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _RSS_IN_MB


def run_measured(command: Sequence[str], **options: Any) -> tuple[str, float, float]:
    """Standard output, seconds, and the peak megabytes of the largest process."""
    done = subprocess.run(
        [sys.executable, "-c", _PARENT, *command],
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        **options,
    )
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, peak = map(float, figures.split())
    return output, seconds, peak / _RSS_IN_MB
